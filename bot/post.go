package bot

import (
	"cmp"
	"context"
	"strconv"

	"github.com/slack-go/slack"
)

// Slack has no idempotency key, so each message carries metadata by which it is found after an unclear result.
const (
	cardEvent  = "noderepair_card"
	replyEvent = "noderepair_reply"
	pageEvent  = "noderepair_page"
)

// Ref identifies a posted message.
type Ref struct {
	Channel, TS string
}

func (tag CardTag) metadata() slack.MsgOption {
	return slack.MsgOptionMetadata(slack.SlackMetadata{
		EventType:    cardEvent,
		EventPayload: map[string]any{"incident": tag.Incident, "node": tag.Node, "node_uid": tag.NodeUID, "open": strconv.FormatBool(tag.Open)},
	})
}

func keyed(event, key string) slack.MsgOption {
	return slack.MsgOptionMetadata(slack.SlackMetadata{EventType: event, EventPayload: map[string]any{"key": key}})
}

func (b *Bot) channelOr(channel string) string { return cmp.Or(channel, b.config.Channel) }

func (b *Bot) drawCard(card Card) drawing {
	return func(f frame) message { return card.render(b.config.Cluster, f) }
}

// PostCard posts a new card. After an error the card may be there all the same: see FindCards.
func (b *Bot) PostCard(ctx context.Context, card Card) (Ref, error) {
	at, _, err := b.post(ctx, b.channelOr(card.Channel), b.drawCard(card), card.metadata())
	return at, err
}

// UpdateCard redraws a card.
func (b *Bot) UpdateCard(ctx context.Context, at Ref, card Card) error {
	return b.update(ctx, at, b.drawCard(card), card.metadata())
}

// PostReply adds to a card's thread. After an error the reply may be there all the same: see ReplyKeys.
func (b *Bot) PostReply(ctx context.Context, card Ref, reply Reply) error {
	_, _, err := b.post(ctx, card.Channel, reply.render(b.config.Cluster).draw, slack.MsgOptionTS(card.TS), keyed(replyEvent, reply.Key))
	return err
}

// PostPage posts a page, in the default channel if none is given. If it has to be cut, the whole goes into its
// thread as a file. The key travels with it, because after an error it may be there all the same: see FindPage.
func (b *Bot) PostPage(ctx context.Context, channel, key string, page Page) (Ref, error) {
	return b.postPage(ctx, Ref{Channel: b.channelOr(channel)}, page, keyed(pageEvent, key))
}

// UpdatePage redraws a page. It adds no file.
func (b *Bot) UpdatePage(ctx context.Context, at Ref, key string, page Page) error {
	return b.update(ctx, at, b.sheet(page, "").draw, keyed(pageEvent, key))
}

// postPage posts in a thread, or without a TS in the channel. A page that is there has not failed, even if its file has.
func (b *Bot) postPage(ctx context.Context, thread Ref, page Page, options ...slack.MsgOption) (Ref, error) {
	if thread.TS != "" {
		options = append(options, slack.MsgOptionTS(thread.TS))
	}
	at, cut, err := b.post(ctx, thread.Channel, b.sheet(page, "All of it is in the thread, as a file.").draw, options...)
	if err != nil || !cut {
		return at, err
	}
	if err := b.uploadPage(ctx, Ref{at.Channel, cmp.Or(thread.TS, at.TS)}, page); err != nil {
		b.config.Log.Warn("could not add the rest of a long message as a file", "error", err)
		if err := b.update(ctx, at, b.sheet(page, noFile).draw); err != nil {
			b.config.Log.Warn("could not say that a file is missing", "error", err)
		}
	}
	return at, nil
}

func (b *Bot) post(ctx context.Context, channel string, draw drawing, options ...slack.MsgOption) (at Ref, cut bool, err error) {
	posted, err := b.deliver(draw, func(m message) (err error) {
		at.Channel, at.TS, err = b.api.PostMessageContext(ctx, channel, m.options(options...)...)
		return confirmed(at.TS, err)
	})
	return at, posted.cut, b.explainIn(channel, err)
}

func (b *Bot) update(ctx context.Context, at Ref, draw drawing, options ...slack.MsgOption) error {
	_, err := b.deliver(draw, func(m message) error {
		_, ts, _, err := b.api.UpdateMessageContext(ctx, at.Channel, at.TS, m.options(options...)...)
		return confirmed(ts, err)
	})
	return b.explainIn(at.Channel, err)
}

// Link returns the address of a message.
func (b *Bot) Link(ctx context.Context, at Ref) (string, error) {
	url, err := b.api.GetPermalinkContext(ctx, &slack.PermalinkParameters{Channel: at.Channel, Ts: at.TS})
	return url, b.explainIn(at.Channel, confirmed(url, err))
}
