package bot

import (
	"errors"
	"slices"
	"strings"

	"github.com/slack-go/slack"
)

// maxPlainText is where chat.update refuses a message's text.
const maxPlainText = 4000

// frame is the room that a message or a view has for its blocks.
type frame struct{ bytes, blocks int }

var (
	// A message's blocks are refused somewhere above 11,000 characters, and at 50 blocks.
	// This leaves room for a card's note that counts the problems left out.
	messageFrame = frame{bytes: 9800, blocks: 49}
	// plainFrame holds about as much text as a message without blocks can.
	plainFrame = frame{bytes: 5000, blocks: 25}
	viewFrame  = frame{bytes: 40_000, blocks: 99}
)

func (f frame) holds(blocks []slack.Block) bool {
	return len(blocks) <= f.blocks && wireSize(blocks...) <= f.bytes
}

type message struct {
	// text is what notifications show and screen readers read.
	text   string
	blocks []slack.Block
	// cut is set if something of a page is left out.
	cut bool
}

// drawing is a message that can be laid out for any frame.
type drawing func(frame) message

func (m message) draw(frame) message { return m }

func (m message) options(more ...slack.MsgOption) []slack.MsgOption {
	return slices.Concat(more, []slack.MsgOption{
		slack.MsgOptionText(m.text, false), slack.MsgOptionBlocks(m.blocks...), slack.MsgOptionParse(false),
		slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl(),
	})
}

var formRefusals = []string{"invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long", "invalid_arguments"}

// deliver sends a message in ever plainer forms until Slack takes one, and returns that one.
// A refused message has had no effect, so this never posts twice.
func (b *Bot) deliver(draw drawing, send func(message) error) (message, error) {
	m := draw(messageFrame)
	err := send(m)
	for _, plainer := range []func(message) message{message.textAndButtons, message.textAlone} {
		if refusal, _ := errors.AsType[slack.SlackErrorResponse](err); !slices.Contains(formRefusals, refusal.Err) {
			break
		}
		b.config.Log.Warn("Slack refused a message, so it is sent in a plainer form", "error", b.explain(err))
		m = plainer(draw(plainFrame))
		err = send(m)
	}
	return m, err
}

// textAndButtons uses no more of Block Kit than buttons need. Each row stays under the text that it is about.
func (m message) textAndButtons() message {
	var c column
	for _, block := range m.blocks {
		c.write(textOf(block), section)
		if buttons := answerButtons(block); len(buttons) > 0 {
			c.flush(section)
			c.blocks = append(c.blocks, slack.NewActionBlock("", buttons...))
		}
	}
	c.flush(section)
	m.blocks = c.blocks
	return m
}

func (m message) textAlone() message {
	var missing string
	if slices.ContainsFunc(m.blocks, func(block slack.Block) bool { return len(answerButtons(block)) > 0 }) {
		missing = "\n⚠️ Slack refused this message's buttons. The bot's log says why."
	}
	text := m.allText()
	limit := maxPlainText - len(missing)
	return message{text: fit(text, limit) + missing, cut: m.cut || len(text) > limit}
}

// allText is all that the blocks say.
func (m message) allText() string {
	texts := make([]string, len(m.blocks))
	for i, block := range m.blocks {
		texts[i] = textOf(block)
	}
	return strings.TrimSpace(joinPresent("\n", texts...))
}

func textOf(block slack.Block) string {
	switch b := block.(type) {
	case *slack.SectionBlock:
		return b.Text.Text
	case *slack.ContextBlock:
		return b.ContextElements.Elements[0].(*slack.TextBlockObject).Text
	}
	return ""
}

// answerButtons leaves out links, whose address may be what Slack refused.
func answerButtons(block slack.Block) []slack.BlockElement {
	row, isRow := block.(*slack.ActionBlock)
	if !isRow {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(row.Elements.ElementSet), func(element slack.BlockElement) bool {
		return element.(*slack.ButtonBlockElement).URL != ""
	})
}
