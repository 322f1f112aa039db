package fakeslack

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	// maxText is where chat.update refuses, so a longer post could never be edited.
	maxText = 4000
	// maxBlockText is undocumented, and just under the least that Slack has been seen to refuse.
	maxBlockText = 11000
)

var (
	groupMention = regexp.MustCompile(`<!(?:channel|here|everyone|group|subteam)\b[^>]*>`)
	userMention  = regexp.MustCompile(`<@([^>|]+)[^>]*>`)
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
	l := inspect(blocks)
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
	markup := []string{text}
	for _, t := range l.texts {
		if t.Type != mrkdwn {
			continue
		}
		markup = append(markup, t.Text)
		if !t.Verbatim {
			s.violate("%s: mrkdwn without verbatim makes a bare @here live: %q", source, t.Text)
		}
	}
	return content{
		text:      text,
		blocks:    encode(blocks),
		shown:     cmp.Or(strings.Join(l.shown, "\n"), text),
		buttons:   l.buttons,
		mentioned: s.mentions(source, strings.Join(markup, "\n")),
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

// mentions names the people mentioned. Any other mention is taken for foreign text left unescaped.
func (s *Server) mentions(source, markup string) (names []string) {
	for _, mention := range groupMention.FindAllString(markup, -1) {
		s.violate("%s: %s alerts a whole group", source, mention)
	}
	for _, match := range userMention.FindAllStringSubmatch(markup, -1) {
		user, known := userByID(match[1])
		switch {
		case known && !slices.Contains(names, user.Name):
			names = append(names, user.Name)
		case !known && match[1] != BotUserID:
			s.violate("%s: %s mentions nobody in the channel", source, match[0])
		}
	}
	return names
}
