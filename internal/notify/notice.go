package notify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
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
	// Over is set for its last edit.
	Over bool `json:"over,omitempty"`
}

// overSuffix ends the key that Slack has for a notice that is over, so that a leader with an old file can tell.
const overSuffix = "/over"

func newNotice(kind string, now time.Time) notice {
	return notice{Key: fmt.Sprintf("%s-%d", kind, now.UnixMilli()), Since: now}
}

func isNotice(page bot.PostedPage, kind string) bool { return strings.HasPrefix(page.Key, kind+"-") }

func isOver(page bot.PostedPage) bool { return strings.HasSuffix(page.Key, overSuffix) }

// noticeAt returns the notice that is a page in the channel.
func noticeAt(page bot.PostedPage) notice {
	t := notice{Key: strings.TrimSuffix(page.Key, overSuffix), At: page.Ref}
	if millis, err := strconv.ParseInt(t.Key[strings.LastIndexByte(t.Key, '-')+1:], 10, 64); err == nil {
		t.Since = time.UnixMilli(millis)
	}
	return t
}

func (t notice) is(page bot.PostedPage) bool {
	return page.Key == t.Key || page.Key == t.Key+overSuffix
}

func (t notice) keyInSlack() string {
	if t.Over {
		return t.Key + overSuffix
	}
	return t.Key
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
	err := b.heard(b.slack.UpdatePage(ctx, t.At, t.keyInSlack(), page))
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
	pages, err := b.slack.FindPages(ctx, "", t.Since)
	if i := slices.IndexFunc(pages, t.is); i >= 0 {
		t.At = pages[i].Ref
	}
	return b.unlessUnreadable(err)
}

func (b board) findOrPost(ctx context.Context, t *notice, page bot.Page) error {
	if err := b.find(ctx, t); err != nil || t.posted() {
		return err
	}
	at, err := b.slack.PostPage(ctx, "", t.keyInSlack(), page)
	if b.heard(err) == nil {
		t.At, t.Hash = at, hashOf(page)
	}
	return err
}
