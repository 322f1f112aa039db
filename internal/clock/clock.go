// Package clock is the time that the bot decides by.
//
// The bot may run on the very node whose clock is wrong. So its time runs steadily,
// whatever the node's does, and is set only to agree with the API server, whose
// time is on every NodeJob and is the same for all replicas.
package clock

import (
	"net/http"
	"sync"
	"time"
)

const (
	// tolerance allows for a Date header's whole seconds, and for the time that it took to arrive.
	tolerance = 5 * time.Second
	// slowestReply is the longest round trip whose Date is believed.
	slowestReply = 2 * time.Second
	// jump is the least change that the bot's waits and approvals do not survive.
	jump = 10 * time.Second
)

// Clock is safe for concurrent use.
type Clock struct {
	local func() time.Time

	mu sync.Mutex
	// shown was the time at setAt, of which only the monotonic reading is used.
	shown, setAt time.Time
	jumped       chan struct{}
}

// New returns a clock that starts from the machine's.
func New() *Clock {
	return &Clock{local: wall, shown: wall(), setAt: time.Now(), jumped: make(chan struct{})}
}

// Now returns the time.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now()
}

func (c *Clock) now() time.Time { return c.shown.Add(time.Since(c.setAt)) }

// Earliest is a time that has come by both clocks, for deleting what is old.
func (c *Clock) Earliest() time.Time {
	now := c.Now()
	return now.Add(min(c.Skew(), 0))
}

// Skew is how far the machine's clock is ahead.
func (c *Clock) Skew() time.Duration { return c.local().Sub(c.Now()) }

// Jumped returns a channel that is closed when Now next jumps.
func (c *Clock) Jumped() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.jumped
}

// agree prefers the machine's clock, which is the finer, for as long as it is near the API server's.
func (c *Clock) agree(server time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now, next := c.now(), server
	if local := c.local(); local.Sub(server).Abs() < tolerance {
		next = local
	} else if now.Sub(server).Abs() < tolerance {
		return
	}
	change := next.Sub(now).Abs()
	if change < time.Second {
		return
	}
	c.shown, c.setAt = next, time.Now()
	if change > jump {
		close(c.jumped)
		c.jumped = make(chan struct{})
	}
}

// Follow returns a transport that sets the clock by the API server's replies.
func (c *Clock) Follow(next http.RoundTripper) http.RoundTripper { return follower{c, next} }

type follower struct {
	clock *Clock
	next  http.RoundTripper
}

func (f follower) RoundTrip(request *http.Request) (*http.Response, error) {
	sent := time.Now()
	response, err := f.next.RoundTrip(request)
	// An error may come from a proxy, with a clock of its own.
	if err != nil || response.StatusCode >= http.StatusInternalServerError || time.Since(sent) > slowestReply {
		return response, err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		f.clock.agree(date)
	}
	return response, nil
}
