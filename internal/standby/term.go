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
	// glance is how often a wait that cannot be woken looks again.
	glance = 50 * time.Millisecond
)

// term is what a leader knows of its standbys.
type term struct {
	begun, over chan struct{}
	// parting is set during a handover, when copies are not spaced out.
	parting atomic.Bool

	mu       sync.Mutex
	standbys map[string]standby
}

// standby is known by its key.
type standby struct {
	node, have string
	// due is when it will have asked again, if it is alive.
	due time.Time
	// nextCopy spaces the copies out.
	nextCopy time.Time
	// failing is set if it did not take the last copy that it was sent.
	sent    string
	failing bool
}

func newTerm() *term {
	return &term{begun: make(chan struct{}), over: make(chan struct{}), standbys: map[string]standby{}}
}

func (t *term) update(key string, change func(*standby)) standby {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.standbys[key]
	change(&s)
	t.standbys[key] = s
	return s
}

// alive returns the standbys that keep asking, and that take what they are sent.
func (t *term) alive() []standby {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.standbys, func(_ string, s standby) bool { return time.Since(s.due) > transferTimeout })
	return slices.DeleteFunc(slices.Collect(maps.Values(t.standbys)), func(s standby) bool { return s.failing || time.Now().After(s.due) })
}

// Standbys returns the node of each replica that has a recent copy of this leader's file.
func (l *Link) Standbys() []string {
	t := l.currentTerm()
	if t == nil {
		return nil
	}
	var nodes []string
	for _, s := range t.alive() {
		if s.have != "" {
			nodes = append(nodes, s.node)
		}
	}
	return nodes
}

// HandOver waits until every live standby has the file as it is now, and reports whether there is
// one that has. Call it within a term, once the work has stopped.
func (l *Link) HandOver(ctx context.Context) (taken bool) {
	t := l.currentTerm()
	t.parting.Store(true)
	defer t.parting.Store(false)
	_ = wait.PollUntilContextTimeout(ctx, glance, handOverTimeout, true, func(context.Context) (bool, error) {
		revision, _ := l.Store.Revision()
		alive := t.alive()
		behind := slices.DeleteFunc(slices.Clone(alive), func(s standby) bool { return s.have == revision })
		taken = len(behind) < len(alive)
		return len(behind) == 0, nil
	})
	return taken
}
