package sandbox_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

// answerWithForms opens a form for each click, and objects to each submission by repeating its text.
func answerWithForms(ctx context.Context, client *socketmode.Client, event socketmode.Event) {
	label := slack.NewTextBlockObject(slack.PlainTextType, "Why?", false, false)
	form := slack.ModalViewRequest{Type: slack.VTModal, Title: label, Submit: label, Blocks: slack.Blocks{BlockSet: []slack.Block{
		slack.NewInputBlock("why", label, nil, slack.NewPlainTextInputBlockElement(nil, "text")),
	}}}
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

// connectApp has handle play the bot until the test ends.
func connectApp(t *testing.T, handle func(context.Context, *socketmode.Client, socketmode.Event)) *socketmode.Client {
	t.Helper()
	ctx := t.Context()
	t.Cleanup(func() {
		must(t, wait.PollUntilContextTimeout(context.Background(), 50*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
			return !box.Slack.Connected(), nil
		}))
	})
	client := socketmode.New(slack.New(fakeslack.BotToken, slack.OptionAPIURL(box.SlackAPIURL), slack.OptionAppLevelToken(fakeslack.AppToken)))
	go func() { _ = client.RunContext(ctx) }()
	go func() {
		for {
			select {
			case event := <-client.Events:
				handle(ctx, client, event)
			case <-ctx.Done():
				return
			}
		}
	}()
	return client
}

func wantReply(t *testing.T, method, path, body, want string) {
	t.Helper()
	if _, got := send(t, newRequest(t, method, path, body)); !strings.Contains(got, want) {
		t.Fatalf("%s %s: got %s, want %s in it", method, path, got, want)
	}
}

func TestAModalIsListedSubmittedAndClosed(t *testing.T) {
	ctx, client := t.Context(), connectApp(t, answerWithForms)
	_, ts, err := client.PostMessageContext(ctx, fakeslack.Channel, slack.MsgOptionText("card", false))
	must(t, err)

	must(t, box.Click(ctx, "oncall", ts, "deny", ""))
	wantReply(t, http.MethodGet, "/sandbox/views", "", `"oncall":[{"id":"V`)
	body := fmt.Sprintf(`{"user": "oncall", "view_id": %q, "text": "not now"}`, box.Views()["oncall"][0].ID)
	wantReply(t, http.MethodPost, "/sandbox/submit", body, `{"errors":{"why":"not now"}}`)
	post(t, "/sandbox/close", body)
	wantReply(t, http.MethodGet, "/sandbox/views", "", `"oncall":[]`)
}
