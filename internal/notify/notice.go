package notify

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/noderepair/noderepair/bot"
)

// notice is a page in the default channel that is posted once and then kept current.
// It is stored before it is first shown, so that after a crash it is found by its key.
type notice struct {
	Key   string    `json:"key"`
	Since time.Time `json:"since"`
	At    bot.Ref   `json:"at,omitzero"`
	Link  string    `json:"link,omitempty"`
	// Hash is of the page as last sent.
	Hash string `json:"hash,omitempty"`
}

func newNotice(kind string, now time.Time) notice {
	return notice{Key: fmt.Sprintf("%s-%d", kind, now.UnixMilli()), Since: now}
}

func (t notice) posted() bool { return t.At.TS != "" }

// board is the default channel, as a place for notices.
type board struct {
	slack *bot.Bot
	*health
}

// show brings the notice up to date with the page. The caller stores it, even after an error.
func (b board) show(ctx context.Context, t *notice, page bot.Page) error {
	hash := hashOf(page)
	if !t.posted() {
		if err := b.findOrPost(bot.Urgent(ctx), t, page); err != nil {
			return err
		}
		t.Link, _ = b.slack.Link(ctx, t.At) // nothing depends on a link
	}
	if t.Hash == hash {
		return nil
	}
	err := b.heard(b.slack.UpdatePage(ctx, t.At, t.Key, page))
	if err == nil {
		t.Hash = hash
	} else if errors.Is(err, bot.ErrMessageGone) {
		*t = notice{Key: t.Key, Since: t.Since}
	}
	return err
}

// find looks for a notice whose post was never confirmed.
func (b board) find(ctx context.Context, t *notice) error {
	if t.posted() {
		return nil
	}
	at, found, err := b.slack.FindPage(ctx, "", t.Key, t.Since)
	if found {
		t.At = at
	}
	return b.unlessUnreadable(err)
}

func (b board) findOrPost(ctx context.Context, t *notice, page bot.Page) error {
	if err := b.find(ctx, t); err != nil || t.posted() {
		return err
	}
	at, err := b.slack.PostPage(ctx, "", t.Key, page)
	if b.heard(err) == nil {
		t.At, t.Hash = at, hashOf(page)
	}
	return err
}
