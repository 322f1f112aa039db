package bot

import (
	"context"
	"time"
)

// PostedPage is a page that is in the channel, with the key that it was last sent with.
type PostedPage struct {
	Ref
	Key string
}

// FindPages returns the bot's pages, newest first, from as far back as FindCards looks.
func (b *Bot) FindPages(ctx context.Context, channel string, since time.Time) ([]PostedPage, error) {
	channel = b.channelOr(channel)
	messages, err := b.history(ctx, channel, pageEvent, since)
	var pages []PostedPage
	for _, m := range messages {
		pages = append(pages, PostedPage{Ref{channel, m.Timestamp}, field(&m, "key")})
	}
	return pages, err
}

// IsDefault reports whether the channel is the one that gets what names no other.
func (b *Bot) IsDefault(channel string) bool { return b.channelOr(channel) == b.config.Channel }
