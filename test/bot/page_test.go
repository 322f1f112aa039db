package bot_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

const cardLink = "https://example.invalid/card"

var buttonPage = bot.Page{Headline: "buttons", Subline: bot.Line{Buttons: []bot.Button{{Label: "Open", URL: cardLink}, {Action: bot.Heal}}}}

func longPage() bot.Page {
	sick := bot.Section{Heading: "Sick"}
	for i := range 1000 {
		sick.Lines = append(sick.Lines, bot.Bullet(bot.Bold(fmt.Sprint("node-", i)), bot.Text(" says <!channel>")))
	}
	return bot.Page{Headline: "many", Sections: []bot.Section{sick, {Heading: "Bot", Lines: []bot.Line{bot.Say(bot.Text("Slack was fine."))}}}}
}

func TestAPageIsDrawnFoundAndRedrawn(t *testing.T) {
	w := newWorkspace(t)
	defer w.wantNoViolations()
	w.LoseNextPostReply()
	_, err := w.bot.PostPage(t.Context(), fakeslack.SecondChannel, "monday", bot.Page{
		Tone: bot.ToneAsk, Headline: "2 need you", Mention: []string{"UAPPROVER"}, Subline: bot.Say(bot.Text("since "), bot.At(time.Unix(60, 0))),
		Sections: []bot.Section{{Heading: "Empty"}, {Heading: "Needs you", Lines: []bot.Line{
			bot.Bullet(bot.Link("a&b", cardLink), bot.Bold(" is down "), bot.Link("<@UVIEWER>", "!channel")),
			{Tone: bot.ToneWell, Spans: []bot.Span{bot.Code("a_b"), bot.Text(" by"), bot.Text(" "), bot.Person(bot.User{Name: "ann"})}, Code: "x  y"},
		}}},
	})
	if err == nil {
		t.Fatal("a post without a reply succeeded")
	}
	want := "🟡 *prod: 2 need you* <@UAPPROVER>\nsince <!date^60^{date_short_pretty} {time}|Jan 1 00:01 UTC>\n*Needs you*\n" +
		"• <" + cardLink + "|a&amp;b> *is down* &lt;@UVIEWER&gt;\n✅ `a_b` by ann\n```\nx  y\n```"
	if diff := cmp.Diff(want, w.last().Shown); diff != "" || len(w.Files()) > 0 {
		t.Errorf("%d files; the page (-want +got):\n%s", len(w.Files()), diff)
	}
	if _, found, err := w.bot.FindPage(t.Context(), fakeslack.SecondChannel, "tuesday", time.Now()); found || err != nil {
		t.Errorf("another key: %t, %v", found, err)
	}
	at, _, err := w.bot.FindPage(t.Context(), fakeslack.SecondChannel, "monday", time.Now())
	must(t, err)
	must(t, w.bot.UpdatePage(t.Context(), at, "monday", bot.Page{Headline: "all well"}))
	wantText(t, w.last().Shown, "all well")
}

func TestALongPageKeepsEverySectionAndHasItsFileInTheThread(t *testing.T) {
	w := newWorkspace(t)
	defer w.wantNoViolations()
	at, err := w.bot.PostPage(t.Context(), "", "key", longPage())
	must(t, err)
	shown, file := w.Messages()[0].Shown, awaitFirst(t, w.Files)
	left := 1000 - strings.Count(shown, "• ")
	wantText(t, shown, fmt.Sprintf("… and %d more\n*Bot*\nSlack was fine.\nToo long for Slack: %[1]d lines left out. All of it is in the thread", left))
	if file.ThreadTS != at.TS || strings.Count(file.Text, "• node-") != 1000 || strings.Contains(file.Text, "<!") {
		t.Errorf("the file is in the thread %q, and holds %.200q", file.ThreadTS, file.Text)
	}

	w.Fail("files.completeUploadExternal", "internal_error")
	_, err = w.bot.PostPage(t.Context(), "", "key", longPage())
	must(t, err)
	wantText(t, w.last().Shown, "Slack did not take the file")
}

func TestAnyTextCanBeUploaded(t *testing.T) {
	w := newWorkspace(t)
	defer w.wantNoViolations()
	for text, want := range map[string]string{"": "[Empty.]", "\x1b[31mred\xff": "[31mred", strings.Repeat("日", 400_000) + "The end.": "The end."} {
		must(t, w.bot.Upload(t.Context(), bot.Ref{Channel: fakeslack.Channel}, "../a b.html", "<!here>", text))
		file := w.last().Files[0]
		if !strings.Contains(file.Text, want) || len(file.Text) > 1_000_000 || file.Name != "a-b.html.txt" || file.Title != "&lt;!here&gt;" {
			t.Errorf("%s, titled %s, has %d bytes: %.50q", file.Name, file.Title, len(file.Text), file.Text)
		}
	}
}

func TestARefusedCardStillAsks(t *testing.T) {
	w := newWorkspace(t)
	defer w.wantNoViolations()
	card := bot.Card{CardTag: bot.CardTag{Incident: "i-1"}, Headline: "reboot node-1?", Problems: []bot.Problem{{
		Cause: "<!channel>", Next: &bot.Step{Operation: "reboot"}, Cost: &bot.Cost{Lines: []string{"shop/db"}},
		Buttons: []bot.Button{{Action: bot.Approve, Value: "ask-1"}, {URL: cardLink}},
	}}}
	w.RefuseNextBlocks()
	at, err := w.bot.PostCard(t.Context(), card)
	must(t, err)
	wantText(t, w.last().Shown, "prod: reboot node-1?", "`reboot`", "shop/db")
	if buttons := w.last().Buttons; len(buttons) != 1 || buttons[0].Value != "ask-1" {
		t.Errorf("the buttons are %+v", buttons)
	}

	w.replace("chat.update", func(response http.ResponseWriter, request *http.Request) {
		w.RefuseNextBlocks()
		w.ServeHTTP(response, request)
	})
	must(t, w.bot.UpdateCard(t.Context(), at, card))
	wantText(t, w.last().Text, "prod: reboot node-1?", "`reboot`", "shop/db", "Slack refused this message's buttons.")
	if cards, err := w.bot.FindCards(t.Context(), "", time.Now()); err != nil || len(cards) != 1 || cards[0].Incident != "i-1" {
		t.Errorf("found %+v, %v", cards, err)
	}
}

func TestAChannelThatTakesNoPostsIsNamed(t *testing.T) {
	w := newWorkspace(t)
	for _, channel := range []string{fakeslack.ArchivedChannel, fakeslack.UnjoinedChannel, "C0UNKNOWN"} {
		_, err := w.bot.PostCard(t.Context(), bot.Card{Channel: channel})
		if !errors.Is(err, bot.ErrChannel) || !strings.Contains(err.Error(), channel) {
			t.Errorf("%s: %v", channel, err)
		}
	}
}
