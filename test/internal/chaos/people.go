package chaos

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/noderepair/noderepair/test/internal/fakeslack"
	"github.com/noderepair/noderepair/test/internal/judge"
)

const (
	lookInterval = 400 * time.Millisecond
	// cardInterval is how long people leave a message alone after a click on it.
	cardInterval = 1500 * time.Millisecond

	// The chances, at each look, of a click from an old screen, and at each click, of a double one.
	staleChance, doubleChance = 0.04, 0.1
)

// clickChances say how likely a button is to be pressed at each look.
var clickChances = map[string]float64{
	"approve": 0.7, "deny": 0.05, "stop": 0.005, "keep-waiting": 0.1, "ask-again": 0.3, "settle-ran": 0.2, "settle-not-run": 0.2,
}

var clickers = []string{"approver", "approver", "approver", "approver", "approver2", "approver2", "approver2", "viewer", "outsider"}

// people look at the channel and press buttons, with no thought for what they mean.
type people struct {
	*game
	random *rand.Rand
	past   []judge.Click
	// lastClick is by the message's ts.
	lastClick map[string]time.Time
}

func (g *game) runPeople(ctx context.Context, seed uint64) {
	p := people{game: g, random: rand.New(rand.NewPCG(seed, 1)), lastClick: map[string]time.Time{}}
	for g.pause(lookInterval) {
		if g.box.Slack.Connected() {
			p.look(ctx)
		}
	}
}

func (p *people) look(ctx context.Context) {
	for _, m := range p.box.Slack.Messages() {
		if m.User == "" && time.Since(p.lastClick[m.TS]) > cardInterval {
			p.consider(ctx, m)
		}
	}
	if len(p.past) > 0 && p.random.Float64() < staleChance {
		stale := pick(p.random, p.past...)
		stale.User = pick(p.random, clickers...)
		p.click(ctx, stale)
	}
}

func (p *people) consider(ctx context.Context, m fakeslack.Message) {
	for _, button := range m.Buttons {
		if p.random.Float64() >= clickChances[button.ActionID] {
			continue
		}
		click := judge.Click{User: pick(p.random, clickers...), TS: m.TS, ActionID: button.ActionID, Value: button.Value}
		p.past, p.lastClick[m.TS] = append(p.past, click), time.Now()
		p.click(ctx, click)
		if p.random.Float64() < doubleChance {
			p.click(ctx, click)
		}
		return
	}
}

func (p *people) click(ctx context.Context, click judge.Click) {
	ctx, cancel := context.WithTimeout(ctx, lookInterval) // for a socket to turn up
	defer cancel()
	click.Sent = time.Now()
	err := p.box.Slack.Click(ctx, click.User, click.TS, click.ActionID, click.Value)
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, fakeslack.ErrUnknownMessage) {
		return // it was never sent
	}
	click.Acknowledged = err == nil
	p.witness.Clicked(click)
	p.ledger.clicked(click)
	if click.Acknowledged {
		p.sights.pass(clickAcked)
		p.count(func(t *Tally) { t.Clicks[click.ActionID]++ })
	}
	p.log.Printf("%s clicked %s %s on %s (error: %v)", click.User, click.ActionID, click.Value, click.TS, err)
}
