package sandbox_test

import (
	"context"
	"net/http"
	"testing"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackevents"
	"github.com/slack-go/slack/socketmode"
)

// answerSlowly answers a command after its ack, and an event with a Home tab.
// A failure here shows in the test as a missing answer.
func answerSlowly(ctx context.Context, client *socketmode.Client, event socketmode.Event) {
	switch data := event.Data.(type) {
	case slack.SlashCommand:
		_ = client.AckCtx(ctx, event.Request.EnvelopeID, slack.WebhookMessage{Text: "Working on it…"})
		_ = slack.PostWebhookContext(ctx, data.ResponseURL, &slack.WebhookMessage{Text: "all well"})
	case slackevents.EventsAPIEvent:
		_ = client.AckCtx(ctx, event.Request.EnvelopeID, nil)
		home := slack.HomeTabViewRequest{Type: slack.VTHomeTab, Blocks: slack.Blocks{BlockSet: []slack.Block{slack.NewDividerBlock()}}}
		_, _ = client.PublishViewContext(ctx, slack.PublishViewContextRequest{UserID: "UVIEWER", View: home})
	}
}

func TestACommandAndHomeWaitForTheFinalAnswer(t *testing.T) {
	connectApp(t, answerSlowly)
	wantReply(t, http.MethodPost, "/sandbox/command", `{"user": "viewer", "text": "status"}`, `{"text":"all well","blocks":[]}`)
	wantReply(t, http.MethodPost, "/sandbox/home", `{"user": "viewer"}`, `"type":"divider"`)
	wantReply(t, http.MethodGet, "/sandbox/homes", "", `{"viewer":{"id":"V`)
	post(t, "/sandbox/mention", `{"user": "outsider", "text": "help"}`)
	wantReply(t, http.MethodGet, "/sandbox/messages", "", `help","blocks":[],"author":"outsider"`)
}

func TestAStormBreaksTheLastNodes(t *testing.T) {
	t.Cleanup(func() {
		_, err := box.Storm(context.Background(), "healthy", 2)
		must(t, err)
	})
	names, err := box.Storm(t.Context(), "clock-unsynced", 2)
	must(t, err)
	if len(names) != 2 {
		t.Fatalf("got the nodes %v, want two", names)
	}
	for _, name := range names {
		if got := condition(t, name, "NTPProblem").Status; got != "True" {
			t.Errorf("%s has NTPProblem %q, want True", name, got)
		}
	}
}
