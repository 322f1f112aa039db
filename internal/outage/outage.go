// Package outage keeps a record of the times at which the bot could not reach something that it needs.
package outage

import (
	"log/slog"
	"sync"
	"time"

	"github.com/noderepair/noderepair/internal/store"
)

const (
	// worthTelling keeps a retry out of the digest.
	worthTelling = time.Minute
	// silence ends an outage at its last failure, since a service that nobody calls may long be back.
	silence = 10 * time.Minute
)

// Meter follows one service. It is safe for concurrent use.
type Meter struct {
	// What names the service, as in store.Outage.
	What  string
	Store *store.Store
	Now   func() time.Time
	Log   *slog.Logger

	mu                        sync.Mutex
	firstFailure, lastFailure time.Time
}

// Report notes whether a call got through, and files an outage that has thereby ended.
func (m *Meter) Report(reached bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := m.Now()
	m.expire(now)
	if reached {
		m.end(now)
		return
	}
	if m.lastFailure = now; m.firstFailure.IsZero() {
		m.firstFailure = now
	}
}

// Flush files an outage that has ended in silence.
func (m *Meter) Flush() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.expire(m.Now())
}

func (m *Meter) expire(now time.Time) {
	if now.Sub(m.lastFailure) > silence {
		m.end(m.lastFailure)
	}
}

func (m *Meter) end(at time.Time) {
	outage := store.Outage{What: m.What, From: m.firstFailure, To: at}
	m.firstFailure = time.Time{}
	if outage.From.IsZero() || outage.To.Sub(outage.From) < worthTelling {
		return
	}
	if err := m.Store.AddOutage(outage); err != nil {
		m.Log.Warn("could not record an outage", "of", m.What, "error", err)
	}
}

// Since reports whether the service is out, and since when.
func (m *Meter) Since() (since time.Time, out bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.firstFailure, !m.firstFailure.IsZero()
}
