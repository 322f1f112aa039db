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

// show brings the notice up to date with the page. The caller stores it, even after an error.
func (n *Notifier) show(ctx context.Context, t *notice, page bot.Page) error {
	hash := hashOf(page)
	if !t.posted() {
		if err := n.findOrPost(bot.Urgent(ctx), t, page); err != nil {
			return err
		}
		t.Link, _ = n.Slack.Link(ctx, t.At) // nothing depends on a link
	}
	if t.Hash == hash {
		return nil
	}
	err := n.heard(n.Slack.UpdatePage(ctx, t.At, t.Key, page))
	if err == nil {
		t.Hash = hash
	} else if errors.Is(err, bot.ErrMessageGone) {
		*t = notice{Key: t.Key, Since: t.Since}
	}
	return err
}

// find looks for a notice whose post was never confirmed.
func (n *Notifier) find(ctx context.Context, t *notice) error {
	if t.posted() {
		return nil
	}
	at, found, err := n.Slack.FindPage(ctx, "", t.Key, t.Since)
	if found {
		t.At = at
	}
	return n.unlessUnreadable(err)
}

func (n *Notifier) findOrPost(ctx context.Context, t *notice, page bot.Page) error {
	if err := n.find(ctx, t); err != nil || t.posted() {
		return err
	}
	at, err := n.Slack.PostPage(ctx, "", t.Key, page)
	if n.heard(err) == nil {
		t.At, t.Hash = at, hashOf(page)
	}
	return err
}
