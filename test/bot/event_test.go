package bot_test

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

func (w *workspace) mention(typed fakeslack.Typing) fakeslack.Event {
	event, err := w.Mention(w.soon(), typed)
	must(w.t, err)
	return event
}

// answersIn returns what the bot has said to everyone in a thread.
func (w *workspace) answersIn(thread string) []fakeslack.Message {
	return slices.DeleteFunc(w.Messages(), func(m fakeslack.Message) bool { return m.ThreadTS != thread || m.Author+m.User != "" })
}

func (w *workspace) awaitAnswerIn(thread string) string {
	return awaitFirst(w.t, func() []fakeslack.Message { return w.answersIn(thread) }).Shown
}

func TestAMentionIsAnsweredOnceInItsThread(t *testing.T) {
	w := newWorkspace(t)
	heard := w.echo()
	event := w.mention(fakeslack.Typing{User: "approver", Text: "snooze a.example.com 2h", ThreadTS: w.card.TS})
	wantText(t, w.awaitAnswerIn(w.card.TS), "heard snooze a.example.com 2h")
	want := bot.Command{
		Verb: "snooze", Args: []string{"a.example.com", "2h"}, Raw: "snooze a.example.com 2h",
		UserID: "UAPPROVER", UserName: "approver", Channel: fakeslack.Channel, ThreadTS: w.card.TS, Mention: true,
	}
	if diff := cmp.Diff(want, <-heard); diff != "" {
		t.Errorf("the command (-want +got):\n%s", diff)
	}

	must(t, w.Resend(w.soon(), event.ID))
	for i, unheard := range []string{`"bot_id":"B1"`, `"edited":{"ts":"2.0"}`} {
		_, err := w.SendEnvelope(w.soon(), fmt.Appendf(nil, `{"envelope_id":"%d","type":"events_api","payload":{"type":"event_callback","event_id":"%[1]d",
			"team_id":%q,"event":{"type":"app_mention","user":"UAPPROVER","text":"<@%s> resume",%s}}}`, i, fakeslack.TeamID, fakeslack.BotUserID, unheard))
		must(t, err)
	}
	last := w.mention(fakeslack.Typing{User: "viewer", Text: "hey @noderepair status", Channel: fakeslack.SecondChannel})
	wantText(t, w.awaitAnswerIn(last.TS), "heard status")
	if len(heard) != 1 {
		t.Errorf("%d commands ran, want only the last", len(heard))
	}
}

func TestTalkAboutTheBotChangesNothing(t *testing.T) {
	w := newWorkspace(t)
	heard := w.echo()
	w.mention(fakeslack.Typing{User: "approver", Text: "never type @noderepair resume"})
	wantText(t, w.awaitWhisper("approver"), "Nothing was done.")
	if len(heard) > 0 {
		t.Errorf("the handler got %+v", <-heard)
	}
}

func TestAnOutsidersMentionIsRecordedAndRefused(t *testing.T) {
	w := newWorkspace(t)
	heard := w.echo()
	event := w.mention(fakeslack.Typing{User: "outsider", Text: "status"})
	wantText(t, w.awaitWhisper("outsider"), "Only members")
	if command := <-heard; !command.Outsider || len(w.answersIn(event.TS)) > 0 {
		t.Errorf("the handler got %+v, and the thread %+v", command, w.answersIn(event.TS))
	}
}

func TestHomeIsDrawnWhenOpenedAndAfterAClick(t *testing.T) {
	w := newWorkspace(t)
	var resumed atomic.Bool
	w.serveAll(bot.Handlers{
		Home: func(_ context.Context, userID string) bot.Page {
			if userID != "UAPPROVER" {
				t.Errorf("Home was drawn for %s", userID)
			}
			if resumed.Load() {
				return bot.Page{Headline: "resumed"}
			}
			return buttonPage
		},
		Click: func(context.Context, bot.Click) bot.Answer {
			resumed.Store(true)
			return bot.Answer{Page: &bot.Page{Headline: "done"}}
		},
	})
	for _, visit := range []struct {
		user string
		tab  fakeslack.Tab
	}{{"viewer", fakeslack.MessagesTab}, {"approver", fakeslack.HomeTab}} {
		_, err := w.OpenHome(w.soon(), visit.user, visit.tab)
		must(t, err)
	}
	awaitHome := func(shown string) {
		awaitFirst(t, func() []fakeslack.View {
			home, _ := w.Home("approver")
			return slices.DeleteFunc([]fakeslack.View{home}, func(v fakeslack.View) bool { return v.Shown != shown })
		})
	}
	awaitHome("*prod: buttons*")
	must(t, w.ClickHome(w.soon(), "approver", string(bot.Resume), ""))
	wantText(t, w.awaitView("approver").Shown, "prod: done")
	awaitHome("*prod: resumed*")
}
