package leader

import (
	"context"
	"sync"
	"time"
)

// tenure is how long this replica can be sure that it leads. client-go is slower to say: it
// keeps trying to renew for most of a Lease even when it has seen another holder, or was frozen.
type tenure struct {
	mu    sync.Mutex
	term  string
	until time.Time
	// end and expiry are set during a term's work.
	end    context.CancelFunc
	expiry *time.Timer
}

// begin returns a context that ends with the tenure.
func (t *tenure) begin(ctx context.Context) (_ context.Context, term string, end func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	ctx, t.end = context.WithCancel(ctx)
	t.expiry = time.AfterFunc(time.Until(t.until), t.end)
	return ctx, t.term, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.expiry.Stop()
		t.end()
		t.end = nil
	}
}

func (t *tenure) renew(term string, until time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.end != nil && (term != t.term || time.Now().After(t.until)) {
		t.end() // the Lease was deleted, or another replica may have led in between
	}
	if t.term, t.until = term, until; t.end != nil {
		t.expiry.Reset(time.Until(until))
	}
}

func (t *tenure) lose() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.until = (time.Time{}); t.end != nil {
		t.end()
	}
}

// holds asks the wall clock too, because the monotonic one stands still in a paused machine.
func (t *tenure) holds() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	return now.Before(t.until) && now.Round(0).Before(t.until)
}
