package bot

import (
	"context"
	"fmt"
	"time"
)

type priority int

const (
	patient priority = iota
	impatient
	urgent
)

type priorityKey struct{}

// Urgent marks the calls made with the returned context, such as for an ask. They go before all
// others that wait for a rate limit, and a little of each limit is kept for them.
func Urgent(ctx context.Context) context.Context {
	return context.WithValue(ctx, priorityKey{}, urgent)
}

// NoWait has a call that would wait more than a moment for a rate limit fail with a *BusyError.
// It has no effect on an Urgent call, in whichever order the two are applied.
func NoWait(ctx context.Context) context.Context {
	return context.WithValue(ctx, priorityKey{}, max(priorityOf(ctx), impatient))
}

func priorityOf(ctx context.Context) priority {
	p, _ := ctx.Value(priorityKey{}).(priority)
	return p
}

// BusyError means that a rate limit held a call back, so that it certainly had no effect. Any
// call can get one: if Slack itself says to wait, or if the wait would outlast the context.
type BusyError struct {
	Method string
	// Wait is how long until the call is worth making again.
	Wait time.Duration
}

func (e *BusyError) Error() string {
	return fmt.Sprintf("Slack's rate limit holds %s back for %s", e.Method, e.Wait.Round(100*time.Millisecond))
}
