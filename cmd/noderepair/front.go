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

	mu sync.Mutex
	// leader is nil between terms, and hangUp while the socket is closed.
	leader *bot.Handlers
	hangUp context.CancelFunc
	// endCall closes the socket so that it is opened again.
	endCall context.CancelFunc
	serving sync.WaitGroup
}

// lead has the handlers answer until end is called. The socket lasts no longer than life.
func (f *front) lead(life context.Context, handlers bot.Handlers) (end func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.leader = &handlers; f.hangUp == nil {
		life, f.hangUp = context.WithCancel(life)
		f.serving.Go(func() { f.serve(life) })
	}
	return func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.leader = nil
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
			Click:   func(ctx context.Context, click bot.Click) bot.Answer { return f.handlers().Click(ctx, click) },
			Command: func(ctx context.Context, command bot.Command) bot.Page { return f.handlers().Command(ctx, command) },
			Home:    func(ctx context.Context, user string) bot.Page { return f.handlers().Home(ctx, user) },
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
		if absent++; f.handlers() != &leaderless {
			absent = 0
		}
	}
}

func (f *front) handlers() *bot.Handlers {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.leader == nil {
		return &leaderless
	}
	return f.leader
}

var blindPage = bot.Page{
	Tone: bot.ToneAlarm, Headline: "the bot is blind, as it cannot reach the API server",
	Subline: bot.Say(bot.Text("It has lost its Lease, so it repairs nothing and did nothing just now. Try again when the API server is back.")),
}

var leaderless = bot.Handlers{
	Click: func(context.Context, bot.Click) bot.Answer {
		return bot.Answer{Refusal: &bot.Refusal{Text: "Your click did nothing: the bot cannot reach the API server. Try again when that is back."}}
	},
	Command: func(context.Context, bot.Command) bot.Page { return blindPage },
	Home:    func(context.Context, string) bot.Page { return blindPage },
}
