package bot

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/slack-go/slack"
)

var (
	night     = time.Date(2026, 3, 2, 3, 2, 0, 0, time.UTC)
	dateToken = regexp.MustCompile(`<!date[^|]*\|([^>]*) UTC>`)
)

// read shows a card as a person in UTC would see it.
func read(card Card) string {
	var lines []string
	for _, block := range card.render("prod-hz", messageFrame).blocks {
		lines = append(lines, texts(message{blocks: []slack.Block{block}})[1:]...)
		if row, isRow := block.(*slack.ActionBlock); isRow {
			var buttons []string
			for _, element := range row.Elements.ElementSet {
				button := element.(*slack.ButtonBlockElement)
				buttons = append(buttons, "["+joinPresent(", ", button.Text.Text, string(button.Style))+"]")
			}
			lines = append(lines, strings.Join(buttons, " "))
		}
	}
	return dateToken.ReplaceAllString(strings.Join(lines, "\n"), "$1")
}

func TestAskReadsFromCauseToButtons(t *testing.T) {
	got := read(Card{
		Tone: ToneAsk, Headline: "reboot node-4? ledger-0 is down", Labels: []string{"pool db", "zone h"}, Since: night,
		Problems: []Problem{{
			Cause: "The runtime hangs.", Context: "No other node is sick.",
			Evidence: []string{strings.Repeat("x", 500), "second\nline", "third"},
			Tried:    []Attempt{{"restart-runtime", []User{{ID: "U1"}}, nil, night.Add(6 * time.Minute), "No change."}},
			Next:     &Step{Operation: "reboot", Risk: "disruptive", Description: "Cordon, reboot, uncordon. No drain."},
			Cost:     &Cost{"Hits 9 pods", []string{"bank/ledger-0: the only replica", "No GPU jobs."}, "ledger stays down."},
			Status:   "Needs 1 approval.", Until: night.Add(44 * time.Minute), UntilWord: "expires",
			CheckedAt: night.Add(14 * time.Minute),
			Buttons:   []Button{{Action: Approve, Label: "Reboot"}, {Action: Deny, Label: "Deny"}, {Action: ShowDetails, Label: "Details"}},
		}},
		Buttons: []Button{{Action: Take, Label: "I'll take it"}},
	})
	want := []string{
		"🟡 *prod-hz: reboot node-4? ledger-0 is down*",
		"pool db · zone h · since Mar 2 03:02",
		"*Cause:* The runtime hangs.",
		"No other node is sick.",
		"```", strings.Repeat("x", 79) + "…", "second line", "```",
		"*Tried:* `restart-runtime` (approved by <@U1>, 03:08): No change.",
		"*Plan:* `reboot` (disruptive). Cordon, reboot, uncordon. No drain.",
		"*Hits 9 pods:*", "• bank/ledger-0: the only replica", "• No GPU jobs.",
		"*If you wait:* ledger stays down.",
		"Needs 1 approval, expires 03:46. Checked 03:16, and again before acting.",
		"[Reboot, primary] [Deny, danger] [Details]",
		"[I'll take it]",
	}
	if diff := cmp.Diff(want, strings.Split(got, "\n")); diff != "" {
		t.Errorf("the card (-want +got):\n%s", diff)
	}
}

func TestProblemWording(t *testing.T) {
	for want, problem := range map[string]Problem{
		"Held, until 04:02.":                     {Status: "Held.", Until: night.Add(time.Hour)},
		"The window, starts Mar 2 16:02.":        {Status: "The window.", Until: night.Add(13 * time.Hour), UntilWord: "starts"},
		"Denied by <@U1>. Over.":                 {DeniedBy: &User{ID: "U1"}, Status: "Over."},
		"Stopped by &lt;@U9&gt;: “∗not* now”":    {DeniedBy: &User{Name: "<@U9>"}, DeniedVerb: "Stopped", Reason: "*not*\nnow"},
		"Approved by <@U1> and <@U2>.":           {ApprovedBy: []User{{ID: "U1"}, {ID: "U2"}}},
		"Approved for the next window by <@U1>.": {ApprovedLater: []User{{ID: "U1"}}},
		"*Hits no pods.*":                        {Cost: &Cost{Title: "Hits no pods"}},
		"• pod\n• And 240 more.":                 {Cost: &Cost{Lines: slices.Repeat([]string{"pod"}, 250)}},
		"The next window opens Mar 2 04:02.":     {NextWindow: night.Add(time.Hour)},
		"```\none\ntwo\nthree\n```\n[details]":   {Evidence: []string{"one", "two", "three"}, Buttons: []Button{{Action: ShowDetails}}},
		"[1h] [stop, danger]\n[1d]":              {Buttons: []Button{{Action: Snooze, Label: "1h"}, {Action: Stop}, {Action: Snooze, Label: "1d"}}},
		"*Repairs:* `reboot` (automatic, 03:02)": {Tried: []Attempt{{Operation: "reboot", At: night}}},
	} {
		if got := read(Card{Since: night, Problems: []Problem{problem}}); !strings.HasSuffix(got, "\n"+want) && !strings.HasSuffix(got, " "+want) {
			t.Errorf("the card does not end in %q:\n%s", want, got)
		}
	}
}

func TestStoryGivesWayToThePlanAndTheCost(t *testing.T) {
	noise, line := strings.Repeat("<&>日", 500), strings.Repeat("p", 199)
	plan := strings.Repeat("Step. ", 250) + "No drain."
	problem := Problem{
		Cause: noise, Context: noise, Evidence: []string{noise, noise}, Status: noise, Advice: noise,
		Tried: slices.Repeat([]Attempt{{Operation: noise, Result: noise}}, 9),
		Next:  &Step{Operation: "reboot", Description: plan}, Cost: &Cost{Lines: slices.Repeat([]string{line}, 10)},
		Buttons: []Button{{Action: Approve}, {Action: Deny}},
	}
	got := read(Card{
		Headline: noise, TakenBy: &User{Name: "kim"}, Problems: slices.Repeat([]Problem{problem}, 8), Buttons: []Button{{Action: HandBack}},
	})
	for _, want := range []string{
		"Taken by kim.", plan, strings.Repeat("• "+line+"\n", 10), "[approve, primary] [deny, danger]",
		"And 7 more on this node, none more urgent.\n[hand-back]",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("the card lacks %.80q:\n%s", want, got)
		}
	}
}
