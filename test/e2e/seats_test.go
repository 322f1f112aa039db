package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
)

const (
	// seats is how many tests may share a sandbox at once.
	seats = 4
	// sharable is how many of the sandboxes take sharers. The others are leased from the
	// start, so that tests which mostly wait for a bot to restart run beside busier ones.
	sharable = 2
)

// rig is one test's use of a sandbox.
type rig struct {
	*world
	t      *testing.T
	shared bool
}

// share makes the test parallel, and seats it in a sandbox beside others. It may have
// a sick node, and rules for that. It must leave the bot and the stand-ins as they are.
func share(t *testing.T) *rig {
	t.Helper()
	office.expectSharer()
	t.Parallel()
	return &rig{office.book(t, 1), t, true}
}

// lease makes the test parallel, and gives it a whole sandbox with the chart's rules and no open incident.
func lease(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	box := &rig{office.book(t, seats), t, false}
	await(t, "the last test's incidents to end", func() bool {
		nodes := len(box.State().Nodes)
		reply, err := box.Command(t.Context(), "viewer", "status")
		return err == nil && strings.Contains(reply.Shown, fmt.Sprintf("no open incidents · %d/%[1]d", nodes))
	})
	return box
}

// boxOffice hands out seats.
type boxOffice struct {
	worlds []*world
	// crowd is for the one test that uses up a channel's whole rate limit.
	crowd *world

	mu      sync.Mutex
	changed sync.Cond
	sharers int // those with no seat yet
}

var office = newBoxOffice()

func newBoxOffice() *boxOffice {
	o := &boxOffice{}
	o.changed.L = &o.mu
	return o
}

func (o *boxOffice) expectSharer() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.sharers++
}

// awaitLull makes the test parallel, and holds it back until every sharer has had its turn.
func (o *boxOffice) awaitLull(t *testing.T) {
	t.Parallel()
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.sharers > 0 {
		o.changed.Wait()
	}
}

// book waits for that many seats, and keeps them until the test ends.
func (o *boxOffice) book(t *testing.T, wanted int) *world {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.emptiest(wanted).taken+wanted > seats {
		o.changed.Wait()
	}
	w := o.emptiest(wanted)
	w.taken += wanted
	if wanted < seats {
		o.sharers--
		o.changed.Broadcast()
	}
	t.Cleanup(func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		w.taken -= wanted
		o.changed.Broadcast()
	})
	return w
}

// emptiest keeps the sharable sandboxes for sharers while any is waiting.
func (o *boxOffice) emptiest(wanted int) *world {
	open := o.worlds
	if wanted < seats {
		open = open[:sharable]
	} else if o.sharers > 0 {
		open = open[sharable:]
	}
	return slices.MinFunc(open, func(a, b *world) int { return a.taken - b.taken })
}
