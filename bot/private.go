package bot

import (
	"context"

	"github.com/slack-go/slack"
)

// A file cannot be ephemeral, and in the channel it would be noise.
const restInDM = "All of it follows as a file, in your direct messages with the bot."

// listener is a way to tell one person something that nobody else sees.
type listener struct {
	userID string
	send   func(context.Context, message) error
}

// inChannel reaches a person in a thread that has replies, or without a TS in the channel.
func (b *Bot) inChannel(userID string, thread Ref) listener {
	var options []slack.MsgOption
	if thread.TS != "" {
		options = append(options, slack.MsgOptionTS(thread.TS))
	}
	return listener{userID, func(ctx context.Context, m message) error {
		return confirmed(b.api.PostEphemeralContext(ctx, thread.Channel, userID, m.options(options...)...))
	}}
}

// atResponseURL reaches a person where they typed or clicked, even in a channel that the bot is not in.
func (b *Bot) atResponseURL(userID, address string) listener {
	return listener{userID, func(ctx context.Context, m message) error { return b.respond(ctx, address, m) }}
}

// tell reports whether the person got a message of which something is left out.
func (b *Bot) tell(ctx context.Context, to listener, draw drawing) (cut bool) {
	told, err := b.deliver(draw, func(m message) error { return to.send(ctx, m) })
	if err != nil {
		b.config.Log.Warn("could not answer a person", "user", to.userID, "error", b.explain(err))
	}
	return err == nil && told.cut
}

func (b *Bot) tellPage(ctx context.Context, to listener, page Page) {
	if b.tell(ctx, to, b.sheet(page, restInDM).draw) {
		b.sendRest(ctx, to, page)
	}
}

// sendRest sends a whole page as a file in a direct message.
func (b *Bot) sendRest(ctx context.Context, to listener, page Page) {
	direct, _, _, err := b.api.OpenConversationContext(ctx, &slack.OpenConversationParameters{Users: []string{to.userID}})
	switch {
	case err != nil:
		err = b.explain(err)
	case direct == nil:
		err = errEmptyReply
	default:
		err = b.uploadPage(ctx, Ref{Channel: direct.ID}, page)
	}
	if err != nil {
		b.config.Log.Warn("could not send the rest of a long answer as a file", "user", to.userID, "error", err)
		b.tell(ctx, to, notice("⚠️", noFile).draw)
	}
}

// notice is a sentence of the bot's own.
func notice(symbol, text string) message {
	return message{text: text, blocks: []slack.Block{section(symbol + " " + text)}}
}
