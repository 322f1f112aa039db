package bot

import (
	"context"
	"strconv"
	"time"

	"github.com/slack-go/slack"
)

const (
	pageSize = 200
	maxPages = 10
)

// PostedCard is a card that is in the channel.
type PostedCard struct {
	Ref
	CardTag
}

// FindCards returns the bot's cards, newest first: those among the channel's
// latest 200 messages, and beyond them back to since, within 2,000. An empty channel is the default one.
func (b *Bot) FindCards(ctx context.Context, channel string, since time.Time) ([]PostedCard, error) {
	channel = b.channelOr(channel)
	messages, err := b.history(ctx, channel, cardEvent, since)
	var cards []PostedCard
	for _, m := range messages {
		tag := CardTag{Incident: field(&m, "incident"), Node: field(&m, "node"), NodeUID: field(&m, "node_uid"), Open: field(&m, "open") == "true"}
		cards = append(cards, PostedCard{Ref{channel, m.Timestamp}, tag})
	}
	return cards, err
}

// FindPage looks, as far back as FindCards does, for the newest page that was posted with a key.
func (b *Bot) FindPage(ctx context.Context, channel, key string, since time.Time) (at Ref, found bool, err error) {
	channel = b.channelOr(channel)
	messages, err := b.history(ctx, channel, pageEvent, since)
	for _, m := range messages {
		if field(&m, "key") == key {
			return Ref{channel, m.Timestamp}, true, nil
		}
	}
	return Ref{}, false, err
}

// history returns the bot's own messages of one kind, newest first.
func (b *Bot) history(ctx context.Context, channel, event string, since time.Time) ([]slack.Message, error) {
	self, err := b.identity(ctx)
	if err != nil {
		return nil, err
	}
	var own []slack.Message
	request := slack.GetConversationHistoryParameters{ChannelID: channel, Limit: pageSize, IncludeAllMetadata: true}
	for range maxPages {
		page, err := b.api.GetConversationHistoryContext(ctx, &request)
		if err != nil {
			return nil, b.explainIn(channel, err)
		}
		if !page.Ok {
			return nil, errEmptyReply
		}
		for _, m := range page.Messages {
			if m.BotID == self.BotID && m.Metadata.EventType == event {
				own = append(own, m)
			}
		}
		if request.Cursor = page.ResponseMetaData.NextCursor; request.Cursor == "" || reaches(page.Messages, since) {
			break
		}
	}
	return own, nil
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
			return nil, b.explainIn(card.Channel, err)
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
