package watcher

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	// renewalTime is how soon a watch must follow one that ended without an error.
	renewalTime = 2 * time.Second
	// catchUpTime is how long a watch must last to end a gap. It has yet to deliver what
	// was missed, and both a dropped connection and a stale version look like success at first.
	catchUpTime = time.Second
)

// CurrentSince reports whether the node and NodeJob caches are being kept current by open
// watches, and since when without a gap. A failed request, a watch that ends with an error
// and a relist are gaps. A watch that times out and is renewed at once is none.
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
	current  bool
	// reports counts what was heard of the feed, so that a timer can tell that it is out of date.
	reports int
}

func (c *currency) newFeed() *feed {
	f := &feed{currency: c}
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

func (f *feed) schedule(current bool, after time.Duration) {
	reports := f.reports
	time.AfterFunc(after, func() {
		f.currency.update(func() {
			if f.reports == reports {
				f.current = current
			}
		})
	})
}

func (f *feed) broke() { f.report(func() { f.current = false }) }

func (f *feed) closed() { f.report(func() { f.schedule(false, renewalTime) }) }

func (f *feed) opened() {
	f.report(func() {
		// The first time there is nothing to catch up with, since Start waits for the caches.
		f.current = f.current || f.currency.since.IsZero()
		f.schedule(true, catchUpTime)
	})
}

// tracked is a source that reports to a feed what a reflector does with it.
type tracked[List runtime.Object] struct {
	from source[List]
	feed *feed
}

func track[List runtime.Object](from source[List], c *currency) source[List] {
	return tracked[List]{from, c.newFeed()}
}

// List is called only when the reflector cannot go on from what it has.
func (t tracked[List]) List(ctx context.Context, options metav1.ListOptions) (List, error) {
	t.feed.broke()
	return t.from.List(ctx, options)
}

func (t tracked[List]) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	// A watch that begins with every object is a relist too.
	relists := options.SendInitialEvents != nil && *options.SendInitialEvents
	if relists {
		t.feed.broke()
	}
	upstream, err := t.from.Watch(ctx, options)
	if err != nil {
		t.feed.broke()
		return nil, err
	}
	if !relists {
		t.feed.opened()
	}
	events := make(chan watch.Event)
	proxy := watch.NewProxyWatcher(events)
	go t.feed.relay(upstream, events, proxy.StopChan())
	return proxy, nil
}

// relay reports each event before it passes it on, so that the report comes before the reflector's next request.
func (f *feed) relay(upstream watch.Interface, events chan<- watch.Event, stopped <-chan struct{}) {
	defer close(events)
	defer upstream.Stop()
	for {
		var event watch.Event
		var open bool
		select {
		case event, open = <-upstream.ResultChan():
		case <-stopped:
			return
		}
		switch {
		case !open:
			f.closed()
			return
		case event.Type == watch.Error:
			f.broke()
		case endsRelist(event):
			f.opened()
		}
		select {
		case events <- event:
		case <-stopped:
			return
		}
		if event.Type == watch.Error {
			return
		}
	}
}

func endsRelist(event watch.Event) bool {
	if event.Type != watch.Bookmark {
		return false
	}
	object, err := meta.Accessor(event.Object)
	return err == nil && object.GetAnnotations()[metav1.InitialEventsAnnotationKey] == "true"
}
