package bot

import (
	"strings"

	"github.com/slack-go/slack"
)

// Reply is one message in a card's thread. Every string is plain text.
type Reply struct {
	// Key travels with the reply as metadata, so that it is posted once.
	Key    string
	Tone   Tone
	Text   string
	Detail string
	Output string
	// Mention holds the ids of the users and user groups to notify. Only a new message notifies; an edit of the card does not.
	Mention []string
	Buttons []Button
}

func (r Reply) render(cluster string) message {
	text := plain(r.Text)
	if len(r.Mention) > 0 {
		text = plain(cluster+": "+r.Text) + " " + strings.Join(mentions(r.Mention), " ")
	}
	reply := message{text: fit(text, maxText), blocks: []slack.Block{section(r.Tone.emoji() + " " + text)}}
	if strings.TrimSpace(r.Output) != "" {
		reply.blocks = append(reply.blocks, section(fencedTail(r.Output)))
	}
	if detail := plain(r.Detail); detail != "" {
		reply.blocks = append(reply.blocks, note(detail))
	}
	reply.blocks = append(reply.blocks, buttonRows(r.Buttons, rooms[0])...)
	return reply
}
