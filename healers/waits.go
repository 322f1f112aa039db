package healers

import (
	"maps"
	"sync"
	"time"

	utilwait "k8s.io/apimachinery/pkg/util/wait"

	"github.com/noderepair/noderepair/healers/internal/oos"
)

const (
	maxBackOffFactor = 8
	backOffJitter    = 0.2
	// abandonedAfter is when the wait of a job that nobody advances, such as a deleted one, is dropped.
	abandonedAfter = 24 * time.Hour
)

// waits remembers, by step key, the trouble that steps have had with OOS. It only
// paces the Runner: after a restart a back-off is shorter and a search is longer.
type waits struct {
	now  func() time.Time
	base time.Duration

	mu    sync.Mutex
	byKey map[string]*wait
}

type wait struct {
	began   time.Time
	failure *oos.Error
	delay   time.Duration
	// The back-off runs from failedAt to notBefore.
	failedAt, notBefore time.Time
	// missingSince is the start of an unbroken run of look-ups that worked and found nothing.
	missingSince time.Time
	// markedAt tells the mark that this run is about from one that was taken back.
	markedAt time.Time
}

// backOff holds a step back for longer with each failure, but not past its deadline.
func (w *waits) backOff(key string, failure *oos.Error, deadline time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	entry := w.entry(key)
	entry.failure, entry.missingSince = failure, time.Time{}
	entry.delay = min(max(2*entry.delay, w.base), maxBackOffFactor*w.base)
	now := w.now()
	entry.failedAt = now
	entry.notBefore = now.Add(min(utilwait.Jitter(max(entry.delay, failure.RetryAfter), backOffJitter), deadline.Sub(now)))
}

// missing notes a look-up that found nothing, and returns for how long they all have.
func (w *waits) missing(key string, markedAt time.Time) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	entry, now := w.entry(key), w.now()
	if entry.missingSince.IsZero() || now.Before(entry.missingSince) || !markedAt.Equal(entry.markedAt) {
		entry.missingSince, entry.markedAt = now, markedAt
	}
	return now.Sub(entry.missingSince)
}

// remaining returns what is left of a step's back-off. A clock that is set back ends it, rather than drawing it out.
func (w *waits) remaining(key string) time.Duration {
	entry, now := w.peek(key), w.now()
	if now.Before(entry.failedAt) {
		return 0
	}
	return max(entry.notBefore.Sub(now), 0)
}

func (w *waits) lastFailure(key string) *oos.Error { return w.peek(key).failure }

func (w *waits) forget(key string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.byKey, key)
}

func (w *waits) peek(key string) wait {
	w.mu.Lock()
	defer w.mu.Unlock()
	if entry := w.byKey[key]; entry != nil {
		return *entry
	}
	return wait{}
}

// entry needs the lock held.
func (w *waits) entry(key string) *wait {
	if w.byKey[key] == nil {
		now := w.now()
		maps.DeleteFunc(w.byKey, func(_ string, old *wait) bool { return now.Sub(old.began) > abandonedAfter })
		w.byKey[key] = &wait{began: now}
	}
	return w.byKey[key]
}
