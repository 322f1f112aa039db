package fakeslack_test

import (
	"strings"
	"testing"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackevents"

	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

func (w *workspace) publish(members string) string {
	w.t.Helper()
	return w.send(w.url+"/api/views.publish", fakeslack.BotToken, jsonType, "{"+members+"}").Error
}

func homeWith(blocks string) string {
	return `"user_id":"UVIEWER","view":{"type":"home","blocks":[` + blocks + `]}`
}

func linkTo(url string) string {
	return `{"type":"actions","elements":[{"type":"button","action_id":"open","url":"` + url + `","text":` + plain + `}]}`
}

func TestHomeIsOpenedPublishedAndClicked(t *testing.T) {
	w := start(t, fakeslack.Config{})
	client := w.runClient()
	for _, tab := range []fakeslack.Tab{fakeslack.HomeTab, fakeslack.MessagesTab} {
		opened := heard[slackevents.AppHomeOpenedEvent](t, client, func() (fakeslack.Event, error) { return w.OpenHome(t.Context(), "viewer", tab) })
		equal(t, "event", []string{opened.User, opened.Tab}, []string{"UVIEWER", string(tab)})
	}
	wantIs(t, w.ClickHome(t.Context(), "viewer", "open", ""), fakeslack.ErrUnknownView)

	equal(t, "error", w.publish(homeWith(linkTo("https://x.test"))), "")
	home, _ := w.Home("viewer")
	equal(t, "link", home.Buttons[0].URL, "https://x.test")
	done := inBackground(func() error { return w.ClickHome(t.Context(), "viewer", "open", "") })
	click, request := nextEvent[slack.InteractionCallback](t, client)
	must(t, client.AckCtx(t.Context(), request.EnvelopeID, nil))
	must(t, <-done)
	equal(t, "click",
		[]string{click.Container.Type, string(click.View.Type), click.Channel.ID, click.ResponseURL, click.ActionCallback.BlockActions[0].ActionID},
		[]string{"view", "home", "", "", "open"})
	w.wantViolations()
}

func TestHomeRefusals(t *testing.T) {
	for members, want := range map[string]string{
		homeWith("") + `,"hash":"1.0"`: "hash_conflict",
		homeWith(linkTo("node-1")):     "must be an http or https address",
		homeWith(strings.Repeat(`{"type":"divider"},`, 100) + `{"type":"divider"}`):    "101 items",
		`"user_id":"UOUTSIDER","view":{"type":"home","blocks":[]}`:                     "no member",
		`"user_id":"UVIEWER","view":{"type":"modal","blocks":[]}`:                      "must be home",
		`"user_id":"UVIEWER","view":{"type":"home","blocks":null}`:                     "missing or null",
		`"user_id":"UVIEWER","view":{"type":"home","blocks":[],"title":` + plain + `}`: "members of a modal",
	} {
		w := start(t, fakeslack.Config{})
		w.publish(members)
		w.wantViolations(want)
		_, published := w.Home("viewer")
		equal(t, "published", published, false)
	}
	equal(t, "error", without(t, "home_tab_enabled: true").publish(homeWith("")), "not_enabled")
}

func TestAClickOnAnEphemeralMessageCanReplaceIt(t *testing.T) {
	w := start(t, fakeslack.Config{})
	ts := w.whisper("UVIEWER", say("ask", card("may I?")))
	w.send(w.ackedClick(w.connect(), ts), "", jsonType, `{"text":"done","replace_original":true}`)
	m := w.Messages()[0]
	equal(t, "message", []string{m.User, m.Shown}, []string{"viewer", "done"})
	w.wantViolations()
}
