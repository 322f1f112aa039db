package bot

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
)

const (
	lookupTimeout = 5 * time.Second
	// rememberFailure spares callers a wait of their own in an outage. A longer Retry-After is kept by the method's budget.
	rememberFailure = 5 * time.Second
)

// cache holds Slack's answers by id, with one request at a time for each. The zero value is ready.
type cache[T any] struct {
	flights singleflight.Group
	entries sync.Map // id → entry[T], written only within that id's flight
}

type entry[T any] struct {
	value T
	// sent is when value was asked for, and zero if there is none. It may have changed at any time since.
	sent time.Time
	// err is the latest request's failure.
	err    error
	failed time.Time
}

// get returns an answer that was asked for within maxAge, or after this call began.
func (c *cache[T]) get(ctx context.Context, id string, maxAge time.Duration, ask func(context.Context, string) (T, error)) (T, error) {
	var none T
	began := time.Now()
	// A flight that was already under way can be too old, and then a second one is needed.
	for {
		switch e := c.load(id); {
		case !e.sent.Before(began) || !e.sent.IsZero() && time.Since(e.sent) <= maxAge:
			return e.value, nil
		case e.err != nil && time.Since(e.failed) < rememberFailure:
			return none, e.err
		}
		select {
		case <-c.flights.DoChan(id, func() (any, error) { c.refresh(ctx, id, ask); return nil, nil }):
		case <-ctx.Done():
			return none, fmt.Errorf("no answer came from Slack in time (%w). Try again", ctx.Err())
		}
	}
}

func (c *cache[T]) load(id string) entry[T] {
	stored, _ := c.entries.Load(id)
	e, _ := stored.(entry[T])
	return e
}

// refresh outlives the caller that started it, since others wait for the same answer, perhaps to vote.
func (c *cache[T]) refresh(ctx context.Context, id string, ask func(context.Context, string) (T, error)) {
	ctx, cancel := context.WithTimeout(Urgent(context.WithoutCancel(ctx)), lookupTimeout)
	defer cancel()
	sent := time.Now()
	value, err := ask(ctx, id)
	if err == nil {
		c.entries.Store(id, entry[T]{value: value, sent: sent})
		return
	}
	// An outage leaves the last answer good for as long as it was. A refusal contradicts it.
	e := c.load(id)
	if _, refused := errors.AsType[*SetupError](err); refused {
		e = entry[T]{}
	}
	e.err, e.failed = err, time.Now()
	c.entries.Store(id, e)
}
