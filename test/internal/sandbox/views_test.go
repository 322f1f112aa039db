package sandbox_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"

	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

// answerWithForms opens a form for each click, and objects to each submission by repeating its text.
func answerWithForms(ctx context.Context, client *socketmode.Client) {
	label := slack.NewTextBlockObject(slack.PlainTextType, "Why?", false, false)
	form := slack.ModalViewRequest{Type: slack.VTModal, Title: label, Submit: label, Blocks: slack.Blocks{BlockSet: []slack.Block{
		slack.NewInputBlock("why", label, nil, slack.NewPlainTextInputBlockElement(nil, "text")),
	}}}
	for ctx.Err() == nil {
		var event socketmode.Event
		select {
		case event = <-client.Events:
		case <-ctx.Done():
		}
		// A failure here shows in the test as a missing view or answer.
		switch callback, _ := event.Data.(slack.InteractionCallback); callback.Type {
		case slack.InteractionTypeBlockActions:
			_, _ = client.OpenViewContext(ctx, callback.TriggerID, form)
			_ = client.AckCtx(ctx, event.Request.EnvelopeID, nil)
		case slack.InteractionTypeViewSubmission:
			objections := map[string]string{"why": callback.View.State.Values["why"]["text"].Value}
			_ = client.AckCtx(ctx, event.Request.EnvelopeID, slack.NewErrorsViewSubmissionResponse(objections))
		default:
		}
	}
}

func TestAModalIsListedSubmittedAndClosed(t *testing.T) {
	ctx, hangUp := context.WithCancel(t.Context())
	defer eventually(t, "the socket has closed", func() bool {
		hangUp()
		return !box.Slack.Connected()
	})
	client := socketmode.New(slack.New(fakeslack.BotToken, slack.OptionAPIURL(box.SlackAPIURL), slack.OptionAppLevelToken(fakeslack.AppToken)))
	go func() { _ = client.RunContext(ctx) }()
	go answerWithForms(ctx, client)
	_, ts, err := client.PostMessageContext(ctx, fakeslack.Channel, slack.MsgOptionText("card", false))
	must(t, err)
	wantReply := func(method, path, body, want string) {
		t.Helper()
		if _, got := send(t, newRequest(t, method, path, body)); !strings.Contains(got, want) {
			t.Fatalf("%s %s: got %s, want %s in it", method, path, got, want)
		}
	}

	must(t, box.Click(ctx, "oncall", ts, "deny", ""))
	wantReply(http.MethodGet, "/sandbox/views", "", `"oncall":[{"id":"V`)
	body := fmt.Sprintf(`{"user": "oncall", "view_id": %q, "text": "not now"}`, box.Views()["oncall"][0].ID)
	wantReply(http.MethodPost, "/sandbox/submit", body, `{"errors":{"why":"not now"}}`)
	post(t, "/sandbox/close", body)
	wantReply(http.MethodGet, "/sandbox/views", "", `"oncall":[]`)
}
