package fakeslack_test

import (
	"context"
	"testing"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"

	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

// runClient connects slack-go's own Socket Mode client.
func (w *workspace) runClient() *socketmode.Client {
	client := socketmode.New(w.client)
	stopped := inBackground(func() error { return client.RunContext(w.t.Context()) })
	w.t.Cleanup(func() { w.t.Log("slack-go stopped:", <-stopped) })
	return client
}

func nextEvent[T any](t *testing.T, client *socketmode.Client) (T, socketmode.Request) {
	t.Helper()
	for {
		select {
		case event := <-client.Events:
			if data, ok := event.Data.(T); ok {
				return data, *event.Request
			}
		case <-time.After(time.Minute):
			t.Fatal("slack-go gave no such event")
		}
	}
}

func TestOutsiderClicksAButtonThatIsGone(t *testing.T) {
	w := start(t, fakeslack.Config{})
	ts := w.post(say("ask", card("may I?")))
	must(t, w.update(ts, say("done")))
	done := inBackground(func() error { return w.Click(t.Context(), "outsider", ts, "approve", "ask-1") })

	client := w.runClient()
	click, request := nextEvent[slack.InteractionCallback](t, client)
	must(t, client.AckCtx(t.Context(), request.EnvelopeID, nil))
	must(t, <-done)
	action := click.ActionCallback.BlockActions[0]
	equal(t, "click",
		[]string{click.Team.ID, click.User.TeamID, click.User.ID, click.Channel.ID, click.Container.MessageTs, action.ActionID, action.Value},
		[]string{fakeslack.TeamID, "T0ELSEWHERE", "UOUTSIDER", fakeslack.Channel, ts, "approve", "ask-1"})
	w.wantViolations()
}

func TestCommandIsAnsweredInTheAckOrLater(t *testing.T) {
	for _, inAck := range []bool{true, false} {
		w := start(t, fakeslack.Config{})
		client := w.runClient()
		var reply fakeslack.Reply
		done := inBackground(func() (err error) {
			reply, err = w.Command(t.Context(), "viewer", "status")
			return err
		})
		command, request := nextEvent[slack.SlashCommand](t, client)
		equal(t, "command", []string{command.Command, command.Text, command.UserID}, []string{"/noderepair", "status", "UVIEWER"})
		if inAck {
			must(t, client.AckCtx(t.Context(), request.EnvelopeID, slack.WebhookMessage{Text: "all well"}))
		} else {
			must(t, client.AckCtx(t.Context(), request.EnvelopeID, nil))
			w.send(command.ResponseURL, "", jsonType, `{"text":"all well"}`)
		}
		must(t, <-done)
		equal(t, "reply", reply, fakeslack.Reply{Text: "all well", Shown: "all well", Blocks: []byte("[]")})
		equal(t, "reader", w.Messages()[0].User, "viewer")
		w.wantViolations()
	}
}

func TestAnswerInAnAckIsChecked(t *testing.T) {
	w := start(t, fakeslack.Config{})
	l := w.connect()
	done := inBackground(func() error {
		_, err := w.Command(t.Context(), "viewer", "status")
		return err
	})
	l.ack(l.next().EnvelopeID, `{"text":"x","blocks":[{"type":"section"}]}`)
	if <-done == nil {
		t.Error("an empty section was accepted")
	}
	w.wantViolations("ack: invalid_blocks")
}

func TestWhatPeopleCannotDo(t *testing.T) {
	w := start(t, fakeslack.Config{})
	ts, private := w.post(say("card")), w.whisper("UAPPROVER", say("x"))
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	wantIs(t, w.Click(ended, "nobody", ts, "approve", ""), fakeslack.ErrUnknownUser)
	wantIs(t, w.Click(ended, "viewer", "1.000000", "approve", ""), fakeslack.ErrUnknownMessage)
	wantIs(t, w.Click(ended, "viewer", private, "approve", ""), fakeslack.ErrUnknownMessage)
	wantIs(t, w.Click(ended, "viewer", ts, "approve", ""), fakeslack.ErrNotConnected)
	_, err := w.Command(ended, "outsider", "status")
	wantIs(t, err, fakeslack.ErrOutsider)
	w.Close()
	wantIs(t, w.Click(t.Context(), "viewer", ts, "approve", ""), fakeslack.ErrNotConnected)
}

func TestResponseToAClick(t *testing.T) {
	for body, want := range map[string][]string{
		`{"text":"no"}`:                          {":no"},
		`{"text":"no","replace_original":false}`: {":card", "viewer:no"},
		`{"text":"no","replace_original":false,"response_type":"in_channel"}`: {":card", ":no"},
		`{"delete_original":true}`: nil,
	} {
		w := start(t, fakeslack.Config{})
		w.send(w.ackedClick(w.connect(), w.post(say("card"))), "", jsonType, body)
		var got []string
		for _, m := range w.Messages() {
			got = append(got, m.User+":"+m.Text)
		}
		equal(t, body, got, want)
		w.wantViolations()
	}
}

func TestResponseURLWearsOut(t *testing.T) {
	w := start(t, fakeslack.Config{})
	l, ts := w.connect(), w.post(say("card"))
	used, old := w.ackedClick(l, ts), w.ackedClick(l, ts)
	for _, want := range []string{"", "", "", "", "", "used_url"} {
		equal(t, "error", w.send(used, "", jsonType, `{"text":"x"}`).Error, want)
	}
	w.elapsed.Add(int64(31 * time.Minute))
	equal(t, "error", w.send(old, "", jsonType, `{"text":"x"}`).Error, "expired_url")
	w.wantViolations("used_url", "expired_url")
}
