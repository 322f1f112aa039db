package notify

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"regexp"
	"sync"
	"time"

	"github.com/noderepair/noderepair/bot"
)

// logAgainAfter is how long a failure goes unmentioned once it is in the log.
const logAgainAfter = 15 * time.Minute

// health follows how calls to Slack have been going.
type health struct {
	log *slog.Logger
	// reached is told whether each call got through.
	reached func(bool)

	mu     sync.Mutex
	logged map[string]time.Time
}

func newHealth(log *slog.Logger, reached func(bool)) *health {
	return &health{log: log, reached: reached, logged: map[string]time.Time{}}
}

// heard notes how a call to Slack went, and returns its error.
func (h *health) heard(err error) error {
	if _, busy := errors.AsType[*bot.BusyError](err); !busy && !errors.Is(err, context.Canceled) {
		h.reached(err == nil || errors.Is(err, bot.ErrChannel) || errors.Is(err, bot.ErrMessageGone))
	}
	return err
}

// hadNoEffect reports a post that Slack has certainly not taken.
func hadNoEffect(err error) bool {
	_, busy := errors.AsType[*bot.BusyError](err)
	_, refused := errors.AsType[*bot.SetupError](err)
	return busy || refused
}

// numbers are the ports and times by which repeats of one failure differ.
var numbers = regexp.MustCompile(`\d+`)

// isNews reports whether a failure is worth a line in the log.
func (h *health) isNews(err error) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.logged, func(_ string, at time.Time) bool { return time.Since(at) > logAgainAfter })
	failure := numbers.ReplaceAllString(err.Error(), "")
	if _, repeat := h.logged[failure]; repeat {
		return false
	}
	h.logged[failure] = time.Now()
	return true
}

func (h *health) failed(key string, err error) {
	if h.isNews(err) {
		h.log.Warn("could not bring Slack up to date; retrying", "key", key, "error", err)
	}
}

// Unreadable reports whether the error of a look at a channel's history is a lasting refusal
// to show it. A message that might be a repeat is then better than silence.
func Unreadable(err error) bool {
	_, refused := errors.AsType[*bot.SetupError](err)
	return refused && !errors.Is(err, bot.ErrChannel)
}

// unlessUnreadable is heard for a look at a channel's history. It drops an error that is Unreadable.
func (h *health) unlessUnreadable(err error) error {
	if !Unreadable(err) {
		return h.heard(err)
	}
	if h.isNews(err) {
		h.log.Warn("cannot read the channel, so a message may be repeated", "error", err)
	}
	return nil
}
