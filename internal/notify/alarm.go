package notify

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/noderepair/noderepair/bot"
)

// Alarm shows notices in the default channel without the store, for when the
// store or the API server is the trouble. It is safe for concurrent use.
type Alarm struct {
	Slack *bot.Bot
	// Log defaults to slog.Default.
	Log *slog.Logger

	mu    sync.Mutex
	board board
	shown map[string]*notice
}

// Show posts the page once for its key, which should be plain ASCII, and edits it when it differs. It makes
// no call if nothing has changed. After a restart or an unclear post it looks for the key among the channel's
// latest 200 messages, and beyond them back to since. It does not retry: after an error, call it again.
func (a *Alarm) Show(ctx context.Context, key string, since time.Time, page bot.Page) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.shown == nil {
		a.board = board{a.Slack, newHealth(cmp.Or(a.Log, slog.Default()), func(bool) {})}
		a.shown = map[string]*notice{}
	}
	if a.shown[key] == nil {
		a.shown[key] = &notice{Key: key, Since: since}
	}
	return a.board.show(ctx, a.shown[key], page)
}
