package bot

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// moment is the longest that a NoWait call waits.
const moment = 250 * time.Millisecond

// allowance is a rate limit. Of the burst, only urgent calls may spend the reserve.
type allowance struct {
	perMinute, burst, reserve int
}

// budget hands out the calls of one allowance: urgent ones first, and otherwise in order of arrival.
type budget struct {
	method  string
	reserve int

	mu     sync.Mutex
	tokens *rate.Limiter
	queue  []*ticket
	// closedUntil is the end of the wait that Slack asked for.
	closedUntil time.Time
}

type ticket struct{ urgent bool }

func newBudget(method string, a allowance) *budget {
	return &budget{method: method, reserve: a.reserve, tokens: rate.NewLimiter(rate.Limit(a.perMinute)/60, a.burst)}
}

// spend waits for a call's turn, unless that is longer than the caller can or will wait.
func (b *budget) spend(ctx context.Context) error {
	t := b.join(priorityOf(ctx) == urgent)
	defer b.leave(t)
	for ctx.Err() == nil {
		wait := b.redeem(t)
		if wait == 0 {
			return nil
		}
		deadline, limited := ctx.Deadline()
		if limited && wait >= time.Until(deadline) || priorityOf(ctx) == impatient && wait > moment {
			return &BusyError{Method: b.method, Wait: wait}
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
	return ctx.Err()
}

func (b *budget) join(urgent bool) *ticket {
	b.mu.Lock()
	defer b.mu.Unlock()
	t, place := &ticket{urgent}, len(b.queue)
	for urgent && place > 0 && !b.queue[place-1].urgent {
		place--
	}
	b.queue = slices.Insert(b.queue, place, t)
	return t
}

func (b *budget) leave(t *ticket) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.queue = slices.DeleteFunc(b.queue, func(queued *ticket) bool { return queued == t })
}

// redeem takes a token if that leaves one for everybody ahead. Otherwise it says how long until it would.
func (b *budget) redeem(t *ticket) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	now, place := time.Now(), slices.Index(b.queue, t)
	needed := place + 1
	if !t.urgent {
		needed += b.reserve
	}
	refill := (float64(needed) - b.tokens.TokensAt(now)) / float64(b.tokens.Limit())
	if wait := max(time.Duration(refill*float64(time.Second)), b.closedUntil.Sub(now)); wait > 0 {
		return wait
	}
	b.tokens.ReserveN(now, 1)
	b.queue = slices.Delete(b.queue, place, place+1)
	return 0
}

// backOff obeys a Retry-After. It also gives up the rest of the burst, which was more than Slack allows.
func (b *budget) backOff(wait time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := time.Now()
	if until := now.Add(wait); until.After(b.closedUntil) {
		b.closedUntil = until
	}
	b.tokens.ReserveN(now, max(int(b.tokens.TokensAt(now))-b.reserve, 0))
}
