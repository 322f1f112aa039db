package fakeslack_test

import (
	"bytes"
	"testing"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackevents"
	"github.com/slack-go/slack/socketmode"

	"github.com/noderepair/noderepair/deploy"
	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

// without is a workspace whose manifest lacks a line.
func without(t *testing.T, line string) *workspace {
	t.Helper()
	return start(t, fakeslack.Config{Manifest: bytes.Replace(deploy.SlackManifest, []byte(line), nil, 1)})
}

// heard does something in Slack, and returns the event as slack-go reads it.
func heard[T any](t *testing.T, client *socketmode.Client, do func() (fakeslack.Event, error)) *T {
	t.Helper()
	done := inBackground(func() error {
		_, err := do()
		return err
	})
	event, request := nextEvent[slackevents.EventsAPIEvent](t, client)
	must(t, client.AckCtx(t.Context(), request.EnvelopeID, nil))
	must(t, <-done)
	inner, ok := event.InnerEvent.Data.(*T)
	if !ok {
		t.Fatalf("got a %T", event.InnerEvent.Data)
	}
	return inner
}

func TestMentionsArriveWrapped(t *testing.T) {
	w := start(t, fakeslack.Config{})
	client, ts := w.runClient(), w.post(say("card"))
	for typed, want := range map[string]string{
		"":                                "<@U0NODEREPAIR>",
		"why cn-hangzhou.10.0.0.1":        "<@U0NODEREPAIR> why <http://cn-hangzhou.10.0.0.1|cn-hangzhou.10.0.0.1>",
		"so @noderepair pause 1.5h <a&b>": "so <@U0NODEREPAIR> pause 1.5h &lt;a&amp;b&gt;",
		"@viewer @nobody https://x.test":  "<@U0NODEREPAIR> <@UVIEWER> @nobody <https://x.test>",
	} {
		got := heard[slackevents.AppMentionEvent](t, client, func() (fakeslack.Event, error) {
			return w.Mention(t.Context(), fakeslack.Typing{User: "outsider", Text: typed, ThreadTS: ts})
		})
		equal(t, typed, []string{got.Text, got.User, got.UserTeam, got.Channel, got.ThreadTimeStamp},
			[]string{want, "UOUTSIDER", fakeslack.OtherTeamID, fakeslack.Channel, ts})
	}
	w.wantViolations()
}

func TestAMentionStartsAThreadButCannotBeEdited(t *testing.T) {
	w := start(t, fakeslack.Config{})
	ts := heard[slackevents.AppMentionEvent](t, w.runClient(), func() (fakeslack.Event, error) {
		return w.Mention(t.Context(), fakeslack.Typing{User: "viewer", Text: "help"})
	}).TimeStamp
	w.post(say("here", slack.MsgOptionTS(ts)))
	thread, _, _, err := w.client.GetConversationRepliesContext(t.Context(), &slack.GetConversationRepliesParameters{ChannelID: fakeslack.Channel, Timestamp: ts})
	must(t, err)
	equal(t, "writers", []string{thread[0].User, thread[0].BotID, thread[1].BotID}, []string{"UVIEWER", "", fakeslack.BotID})
	wantCode(t, w.update(ts, say("mine now")), "cant_update_message")
}

func TestWhatCannotBeTyped(t *testing.T) {
	w := without(t, "- app_mention\n")
	for typed, want := range map[fakeslack.Typing]error{
		{User: "viewer"}:                                     fakeslack.ErrUnheard,
		{User: "viewer", ThreadTS: "1.000000"}:               fakeslack.ErrUnknownMessage,
		{User: "viewer", Channel: fakeslack.ArchivedChannel}: fakeslack.ErrUnknownChannel,
		{User: "outsider", Channel: fakeslack.SecondChannel}: fakeslack.ErrUnknownChannel,
	} {
		_, err := w.Mention(t.Context(), typed)
		wantIs(t, err, want)
	}
	_, err := start(t, fakeslack.Config{}).Mention(t.Context(), fakeslack.Typing{User: "viewer", Channel: fakeslack.UnjoinedChannel})
	wantIs(t, err, fakeslack.ErrUnheard)
	_, err = w.SendCommand(t.Context(), fakeslack.Typing{User: "viewer", ThreadTS: "1.000000"})
	wantIs(t, err, fakeslack.ErrCommandInThread)
	_, err = w.OpenHome(t.Context(), "outsider", fakeslack.HomeTab)
	wantIs(t, err, fakeslack.ErrOutsider)
}

func TestAnEventIsResentUnderItsID(t *testing.T) {
	type attempt struct {
		EnvelopeID string `json:"envelope_id"`
		Number     int    `json:"retry_attempt"`
		Payload    struct {
			EventID string `json:"event_id"`
		}
	}
	var first, unacked, onDemand attempt
	w := start(t, fakeslack.Config{})
	l := w.connect()
	done := inBackground(func() error {
		event, err := w.OpenHome(t.Context(), "viewer", fakeslack.HomeTab)
		if err != nil {
			return err
		}
		return w.Resend(t.Context(), event.ID)
	})
	must(t, l.ReadJSON(&first))
	must(t, l.Close())
	l = w.connect()
	for _, next := range []*attempt{&unacked, &onDemand} {
		must(t, l.ReadJSON(next))
		equal(t, "event id", next.Payload.EventID, first.Payload.EventID)
		l.ack(next.EnvelopeID, "null")
	}
	must(t, <-done)
	equal(t, "attempts", []int{first.Number, unacked.Number, onDemand.Number}, []int{0, 1, 2})
	w.wantViolations()
}

func TestARenamedCommandIsAnsweredTwiceInItsChannel(t *testing.T) {
	w := start(t, fakeslack.Config{Command: "/prod"})
	client := w.runClient()
	for typed, want := range map[string]string{"": "/prod", "/other": "/other"} {
		var answers fakeslack.Answers
		done := inBackground(func() (err error) {
			answers, err = w.SendCommand(t.Context(), fakeslack.Typing{User: "viewer", Channel: fakeslack.UnjoinedChannel, Command: typed})
			return err
		})
		command, request := nextEvent[slack.SlashCommand](t, client)
		equal(t, "command", command.Command, want)
		must(t, client.AckCtx(t.Context(), request.EnvelopeID, slack.WebhookMessage{Text: "wait"}))
		must(t, <-done)
		w.send(command.ResponseURL, "", jsonType, `{"text":"all well"}`)
		for _, text := range []string{"wait", "all well"} {
			reply, err := answers.Next(t.Context())
			must(t, err)
			equal(t, "answer", reply.Text, text)
		}
	}
	equal(t, "channel", w.Messages()[1].Channel, fakeslack.UnjoinedChannel)
	w.wantViolations()
}
