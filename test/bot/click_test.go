package bot_test

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

var reasonForm = &bot.Form{Title: "Denied", Intro: "It has counted.", Label: "Why?", Action: bot.DenyReason, Value: "ask-1"}

func TestACrowdOfSlowClicksIsAcknowledgedAndAnswered(t *testing.T) {
	const crowd = 20
	w := newWorkspace(t)
	var arrived atomic.Int32
	everyone := make(chan struct{})
	w.serve(func(context.Context, bot.Click) bot.Answer {
		// No handler ends until all have begun, so a click that queued behind the others would miss its ack.
		if arrived.Add(1) == crowd {
			close(everyone)
		}
		select {
		case <-everyone:
		case <-t.Context().Done():
		}
		return bot.Answer{Details: &bot.Details{Title: "Details"}}
	})
	var clicks sync.WaitGroup
	for range crowd {
		clicks.Go(func() { w.click("approver", bot.ShowDetails) })
	}
	clicks.Wait()
	awaitFirst(t, func() []fakeslack.View {
		views := w.Views("approver")
		return views[min(len(views), crowd-1):]
	})
}

func TestAHandlerThatOverrunsIsAcknowledgedAndStillHeard(t *testing.T) {
	w := newWorkspace(t)
	acknowledged := make(chan struct{})
	w.serve(func(ctx context.Context, _ bot.Click) bot.Answer {
		<-acknowledged
		if ctx.Err() == nil {
			t.Error("the click was acknowledged before its handler's time was up")
		}
		return bot.Answer{Refusal: &bot.Refusal{Text: "Too late."}}
	})
	w.click("approver", bot.Approve)
	close(acknowledged)
	wantText(t, w.awaitWhisper("approver"), "Too late.")
}

func TestARefusalIsToldToThatPersonAlone(t *testing.T) {
	w := newWorkspace(t)
	w.serve(func(context.Context, bot.Click) bot.Answer {
		return bot.Answer{Refusal: &bot.Refusal{Text: "No <!here>.", Approvers: []string{"UAPPROVER", fakeslack.OnCall}}}
	})
	w.click("viewer", bot.Approve)
	wantText(t, w.awaitWhisper("viewer"), "No &lt;!here&gt;. Ask <@UAPPROVER> or <!subteam^SONCALL>.")
	if messages := w.Messages(); len(messages) != 2 {
		t.Errorf("got %d messages, want the card and the refusal", len(messages))
	}
}

func TestAFormComesBackAsAClick(t *testing.T) {
	w := newWorkspace(t)
	submitted := make(chan bot.Click, 1)
	w.serve(func(_ context.Context, click bot.Click) bot.Answer {
		switch {
		case click.Action == bot.Deny:
			return bot.Answer{Form: reasonForm}
		case click.Text == "bad":
			return bot.Answer{Refusal: &bot.Refusal{Text: "The ask is over."}}
		}
		submitted <- click
		return bot.Answer{}
	})
	for _, want := range []bot.Click{
		{UserID: "UAPPROVER", UserName: "approver", Text: "a <backup> runs"},
		{UserID: "UOUTSIDER", UserName: "outsider", Outsider: true},
	} {
		want.Action, want.Value = bot.DenyReason, "ask-1"
		w.click(want.UserName, bot.Deny)
		view := w.awaitView(want.UserName)
		for _, try := range []struct {
			text       string
			objections int
		}{{"bad", 1}, {strings.Repeat("x", 301), 1}, {want.Text, 0}} {
			objections, err := w.Submit(t.Context(), want.UserName, view.ID, try.text)
			if err != nil || len(objections) != try.objections {
				t.Fatalf("submitting %q: %v, %v", try.text, objections, err)
			}
		}
		if diff := cmp.Diff(want, <-submitted); diff != "" {
			t.Errorf("the click (-want +got):\n%s", diff)
		}
	}
}

func TestAModalThatDoesNotOpenIsMentionedUnlessItAsksForAReason(t *testing.T) {
	w := newWorkspace(t)
	w.Fail("views.open", "internal_error")
	w.serve(func(_ context.Context, click bot.Click) bot.Answer {
		if click.Action == bot.Deny {
			// The refusal is told last, so it shows that nothing was said of the form.
			return bot.Answer{Form: reasonForm, Refusal: &bot.Refusal{Text: "The end."}}
		}
		return bot.Answer{Details: &bot.Details{}}
	})
	w.click("viewer", bot.ShowDetails)
	wantText(t, w.awaitWhisper("viewer"), "Press the button again.")
	w.click("approver", bot.Deny)
	wantText(t, w.awaitWhisper("approver"), "The end.")
}

func TestOnEnterpriseGridSlackSaysWhoIsAnOutsider(t *testing.T) {
	const user = `{"ok":true,"user":{"id":"UOUTSIDER","team_id":"E1","enterprise_user":{"enterprise_id":"E1","teams":["TEAM"]}}}`
	for name, test := range map[string]struct {
		reply    string
		outsider bool
	}{
		"also in our workspace": {strings.Replace(user, "TEAM", fakeslack.TeamID, 1), false},
		"only in another":       {user, true},
		"Slack cannot say":      {`{"ok":false,"error":"internal_error"}`, true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			w.reply("auth.test", `{"ok":true,"team_id":"`+fakeslack.TeamID+`","enterprise_id":"E1"}`)
			w.reply("users.info", test.reply)
			w.serve(func(_ context.Context, click bot.Click) bot.Answer {
				if click.Outsider != test.outsider {
					t.Errorf("Outsider is %t", click.Outsider)
				}
				return bot.Answer{Refusal: &bot.Refusal{Text: "Heard."}}
			})
			w.click("outsider", bot.Approve)
			w.awaitWhisper("outsider")
		})
	}
}
