package main

import (
	"context"
	"errors"
	"sync"

	"github.com/noderepair/noderepair/internal/engine"
	"github.com/noderepair/noderepair/internal/store"
)

// The reasons for which a leader's work is interrupted.
type (
	handOver    struct{ why string }
	restoration struct {
		copy *store.Copy
		done chan<- error
	}
)

func (h handOver) Error() string  { return "handing over, because " + h.why }
func (restoration) Error() string { return "restoring the state file" }

// office is how the rest of the process reaches the leader's work.
type office struct {
	mu sync.Mutex
	// shift and stop are nil unless the replica is at work, and loop until its caches are filled.
	shift context.Context //nolint:containedctx // it says which interruption came first
	stop  context.CancelCauseFunc
	loop  *engine.Engine
}

// enter returns the context of a shift, which interrupt ends until leave is called.
func (o *office) enter(leading context.Context) (_ context.Context, leave func(cause error)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.shift, o.stop = context.WithCancelCause(leading)
	return o.shift, func(cause error) {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.stop(cause)
		o.shift, o.stop = nil, nil
	}
}

// interrupt reports whether it is this cause that ends the shift.
func (o *office) interrupt(cause error) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.stop == nil {
		return false
	}
	o.stop(cause)
	return errors.Is(context.Cause(o.shift), cause)
}

func (o *office) seat(loop *engine.Engine) (unseat func()) {
	set := func(loop *engine.Engine) {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.loop = loop
	}
	set(loop)
	return func() { set(nil) }
}

// sees reports whether the replica is at work, with a current watch of the cluster.
func (o *office) sees() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.loop == nil {
		return false
	}
	_, blind := o.loop.Blind()
	return !blind
}

// restore swaps the leader's state file while no pass is running. The standbys then copy it.
func (a *app) restore(_ context.Context, received *store.Copy) error {
	done := make(chan error, 1)
	if !a.office.interrupt(restoration{received, done}) {
		return errors.New("this replica does not lead, so its file is only a copy of the leader's. " +
			"Restore in the pod that `kubectl -n " + a.namespace + " get lease noderepair` names")
	}
	return <-done
}
