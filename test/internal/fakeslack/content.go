package fakeslack

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

const (
	// maxText is where chat.update refuses, so a longer post could never be edited.
	maxText = 4000
	// maxBlockText is undocumented, and just under the least that Slack has been seen to refuse.
	maxBlockText = 11000
)

// content is the text and blocks of a message that Slack would take.
type content struct {
	text      string
	blocks    json.RawMessage
	shown     string
	buttons   []Button
	mentioned []string
}

// accept checks a message from any source. It refuses what Slack refuses, and records what Slack
// takes but a reader would suffer from. The caller holds s.mu.
func (s *Server) accept(source, text string, rawBlocks []byte) (content, *refusal) {
	blocks, refused := decodeBlocks(rawBlocks)
	if refused != nil {
		return content{}, refused
	}
	if s.refuseBlocks && len(blocks) > 0 && source != inAck {
		s.refuseBlocks = false
		refused = refuse("invalid_blocks")
		refused.onDemand = true
		return content{}, refused
	}
	l := inspect(blocks, inMessage)
	switch {
	case len(l.problems) > 0:
		return content{}, refuse("invalid_blocks", l.problems...)
	case l.textSize() > maxBlockText:
		return content{}, refuse("msg_blocks_too_long", fmt.Sprintf("%d bytes of text in blocks", l.textSize()))
	case len(text) > maxText:
		return content{}, refuse("msg_too_long", fmt.Sprintf("%d bytes of text", len(text)))
	case text == "" && len(blocks) == 0:
		return content{}, refuse("no_text")
	case text == "":
		s.violate("%s: no fallback text for notifications and screen readers", source)
	}
	return content{
		text:      text,
		blocks:    encode(blocks),
		shown:     cmp.Or(strings.Join(l.shown, "\n"), text),
		buttons:   l.buttons,
		mentioned: s.checkMarkup(source, text, l.texts),
	}, nil
}

func decodeBlocks(raw []byte) ([]block, *refusal) {
	if isAbsent(raw) {
		return []block{}, nil
	}
	if !json.Valid(raw) {
		return nil, refuse("invalid_blocks_format")
	}
	blocks, err := decodeStrictly[[]block](raw)
	if err != nil {
		return nil, refuse("invalid_blocks", err.Error())
	}
	return blocks, nil
}

func isAbsent(raw []byte) bool { return len(raw) == 0 || string(raw) == "null" }

func (l *layout) textSize() (size int) {
	for _, t := range l.texts {
		size += len(t.Text)
	}
	return size
}
