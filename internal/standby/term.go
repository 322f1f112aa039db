package standby

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// handOverTimeout leaves a pod's 30 seconds of grace room for the rest of the shutdown.
	handOverTimeout = 20 * time.Second
	// replicateTimeout leaves a click time for its ack.
	replicateTimeout = time.Second
	// glance is how often a wait that cannot be woken looks again.
	glance = 50 * time.Millisecond
)

// term is what a leader knows of its standbys.
type term struct {
	begun, over chan struct{}
	// hurrying counts those who wait for a copy. Meanwhile copies are not spaced out.
	hurrying atomic.Int32

	mu       sync.Mutex
	standbys map[string]standby
	// lastSeen is when a standby last asked, or the term began.
	lastSeen time.Time
}

// standby is known by its key.
type standby struct {
	node, have string
	// due is when it will have asked again, if it is alive.
	due time.Time
	// nextCopy spaces the copies out.
	nextCopy time.Time
	// sent is the last copy's revision. It holds what was on file at sentAsOf, and have what was at haveAsOf.
	sent               string
	sentAsOf, haveAsOf time.Time
	// failing is set if it did not take the last copy.
	failing bool
}

func newTerm() *term {
	return &term{begun: make(chan struct{}), over: make(chan struct{}), standbys: map[string]standby{}, lastSeen: time.Now()}
}

func (t *term) update(key string, change func(*standby)) standby {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.standbys[key]
	change(&s)
	t.standbys[key], t.lastSeen = s, time.Now()
	return s
}

// alive returns the standbys that keep asking, and that take what they are sent or, with failing, do not.
func (t *term) alive(failing bool) []standby {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.standbys, func(_ string, s standby) bool { return time.Since(s.due) > transferTimeout })
	return slices.DeleteFunc(slices.Collect(maps.Values(t.standbys)), func(s standby) bool { return s.failing != failing || time.Now().After(s.due) })
}

// Standbys returns the node of each replica that has a recent copy of this leader's file.
func (l *Link) Standbys() []string {
	t := l.currentTerm()
	if t == nil {
		return nil
	}
	var nodes []string
	for _, s := range t.alive(false) {
		if s.have != "" {
			nodes = append(nodes, s.node)
		}
	}
	return nodes
}

// Expected reports whether a standby may be about to show, as after an election or while its pod is replaced.
func (l *Link) Expected() bool {
	t := l.currentTerm()
	if t == nil || l.listener == nil {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return time.Since(t.lastSeen) < 4*l.Lease && len(t.standbys) > 0 || time.Since(t.lastSeen) < l.Lease
}

// Failing reports whether a standby keeps asking for copies that it cannot take.
func (l *Link) Failing() bool {
	t := l.currentTerm()
	return t != nil && len(t.alive(true)) > 0
}

// HandOver waits until every live standby has the file as it is now, and reports whether there is
// one that has. Call it within a term, once the work has stopped.
func (l *Link) HandOver(ctx context.Context) (taken bool) { return l.awaitCopies(ctx, handOverTimeout) }

// Replicate is the same in mid-work, and gives up sooner.
func (l *Link) Replicate(ctx context.Context) { l.awaitCopies(ctx, replicateTimeout) }

func (l *Link) awaitCopies(ctx context.Context, timeout time.Duration) (taken bool) {
	t, now := l.currentTerm(), time.Now()
	if t == nil {
		return false
	}
	t.hurrying.Add(1)
	defer t.hurrying.Add(-1)
	revision, _ := l.Store.Revision()
	_ = wait.PollUntilContextTimeout(ctx, glance, timeout, true, func(context.Context) (bool, error) {
		alive := t.alive(false)
		behind := slices.DeleteFunc(slices.Clone(alive), func(s standby) bool { return s.have == revision || s.haveAsOf.After(now) })
		taken = len(behind) < len(alive)
		return len(behind) == 0, nil
	})
	return taken
}
