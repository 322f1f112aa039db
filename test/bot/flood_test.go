package bot_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

// askAs types status as anyone at all, and returns the ack.
func (w *workspace) askAs(person, nth int) string {
	answer, err := w.SendEnvelope(w.soon(), fmt.Appendf(nil, `{"envelope_id":"%d-%d","type":"slash_commands","accepts_response_payload":true,
		"payload":{"command":"/noderepair","text":"status","team_id":%q,"user_id":"U%[1]d","response_url":""}}`, person, nth, fakeslack.TeamID))
	if err != nil {
		w.t.Error(err)
	}
	return string(answer)
}

// serveCounting answers status once free is closed, and all else at once. It counts the clicks that it hears.
func (w *workspace) serveCounting(free <-chan struct{}) *atomic.Int32 {
	clicks := new(atomic.Int32)
	w.serveAll(bot.Handlers{
		Command: func(_ context.Context, command bot.Command) bot.Page {
			if command.Verb == "status" && free != nil {
				<-free
			}
			return bot.Page{Headline: "heard " + command.Verb}
		},
		Click: func(context.Context, bot.Click) bot.Answer {
			clicks.Add(1)
			return bot.Answer{}
		},
	})
	return clicks
}

func (w *workspace) wantVitalsHeard(user string, clicks *atomic.Int32) {
	w.t.Helper()
	for _, action := range []bot.Action{bot.Approve, bot.ApproveLater, bot.Deny, bot.Stop} {
		before := clicks.Load()
		if w.click(user, action); clicks.Load() == before {
			w.t.Errorf("%s was not heard", action)
		}
	}
	wantText(w.t, w.answerTo(fakeslack.Typing{User: user, Text: "pause"}), "heard pause")
	wantText(w.t, w.awaitAnswerIn(w.mention(fakeslack.Typing{User: user, Text: "pause"}).TS), "heard pause")
}

func TestAPersonWhoFloodsIsRefusedAlone(t *testing.T) {
	inBubble(t, func(t *testing.T, w *workspace) {
		clicks := w.serveCounting(nil)
		status := fakeslack.Typing{User: "viewer", Text: "status"}
		for range 300 {
			w.click("viewer", bot.Take)
		}
		for range 50 {
			w.click("viewer", bot.Take)
			w.mention(status)
		}
		pass(0)
		if told := w.whispers("viewer"); len(told) != 1 || clicks.Load() != 300 || len(w.answersIn(w.last().TS)) > 0 {
			t.Errorf("%d clicks were heard, and the person was told %q", clicks.Load(), told)
		}
		wantText(t, w.answerTo(status), "Nothing was done.", "each person has 300 requests a minute")
		wantText(t, w.answerTo(fakeslack.Typing{User: "approver", Text: "status"}), "heard status")
		w.wantVitalsHeard("viewer", clicks)
		pass(time.Second)
		wantText(t, w.answerTo(status), "heard status")
	})
}

func TestAFloodOfApprovesIsRefusedAlone(t *testing.T) {
	inBubble(t, func(t *testing.T, w *workspace) {
		clicks := w.serveCounting(nil)
		for range 400 {
			w.click("outsider", bot.Approve)
		}
		if clicks.Load() != 300 {
			t.Errorf("%d clicks were heard", clicks.Load())
		}
		w.wantVitalsHeard("approver", clicks)
	})
}

func TestWhatIsVitalPassesAFloodByMany(t *testing.T) {
	inBubble(t, func(t *testing.T, w *workspace) {
		clicks := w.serveCounting(nil)
		for nth := range 1200 {
			wantText(t, w.askAs(nth%10, nth), "heard status")
		}
		wantText(t, w.answerTo(fakeslack.Typing{User: "approver", Text: "status"}), "flooded", "1200 requests a minute", "pause still work")
		w.wantVitalsHeard("approver", clicks)
	})
}

func TestWhatIsVitalPassesACrowdOfSlowCommands(t *testing.T) {
	inBubble(t, func(t *testing.T, w *workspace) {
		free := make(chan struct{})
		defer close(free)
		clicks := w.serveCounting(free)
		crowd := func(people, each int) (admitted int32) {
			var count atomic.Int32
			var asking sync.WaitGroup
			for nth := range people * each {
				asking.Go(func() {
					if strings.Contains(w.askAs(people*100+nth%people, nth), "Working on it") {
						count.Add(1)
					}
				})
			}
			asking.Wait()
			return count.Load()
		}
		if alone, together := crowd(1, 40), crowd(10, 30); alone != 32 || alone+together != 128 {
			t.Errorf("one person had %d commands at a time, and all had %d", alone, alone+together)
		}
		w.wantVitalsHeard("approver", clicks)
	})
}

func TestTextOverItsLimitIsRefused(t *testing.T) {
	w := newWorkspace(t)
	clicks := w.serveCounting(nil)
	submit := func(length int) string {
		answer, err := w.SendEnvelope(w.soon(), fmt.Appendf(nil, `{"envelope_id":"%d","type":"interactive","accepts_response_payload":true,"payload":{
			"type":"view_submission","user":{"id":"UVIEWER"},"view":{"state":{"values":{"text":{"text":{"value":%q}}}}}}}`, length, strings.Repeat("日", length)))
		must(t, err)
		return string(answer)
	}
	for _, over := range []int{0, 1} {
		must(t, w.Click(w.soon(), "approver", w.card.TS, string(bot.Approve), strings.Repeat("x", 2000+over)))
		form := submit(300 + over)
		command := w.answerTo(fakeslack.Typing{User: "viewer", Text: "why " + strings.Repeat("日", 996+over)})
		if strings.Contains(form, "at most 300 characters") != (over > 0) || strings.Contains(command, "at most 1000 characters") != (over > 0) {
			t.Errorf("%d over the limit, the form got %q, and the command %q", over, form, command)
		}
	}
	wantText(t, w.awaitWhisper("approver"), "at most 2000 bytes")
	if clicks.Load() != 2 {
		t.Errorf("%d clicks were heard, want the two within their limits", clicks.Load())
	}
}
