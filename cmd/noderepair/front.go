package main

import (
	"context"
	"sync"
	"time"

	"github.com/noderepair/noderepair/bot"
)

// lookAround is how often a replica that cannot see the Lease dials Slack afresh, to learn whether another has connected.
const lookAround = 30 * time.Second

// front is the socket to Slack. It opens when this replica leads. If the Lease then runs out with
// no successor in sight, it stays open to say so: when the API server is down, silence helps nobody.
type front struct {
	slack *bot.Bot
	// holds reports whether this replica has the Lease.
	holds func() bool

	mu sync.Mutex
	// leader is nil between terms, and hangUp while the socket is closed.
	leader *bot.Handlers
	hangUp context.CancelFunc
	// endCall closes the socket so that it is opened again.
	endCall context.CancelFunc
	// answering counts the calls of the leader's handlers that are under way.
	serving, answering sync.WaitGroup
}

// lead has the handlers answer until end is called, which waits for them. The socket lasts no longer than life.
func (f *front) lead(life context.Context, handlers bot.Handlers) (end func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.leader = &handlers; f.hangUp == nil {
		life, f.hangUp = context.WithCancel(life)
		f.serving.Go(func() { f.serve(life) })
	}
	return func() {
		f.mu.Lock()
		f.leader = nil
		f.mu.Unlock()
		f.answering.Wait()
	}
}

// yield closes the socket of a replica that does not lead.
func (f *front) yield() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.leader == nil && f.hangUp != nil {
		f.hangUp()
		f.hangUp = nil
	}
}

func (f *front) redial() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.endCall()
}

// isOpen reports whether this replica leads, or was the last that it knows to have led.
func (f *front) isOpen() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.hangUp != nil
}

func (f *front) serve(life context.Context) {
	for life.Err() == nil {
		call, redial := context.WithCancel(life)
		f.mu.Lock()
		f.endCall = redial
		f.mu.Unlock()
		f.serving.Go(func() {
			defer redial()
			f.awaitLongAbsence(call)
		})
		f.slack.Serve(call, bot.Handlers{
			Click: func(ctx context.Context, click bot.Click) bot.Answer {
				return answer(f, func(h *bot.Handlers) bot.Answer { return h.Click(ctx, click) })
			},
			Command: func(ctx context.Context, command bot.Command) bot.Page {
				return answer(f, func(h *bot.Handlers) bot.Page { return h.Command(ctx, command) })
			},
			Home: func(ctx context.Context, user string) bot.Page {
				return answer(f, func(h *bot.Handlers) bot.Page { return h.Home(ctx, user) })
			},
		})
	}
}

func (f *front) awaitLongAbsence(ctx context.Context) {
	for absent := 0; absent < 2; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(lookAround / 2):
		}
		if absent++; f.holds() {
			absent = 0
		}
	}
}

// answer asks for the Lease at each call, since a click may have waited for a leader that was frozen.
func answer[T any](f *front, call func(*bot.Handlers) T) T {
	f.mu.Lock()
	handlers := f.leader
	switch {
	case !f.holds():
		handlers = leaderless
	case handlers == nil:
		handlers = pausing
	default:
		f.answering.Add(1)
		defer f.answering.Done()
	}
	f.mu.Unlock()
	return call(handlers)
}

var (
	leaderless = refusing("Your click did nothing: this replica has lost its Lease. Try once more in case another leads. If not, the bot is blind until the API server is back.", bot.Page{
		Tone: bot.ToneAlarm, Headline: "the bot is blind, as it cannot reach the API server",
		Subline: bot.Say(bot.Text("It has lost its Lease, so it repairs nothing and did nothing just now. Try again when the API server is back.")),
	})
	pausing = refusing("Your click did nothing: the bot is starting, or handing over. Try again in a few seconds.", bot.Page{
		Tone: bot.ToneAlarm, Headline: "the bot is starting, or handing over",
		Subline: bot.Say(bot.Text("It did nothing just now. Try again in a few seconds.")),
	})
)

func refusing(click string, page bot.Page) *bot.Handlers {
	return &bot.Handlers{
		Click:   func(context.Context, bot.Click) bot.Answer { return bot.Answer{Refusal: &bot.Refusal{Text: click}} },
		Command: func(context.Context, bot.Command) bot.Page { return page },
		Home:    func(context.Context, string) bot.Page { return page },
	}
}
