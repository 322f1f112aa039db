package bot

import (
	"context"
	"strconv"
	"time"

	"github.com/slack-go/slack"
)

// Slack has no idempotency key, so each message carries metadata by which it is found after an unclear result.
const (
	cardEvent  = "noderepair_card"
	replyEvent = "noderepair_reply"

	pageSize = 200
	maxPages = 10
)

// Ref identifies a posted message.
type Ref struct {
	Channel, TS string
}

type message struct {
	// text is what notifications show and screen readers read.
	text   string
	blocks []slack.Block
}

func (m message) options(more ...slack.MsgOption) []slack.MsgOption {
	return append(more,
		slack.MsgOptionText(m.text, false), slack.MsgOptionBlocks(m.blocks...), slack.MsgOptionParse(false),
		slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl())
}

func (b *Bot) cardOptions(card Card) []slack.MsgOption {
	return card.render(b.config.Cluster).options(slack.MsgOptionMetadata(slack.SlackMetadata{
		EventType:    cardEvent,
		EventPayload: map[string]any{"incident": card.Incident, "node": card.Node, "node_uid": card.NodeUID, "open": strconv.FormatBool(card.Open)},
	}))
}

// PostCard posts a new card. After an error the card may be there all the same: see FindCards.
func (b *Bot) PostCard(ctx context.Context, card Card) (Ref, error) {
	channel, ts, err := b.api.PostMessageContext(ctx, b.config.Channel, b.cardOptions(card)...)
	return Ref{channel, ts}, b.sent(ts, err)
}

// UpdateCard redraws a card.
func (b *Bot) UpdateCard(ctx context.Context, at Ref, card Card) error {
	_, ts, _, err := b.api.UpdateMessageContext(ctx, at.Channel, at.TS, b.cardOptions(card)...)
	return b.sent(ts, err)
}

// PostReply adds to a card's thread. After an error the reply may be there all the same: see ReplyKeys.
func (b *Bot) PostReply(ctx context.Context, card Ref, reply Reply) error {
	_, ts, err := b.api.PostMessageContext(ctx, card.Channel, reply.render(b.config.Cluster).options(
		slack.MsgOptionTS(card.TS),
		slack.MsgOptionMetadata(slack.SlackMetadata{EventType: replyEvent, EventPayload: map[string]any{"key": reply.Key}}),
	)...)
	return b.sent(ts, err)
}

func (b *Bot) sent(ts string, err error) error {
	if err == nil && ts == "" {
		return errEmptyReply
	}
	return b.explain(err)
}

// Link returns the address of a message.
func (b *Bot) Link(ctx context.Context, at Ref) (string, error) {
	url, err := b.api.GetPermalinkContext(ctx, &slack.PermalinkParameters{Channel: at.Channel, Ts: at.TS})
	return url, b.explain(err)
}

// PostedCard is a card that is in the channel.
type PostedCard struct {
	Ref
	CardTag
}

// FindCards returns the bot's cards, newest first: those among the channel's
// latest 200 messages, and beyond them back to since, within 2,000.
func (b *Bot) FindCards(ctx context.Context, channel string, since time.Time) ([]PostedCard, error) {
	self, err := b.identity(ctx)
	if err != nil {
		return nil, err
	}
	var cards []PostedCard
	request := slack.GetConversationHistoryParameters{ChannelID: b.config.Channel, Limit: pageSize, IncludeAllMetadata: true}
	for range maxPages {
		page, err := b.api.GetConversationHistoryContext(ctx, &request)
		if err != nil {
			return nil, b.explain(err)
		}
		if !page.Ok {
			return nil, errEmptyReply
		}
		for _, m := range page.Messages {
			if m.BotID == self.BotID && m.Metadata.EventType == cardEvent {
				tag := CardTag{Incident: field(&m, "incident"), Node: field(&m, "node"), NodeUID: field(&m, "node_uid"), Open: field(&m, "open") == "true"}
				cards = append(cards, PostedCard{Ref{b.config.Channel, m.Timestamp}, tag})
			}
		}
		if request.Cursor = page.ResponseMetaData.NextCursor; request.Cursor == "" || reaches(page.Messages, since) {
			break
		}
	}
	return cards, nil
}

func reaches(newestFirst []slack.Message, t time.Time) bool {
	if len(newestFirst) == 0 {
		return false
	}
	seconds, err := strconv.ParseFloat(newestFirst[len(newestFirst)-1].Timestamp, 64)
	return err == nil && int64(seconds) < t.Unix()
}

// ReplyKeys returns the keys of the bot's replies in a card's thread.
func (b *Bot) ReplyKeys(ctx context.Context, card Ref) ([]string, error) {
	self, err := b.identity(ctx)
	if err != nil {
		return nil, err
	}
	var keys []string
	request := slack.GetConversationRepliesParameters{ChannelID: card.Channel, Timestamp: card.TS, Limit: pageSize, IncludeAllMetadata: true}
	for range maxPages {
		messages, _, cursor, err := b.api.GetConversationRepliesContext(ctx, &request)
		if err != nil {
			return nil, b.explain(err)
		}
		if len(messages) == 0 && request.Cursor == "" {
			return nil, errEmptyReply // the first page holds at least the card
		}
		for _, m := range messages {
			if m.BotID == self.BotID && m.Metadata.EventType == replyEvent {
				keys = append(keys, field(&m, "key"))
			}
		}
		if request.Cursor = cursor; cursor == "" {
			break
		}
	}
	return keys, nil
}

func field(m *slack.Message, name string) string {
	value, _ := m.Metadata.EventPayload[name].(string)
	return value
}
