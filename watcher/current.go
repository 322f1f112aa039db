package watcher

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// renewalTime is how soon a watch must follow one that ended without an error.
	renewalTime = 2 * time.Second
	// catchUpTime is how long a watch must last to end a gap. It has yet to deliver what
	// was missed, and both a dropped connection and a stale version look like success at first.
	catchUpTime = time.Second
	// relistTime is the grace of the events, the rules and the pause, of which a relist brings back all that
	// matters. The server sends no bookmarks for events, so in a quiet cluster their watch expires at each renewal.
	relistTime = 10 * time.Second
)

// CurrentSince reports whether all the caches are being kept current by open watches, and since
// when without a gap. A watch that times out and is renewed at once is no gap. A failed request,
// a watch that ends with an error and a relist are gaps: at once for nodes and NodeJobs, and
// for the others unless they are mended within 10 seconds.
func (w *Watcher) CurrentSince() (since time.Time, current bool) { return w.currency.read() }

// currency tracks whether all its feeds are current. An informer does not tell: it retries in silence.
type currency struct {
	mu    sync.Mutex
	feeds []*feed
	// since is the last time that all became current.
	since time.Time
	// regained is set while the caches are in use, from when they are filled until they are stopped.
	regained func()
}

// feed is the flow of changes into one cache. Its fields are guarded by the currency's lock.
type feed struct {
	currency *currency
	// grace is how long the feed may be broken before that is a gap.
	grace   time.Duration
	current bool
	// lapsesAt is when a feed that is closed or broken stops being current.
	lapsesAt time.Time
	// reports counts what was heard of the feed, so that a timer can tell that it is out of date.
	reports int
}

func (c *currency) newFeed(grace time.Duration) *feed {
	f := &feed{currency: c, grace: grace}
	c.feeds = append(c.feeds, f)
	return f
}

// start notes that the caches are filled, and are kept until ctx ends.
func (c *currency) start(ctx context.Context, regained func()) {
	c.update(func() { c.regained = regained })
	context.AfterFunc(ctx, func() { c.update(func() { c.regained = nil }) })
}

func (c *currency) read() (time.Time, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.isCurrent() {
		return time.Time{}, false
	}
	return c.since, true
}

func (c *currency) isCurrent() bool {
	return c.regained != nil && !slices.ContainsFunc(c.feeds, func(f *feed) bool { return !f.current })
}

// update makes the change under the lock, and tells the handler outside it.
func (c *currency) update(change func()) {
	c.mu.Lock()
	was := c.isCurrent()
	change()
	if !was && c.isCurrent() {
		c.since = time.Now()
		defer c.regained()
	}
	c.mu.Unlock()
}

// report records news of the feed, which cancels whatever was scheduled.
func (f *feed) report(change func()) {
	f.currency.update(func() {
		f.reports++
		change()
	})
}

func (f *feed) schedule(after time.Duration, change func()) {
	reports := f.reports
	time.AfterFunc(after, func() {
		f.currency.update(func() {
			if f.reports == reports {
				change()
			}
		})
	})
}

// lapse gives the feed so long to be mended. More bad news does not add to that.
func (f *feed) lapse(after time.Duration) {
	f.report(func() {
		if at := time.Now().Add(after); f.lapsesAt.IsZero() || at.Before(f.lapsesAt) {
			f.lapsesAt = at
		}
		left := time.Until(f.lapsesAt)
		f.current = f.current && left > 0
		f.schedule(left, func() { f.current = false })
	})
}

func (f *feed) broke() { f.lapse(f.grace) }

func (f *feed) closed() { f.lapse(max(f.grace, renewalTime)) }

func (f *feed) opened() {
	f.report(func() {
		// The first time there is nothing to catch up with, since Start waits for the caches.
		f.current = f.current || f.currency.since.IsZero()
		f.schedule(catchUpTime, func() { f.current, f.lapsesAt = true, time.Time{} })
	})
}
