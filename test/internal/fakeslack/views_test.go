package fakeslack_test

import (
	"strings"
	"testing"
	"time"

	"github.com/slack-go/slack"

	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

const (
	titled    = `"type":"modal","title":` + plain
	textInput = `{"type":"plain_text_input"}`
)

func modalWith(blocks string) string {
	return `{` + titled + `,"submit":` + plain + `,"blocks":[` + blocks + `]}`
}

func input(members string) string {
	return `{"type":"input","block_id":"why","label":` + plain + `,` + members + `}`
}

func element(members string) string {
	return input(`"element":{"type":"plain_text_input",` + members + `}`)
}

// trigger returns the trigger id of a new click by the viewer.
func (w *workspace) trigger(l link) string {
	w.t.Helper()
	f, done := w.click(l, w.post(say("card")))
	l.ack(f.EnvelopeID, "null")
	must(w.t, <-done)
	return f.Payload.TriggerID
}

func (w *workspace) open(trigger, view string) (code string) {
	w.t.Helper()
	return w.send(w.url+"/api/views.open", fakeslack.BotToken, jsonType, `{"trigger_id":"`+trigger+`","view":`+view+`}`).Error
}

// opened returns the id of a new modal of the viewer's.
func (w *workspace) opened(l link, view string) string {
	w.t.Helper()
	equal(w.t, "error", w.open(w.trigger(l), view), "")
	views := w.Views("viewer")
	return views[len(views)-1].ID
}

func TestATriggerOpensOneModalWithinThreeSeconds(t *testing.T) {
	w := start(t, fakeslack.Config{})
	l, view := w.connect(), modalWith(fill(section, "hello"))
	used, old := w.trigger(l), w.trigger(l)
	w.elapsed.Add(int64(3 * time.Second))
	equal(t, "in time", w.open(used, view), "")
	equal(t, "again", w.open(used, view), "exchanged_trigger_id")
	w.elapsed.Add(int64(time.Millisecond))
	equal(t, "late", w.open(old, view), "expired_trigger_id")
	equal(t, "made up", w.open("1.2.3", view), "invalid_trigger_id")

	equal(t, "views", []int{len(w.Views("viewer")), len(w.Views("approver"))}, []int{1, 0})
	equal(t, "shown", w.Views("viewer")[0].Shown, "hello")
	w.wantViolations("exchanged_trigger_id", "expired_trigger_id", "invalid_trigger_id")
}

func TestModalLimits(t *testing.T) {
	w := start(t, fakeslack.Config{})
	l := w.connect()
	open := func(view string) string { return w.open(w.trigger(l), view) }
	for template, limit := range map[string]int{
		`{"type":"modal","blocks":[],"title":` + sized + `}`:  24,
		`{` + titled + `,"blocks":[],"submit":` + sized + `}`: 24,
		`{` + titled + `,"blocks":[],"close":` + sized + `}`:  24,
		`{` + titled + `,"blocks":[],"private_metadata":"$"}`: 3000,
		`{` + titled + `,"blocks":[],"callback_id":"$"}`:      255,
		modalWith(section): 3000,
		modalWith(`{"type":"input","element":` + textInput + `,"label":` + sized + `}`): 2000,
		modalWith(input(`"element":` + textInput + `,"hint":` + sized)):                 2000,
		modalWith(element(`"placeholder":` + sized)):                                    150,
		modalWith(element(`"action_id":"$"`)):                                           255,
	} {
		equal(t, template+" at its limit", open(fill(template, strings.Repeat("x", limit))), "")
		equal(t, template+" a byte over", open(fill(template, strings.Repeat("x", limit+1))), "invalid_arguments")
	}
	equal(t, "100 blocks", open(modalWith(repeat(fill(section, strings.Repeat("x", 2400)), 100))), "")
	equal(t, "101 blocks", open(modalWith(repeat(`{"type":"divider"}`, 101))), "invalid_arguments")
	equal(t, "over 250 kB", open(modalWith(repeat(fill(section, strings.Repeat("x", 2500)), 100))), "view_too_large")
}

func TestMalformedModals(t *testing.T) {
	for view, want := range map[string]string{
		`{` + titled + `,"blocks":null}`:                                    "/blocks is missing or null",
		`{"type":"modal","blocks":[]}`:                                      "/title is missing",
		`{"type":"home","blocks":[],"title":` + plain + `}`:                 "/type must be modal",
		`{"type":"modal","blocks":[],"title":{"type":"mrkdwn","text":"x"}}`: "must be one of [plain_text]",
		`{` + titled + `,"blocks":[],"colour":"red"}`:                       "unknown field",
		`{` + titled + `,"blocks":[` + input(`"element":`+textInput) + `]}`: "/submit is missing",
		modalWith(input(`"optional":true`)):                                 "/element is missing",
		modalWith(input(`"element":{"type":"datepicker"}`)):                 "/element/type",
		modalWith(element(`"max_length":3001`)):                             "max_length",
		modalWith(element(`"min_length":5,"max_length":4`)):                 "min_length",
		modalWith(`{"type":"divider","optional":true}`):                     "members of an input block",
	} {
		w := start(t, fakeslack.Config{})
		equal(t, view, w.open(w.trigger(w.connect()), view), "invalid_arguments")
		equal(t, "views", len(w.Views("viewer")), 0)
		w.wantViolations(want)
	}
}

func TestLooseMarkupInAModalIsAViolation(t *testing.T) {
	w := start(t, fakeslack.Config{})
	w.opened(w.connect(), modalWith(`{"type":"section","text":{"type":"mrkdwn","text":"<!here>"}}`))
	w.wantViolations("without verbatim", "<!here> alerts")
}

func TestSlackGoOpensAFormAndReadsItsSubmission(t *testing.T) {
	w := start(t, fakeslack.Config{})
	client, ts := w.runClient(), w.post(say("ask", card("may I?")))
	done := inBackground(func() error { return w.Click(t.Context(), "outsider", ts, "deny", "ask-1") })
	click, request := nextEvent[slack.InteractionCallback](t, client)
	must(t, client.AckCtx(t.Context(), request.EnvelopeID, nil))
	must(t, <-done)

	label := slack.NewTextBlockObject(slack.PlainTextType, "Why?", false, false)
	reason := slack.NewInputBlock("why", label, nil, slack.NewPlainTextInputBlockElement(nil, "text")).WithOptional(true)
	view, err := w.client.OpenViewContext(t.Context(), click.TriggerID, slack.ModalViewRequest{
		Type: slack.VTModal, Title: label, Submit: label, CallbackID: "deny", PrivateMetadata: "ask-1",
		Blocks: slack.Blocks{BlockSet: []slack.Block{reason}},
	})
	must(t, err)

	for _, text := range []string{"not now", ""} {
		done = inBackground(func() error {
			_, err := w.Submit(t.Context(), "outsider", view.ID, text)
			return err
		})
		got, request := nextEvent[slack.InteractionCallback](t, client)
		must(t, client.AckCtx(t.Context(), request.EnvelopeID, slack.NewErrorsViewSubmissionResponse(map[string]string{"why": "No."})))
		must(t, <-done)
		equal(t, "submission",
			[]string{string(got.Type), got.Team.ID, got.User.TeamID, got.View.CallbackID, got.View.PrivateMetadata, got.View.State.Values["why"]["text"].Value},
			[]string{"view_submission", fakeslack.OtherTeamID, fakeslack.OtherTeamID, "deny", "ask-1", text})
	}
	w.wantViolations()
}

func TestTheAckOfASubmission(t *testing.T) {
	for ack, want := range map[string]struct {
		objection, violation string
		closed               bool
	}{
		`null`:                        {closed: true},
		`{"response_action":"clear"}`: {closed: true},
		`{"response_action":"errors","errors":{"why":"No."}}`:   {objection: "No."},
		`{"response_action":"errors","errors":{"other":"No."}}`: {violation: "names no input block"},
		`{"response_action":"errors","errors":{"why":""}}`:      {violation: "is empty"},
		`{"response_action":"errors"}`:                          {violation: "go together"},
		`{"errors":{"why":"No."}}`:                              {violation: "go together"},
		`{"response_action":"dance"}`:                           {violation: "does not know"},
		`{"text":"No."}`:                                        {violation: "unknown field"},
	} {
		w := start(t, fakeslack.Config{})
		l := w.connect()
		id := w.opened(l, modalWith(input(`"element":`+textInput)))
		var objections map[string]string
		done := inBackground(func() (err error) {
			objections, err = w.Submit(t.Context(), "viewer", id, "because")
			return err
		})
		l.ack(l.next().EnvelopeID, ack)
		equal(t, ack+" failed", <-done != nil, want.violation != "")
		equal(t, ack+" objects", objections["why"], want.objection)
		equal(t, ack+" closed", len(w.Views("viewer")) == 0, want.closed)
		if want.violation == "" {
			w.wantViolations()
		} else {
			w.wantViolations(want.violation)
		}
	}
}

func TestWhatNeverReachesTheApp(t *testing.T) {
	w := start(t, fakeslack.Config{})
	l := w.connect()
	form, details := w.opened(l, modalWith(element(`"min_length":2,"max_length":3`))), w.opened(l, `{`+titled+`,"blocks":[]}`)
	for text, want := range map[string]string{
		"": "Please complete this required field.", "é": "Enter at least 2 characters.", "four": "Enter at most 3 characters.",
	} {
		objections, err := w.Submit(t.Context(), "viewer", form, text)
		must(t, err)
		equal(t, "objections", objections, map[string]string{"why": want})
	}
	_, err := w.Submit(t.Context(), "viewer", details, "")
	wantIs(t, err, fakeslack.ErrNotAForm)
	_, err = w.Submit(t.Context(), "approver", form, "no")
	wantIs(t, err, fakeslack.ErrUnknownView)

	must(t, w.CloseView("viewer", form))
	wantIs(t, w.CloseView("viewer", form), fakeslack.ErrUnknownView)
	equal(t, "the view left", w.Views("viewer")[0].ID, details)
	w.wantViolations()
}
