package bot_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

// tally serves with handlers that take a second, and counts their calls.
func (w *workspace) tally() (calls *atomic.Int32, stop func()) {
	calls = new(atomic.Int32)
	count := func() bot.Page {
		page := bot.Page{Headline: fmt.Sprint("call ", calls.Add(1))}
		<-time.After(time.Second)
		return page
	}
	return calls, w.serveAll(bot.Handlers{
		Command: func(context.Context, bot.Command) bot.Page { return count() },
		Click:   func(context.Context, bot.Click) bot.Answer { return bot.Answer{Page: new(count())} },
		Home:    func(context.Context, string) bot.Page { return count() },
	})
}

func wantCalls(t *testing.T, calls *atomic.Int32, want int32) {
	t.Helper()
	if pass(5 * time.Second); calls.Load() != want {
		t.Errorf("%d calls of a handler, want %d", calls.Load(), want)
	}
}

func TestARepeatedEnvelopeIsAcknowledgedAndHasItsEffectOnce(t *testing.T) {
	resume := fakeslack.Typing{User: "approver", Text: "resume"}
	for name, do := range map[string]func(*workspace){
		"command": func(w *workspace) { w.answerTo(resume) },
		"click":   func(w *workspace) { w.click("approver", bot.Approve) },
		"mention": func(w *workspace) { w.mention(resume) },
		"home": func(w *workspace) {
			_, err := w.OpenHome(w.soon(), "approver", fakeslack.HomeTab)
			must(w.t, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, func(t *testing.T, w *workspace) {
				calls, _ := w.tally()
				w.RepeatNextEnvelope()
				do(w)
				wantCalls(t, calls, 1)
				do(w)
				wantCalls(t, calls, 2)
			})
		})
	}
}

func TestACommandResentInANewEnvelopeOnANewSocketGetsItsFirstAnswer(t *testing.T) {
	inBubble(t, func(t *testing.T, w *workspace) {
		calls, _ := w.tally()
		for envelope := range 2 {
			answer, err := w.SendEnvelope(w.soon(), fmt.Appendf(nil, `{"envelope_id":"%d","type":"slash_commands","accepts_response_payload":true,
				"payload":{"command":"/noderepair","text":"resume","team_id":%q,"user_id":"UAPPROVER","trigger_id":"1.2.3"}}`, envelope, fakeslack.TeamID))
			must(t, err)
			wantText(t, string(answer), "call 1")
			pass(time.Second)
			w.Disconnect("refresh_requested")
		}
		wantCalls(t, calls, 1)
	})
}

func TestAMentionRetriedAcrossARestartDoesNotRunAgain(t *testing.T) {
	inBubble(t, func(t *testing.T, w *workspace) {
		before, stop := w.tally()
		event := w.mention(fakeslack.Typing{User: "approver", Text: "resume"})
		wantCalls(t, before, 1)
		stop()

		w.renew()
		after, _ := w.tally()
		for _, wait := range []time.Duration{time.Minute, 4 * time.Minute} {
			pass(wait)
			must(t, w.Resend(w.soon(), event.ID))
		}
		wantCalls(t, after, 0)
		if told := w.whispers("approver"); len(told) != 1 || len(w.answersIn(event.TS)) != 1 {
			t.Errorf("the author was told %q, and the thread has %d answers", told, len(w.answersIn(event.TS)))
		}
		wantText(t, w.awaitWhisper("approver"), "say it again")
	})
}

func TestARetryThatNoEarlierBotCanHaveHeardRuns(t *testing.T) {
	inBubble(t, func(t *testing.T, w *workspace) {
		calls, _ := w.tally()
		pass(10 * time.Minute)
		_, err := w.SendEnvelope(w.soon(), fmt.Appendf(nil, `{"envelope_id":"1","type":"events_api","retry_attempt":1,"payload":{"type":"event_callback",
			"event_id":"1","team_id":%q,"event":{"type":"app_mention","user":"UAPPROVER","channel":%q,"ts":%q,"text":"<@%s> pause"}}}`,
			fakeslack.TeamID, fakeslack.Channel, w.card.TS, fakeslack.BotUserID))
		must(t, err)
		wantCalls(t, calls, 1)
	})
}
