package notify

import (
	"context"
	"errors"
	"maps"
	"regexp"
	"sync"
	"time"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/store"
)

const (
	// shortestOutage is the least that a digest reports.
	shortestOutage = time.Minute
	// logAgainAfter is how long a failure goes unmentioned once it is in the log.
	logAgainAfter = 15 * time.Minute
)

// health is how calls to Slack have been going.
type health struct {
	mu        sync.Mutex
	downSince time.Time
	logged    map[string]time.Time
}

// heard notes how a call to Slack went, and returns its error.
func (n *Notifier) heard(err error) error {
	if _, busy := errors.AsType[*bot.BusyError](err); busy || errors.Is(err, context.Canceled) {
		return err
	}
	now := n.Now()
	since := n.health.observe(err == nil || errors.Is(err, bot.ErrChannel) || errors.Is(err, bot.ErrMessageGone), now)
	if !since.IsZero() && now.Sub(since) > shortestOutage {
		n.Log.Info("Slack is back", "since", since)
		if err := n.Store.AddOutage(store.Outage{What: "slack", From: since, To: now}); err != nil {
			n.Log.Warn("could not record a Slack outage", "error", err)
		}
	}
	return err
}

// observe returns the start of the outage that a working call has ended, or zero.
func (h *health) observe(working bool, now time.Time) (since time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if working {
		since, h.downSince = h.downSince, time.Time{}
	} else if h.downSince.IsZero() {
		h.downSince = now
	}
	return since
}

// numbers are the ports and times by which repeats of one failure differ.
var numbers = regexp.MustCompile(`\d+`)

// isNews reports whether a failure is worth a line in the log.
func (h *health) isNews(err error, now time.Time) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.logged, func(_ string, at time.Time) bool { return now.Sub(at) > logAgainAfter })
	failure := numbers.ReplaceAllString(err.Error(), "")
	if _, repeat := h.logged[failure]; repeat {
		return false
	}
	h.logged[failure] = now
	return true
}

func (n *Notifier) failed(key string, err error) {
	if n.health.isNews(err, n.Now()) {
		n.Log.Warn("could not bring Slack up to date; retrying", "key", key, "error", err)
	}
}

// unlessUnreadable takes the error of a look at a channel's history, and drops a refusal
// to show it. A message that might be a repeat is then better than silence.
func (n *Notifier) unlessUnreadable(err error) error {
	switch _, refused := errors.AsType[*bot.SetupError](err); {
	case !refused || errors.Is(err, bot.ErrChannel):
		return n.heard(err)
	case n.health.isNews(err, n.Now()):
		n.Log.Warn("cannot read the channel, so a message may be repeated", "error", err)
	}
	return nil
}
