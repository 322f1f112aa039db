package bot_test

import (
	"context"
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

// TestMain makes the properties repeatable and brief. The flags -rapid.seed and -rapid.checks search further.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "20", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	goleak.VerifyTestMain(m)
}

// awkward texts grow when escaped, shrink to nothing, or would alert people.
var awkward = rapid.Custom(func(t *rapid.T) string {
	piece := rapid.SampledFrom([]string{"n", "&", "<>", "日", "🔥", "<!channel>", "<@UVIEWER>", "```", "\n", " ", "\x00", "\xff", `"`})
	pieces := strings.Join(rapid.SliceOfN(piece, 1, 3).Draw(t, "pieces"), "")
	return strings.Repeat(pieces, rapid.SampledFrom([]int{253, 1, 0, 25, 1000}).Draw(t, "times"))
})

// source picks the texts of a card or modal, and the lengths of its lists.
type source struct {
	text   func() string
	length func(choices []int) int
}

func many[T any](from source, item T, lengths ...int) []T {
	return slices.Repeat([]T{item}, from.length(lengths))
}

// forAny checks the largest inputs, which chance would miss, and then random ones.
func forAny(t *testing.T, check func(testingT, source)) {
	for _, piece := range []string{"n", "<"} {
		check(t, source{func() string { return strings.Repeat(piece, 3000) }, slices.Max[[]int]})
	}
	rapid.Check(t, func(t *rapid.T) {
		check(t, source{
			func() string { return awkward.Draw(t, "text") },
			func(choices []int) int { return rapid.SampledFrom(choices).Draw(t, "length") },
		})
	})
}

func anyCard(from source) bot.Card {
	text := from.text
	user, now := bot.User{Name: text()}, time.Unix(1_800_000_000, 0)
	buttons := func(first ...bot.Button) []bot.Button {
		return append(first, many(from, bot.Button{Action: bot.Snooze, Label: text(), Value: text(), Confirm: text()}, 0, 1, 30)...)
	}
	problem := bot.Problem{
		Cause: text(), Context: text(), Memory: text(), Evidence: many(from, text(), 0, 1, 9), Status: text(), Advice: text(), Warning: text(),
		Tried: many(from, bot.Attempt{Operation: text(), ApprovedBy: many(from, user, 0, 9), At: now, Result: text()}, 0, 1, 9),
		Next:  &bot.Step{Operation: text(), Risk: text(), Description: "The plan. " + text(), Then: text()},
		Cost:  &bot.Cost{Title: text(), Lines: append([]string{"The worst."}, many(from, text(), 250, 0)...), Waiting: text()},
		Until: now, UntilWord: text(), CheckedAt: now, NextWindow: now,
		ApprovedBy: many(from, user, 0, 9), ApprovedLater: many(from, user, 0, 9), DeniedBy: &user, DeniedVerb: text(), Reason: text(),
		Buttons: buttons(bot.Button{Action: bot.Approve, Label: text(), Value: "yes", Confirm: text()}, bot.Button{Action: bot.Deny, Value: "no"}),
	}
	further := []bot.Problem{{}, {Cause: "Small."}, problem}[from.length([]int{0, 1, 2})]
	return bot.Card{
		Headline: text(), Labels: many(from, text(), 0, 30), TakenBy: &user,
		Problems: append([]bot.Problem{problem}, many(from, further, 0, 2, 60)...), Buttons: buttons(bot.Button{Action: bot.Take}),
	}
}

func (w *workspace) wantAccepted(t testingT, err error) fakeslack.Message {
	must(t, err)
	last := w.last()
	if violations := w.Violations(); len(violations) > 0 || slices.Contains(last.Notified, "viewer") {
		t.Fatalf("notified %q; Slack would object: %q", last.Notified, violations)
	}
	return last
}

func TestAnyCardFitsAndKeepsItsDecision(t *testing.T) {
	w := newWorkspace(t)
	forAny(t, func(t testingT, from source) {
		_, err := w.bot.PostCard(w.t.Context(), anyCard(from))
		card := w.wantAccepted(t, err)
		wantText(t, card.Shown, "The plan.", "• The worst.")
		var buttons []string
		for _, button := range card.Buttons {
			buttons = append(buttons, button.ActionID+"="+button.Value)
		}
		if !slices.Equal(buttons[:2], []string{"approve=yes", "deny=no"}) || !slices.Contains(buttons, "take=") {
			t.Fatalf("the buttons are %.20q", buttons)
		}
	})
}

func TestAnyReplyFitsAndNotifiesAGroup(t *testing.T) {
	w := newWorkspace(t)
	card, err := w.bot.PostCard(t.Context(), bot.Card{})
	must(t, err)
	forAny(t, func(t testingT, from source) {
		reply := w.wantAccepted(t, w.bot.PostReply(w.t.Context(), card, bot.Reply{
			Text: from.text(), Detail: from.text(), Output: from.text(), Mention: onCall,
		}))
		if diff := cmp.Diff([]string{"approver2", "oncall"}, reply.Notified); diff != "" {
			t.Fatalf("notified (-want +got):\n%s", diff)
		}
	})
}

func anyPage(from source) bot.Page {
	text := from.text
	line := bot.Line{
		Bullet: true, Code: text(),
		Spans:   many(from, bot.Span{Text: text(), Bold: true, Link: text()}, 0, 1, 3),
		Buttons: many(from, bot.Button{Action: bot.Heal, Label: text(), Value: text()}, 0, 1, 12),
	}
	line.Spans = append(line.Spans, bot.Code(text()), bot.Link(text(), "https://example.invalid/?a&b"), bot.Person(bot.User{Name: text()}))
	section := bot.Section{Heading: text(), Lines: append([]bot.Line{{}}, many(from, line, 0, 2)...)}
	return bot.Page{Headline: text(), Subline: line, Sections: many(from, section, 0, 1, 2)}
}

func TestAnyPageFitsInAnAckAndInHome(t *testing.T) {
	w := newWorkspace(t)
	pages := make(chan bot.Page, 1)
	w.serveAll(bot.Handlers{Command: func(context.Context, bot.Command) bot.Page { return <-pages }})
	forAny(t, func(t testingT, from source) {
		page := anyPage(from)
		must(t, w.bot.RefreshHome(w.t.Context(), "UAPPROVER", page))
		pages <- page
		_, err := w.Command(w.soon(), "approver", "status")
		w.wantAccepted(t, err)
	})
}

func TestAnyModalOpens(t *testing.T) {
	w := newWorkspace(t)
	answers := make(chan bot.Answer, 1)
	w.serve(func(context.Context, bot.Click) bot.Answer { return <-answers })
	forAny(t, func(t testingT, from source) {
		text := from.text
		long := strings.Repeat(text(), 2)
		parts := slices.Concat(many(from, bot.Part{Heading: text(), Text: long, Code: true}, 0, 2, 8), many(from, bot.Part{Text: long}, 0, 1, 9))
		for _, answer := range []bot.Answer{
			{Form: &bot.Form{Title: text(), Intro: text(), Label: text(), Action: bot.DenyReason, Value: text()}},
			{Details: &bot.Details{Title: text(), Parts: parts}},
		} {
			answers <- answer
			w.click("approver", bot.ShowDetails)
			must(t, w.CloseView("approver", awaitFirst(t, func() []fakeslack.View { return w.Views("approver") }).ID))
		}
	})
}
