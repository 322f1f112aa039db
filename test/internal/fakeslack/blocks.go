package fakeslack

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
)

const (
	plainText = "plain_text"
	mrkdwn    = "mrkdwn"
)

type block struct {
	Type     string            `json:"type"`
	BlockID  string            `json:"block_id"`
	Text     *textObject       `json:"text,omitempty"`
	Fields   []*textObject     `json:"fields,omitempty"`
	Expand   bool              `json:"expand,omitempty"`
	Elements []json.RawMessage `json:"elements,omitempty"`
	Label    *textObject       `json:"label,omitempty"`
	Hint     *textObject       `json:"hint,omitempty"`
	Element  *inputElement     `json:"element,omitempty"`
	Optional bool              `json:"optional,omitempty"`
}

type textObject struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	Emoji    *bool  `json:"emoji,omitempty"`
	Verbatim bool   `json:"verbatim,omitempty"`
}

type buttonElement struct {
	Type               string         `json:"type"`
	ActionID           string         `json:"action_id"`
	Text               *textObject    `json:"text"`
	Value              string         `json:"value"`
	URL                string         `json:"url"`
	Style              string         `json:"style"`
	AccessibilityLabel string         `json:"accessibility_label"`
	Confirm            *confirmDialog `json:"confirm"`
}

type confirmDialog struct {
	Title   *textObject `json:"title"`
	Text    *textObject `json:"text"`
	Confirm *textObject `json:"confirm"`
	Deny    *textObject `json:"deny"`
	Style   string      `json:"style"`
}

// decodeStrictly refuses unknown members, as Block Kit does.
func decodeStrictly[T any](raw []byte) (value T, err error) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&value)
	return value, err
}

// surface is where blocks are shown.
type surface struct {
	maxBlocks  int
	takesInput bool
}

var (
	inMessage = surface{maxBlocks: 50}
	inModal   = surface{maxBlocks: 100, takesInput: true}
	inHome    = surface{maxBlocks: 100}
)

// layout is what a walk over the blocks of a message or a view finds.
type layout struct {
	surface  surface
	problems []string
	texts    []textObject // every one, those of buttons and dialogs too
	shown    []string
	buttons  []Button
	inputs   []Input
}

// inspect checks blocks against Block Kit's rules and gives an id to those that have none.
func inspect(blocks []block, on surface) layout {
	l := layout{surface: on}
	l.count("/blocks", len(blocks), 0, on.maxBlocks)
	var ids []string
	for i := range blocks {
		b, at := &blocks[i], fmt.Sprintf("/blocks/%d", i)
		if b.BlockID == "" {
			b.BlockID = fmt.Sprintf("auto=%d", i)
		}
		l.size(at+"/block_id", b.BlockID, 255)
		l.require(!slices.Contains(ids, b.BlockID), at+"/block_id", "is used twice")
		ids = append(ids, b.BlockID)
		l.block(at, *b)
	}
	return l
}

func (l *layout) block(at string, b block) {
	l.require(b.Text == nil || b.Type == "header" || b.Type == "section", at+"/text", "is not allowed here")
	l.require(b.Fields == nil || b.Type == "section", at+"/fields", "is not allowed here")
	l.require(b.Elements == nil || b.Type == "context" || b.Type == "actions", at+"/elements", "is not allowed here")
	l.require(b.Label == nil && b.Hint == nil && b.Element == nil && !b.Optional || b.Type == "input", at, "has members of an input block")
	switch b.Type {
	case "divider":
	case "header":
		l.shownText(at+"/text", b.Text, 150, plainText)
	case "section":
		l.section(at, b)
	case "context":
		l.context(at+"/elements", b)
	case "actions":
		l.actions(at+"/elements", b)
	case "input":
		l.input(at, b)
	default:
		l.require(false, at+"/type", "is not a block that the stand-in knows")
	}
}

func (l *layout) section(at string, b block) {
	if b.Text != nil || len(b.Fields) == 0 {
		l.shownText(at+"/text", b.Text, 3000, plainText, mrkdwn)
	}
	l.count(at+"/fields", len(b.Fields), 0, 10)
	for i, field := range b.Fields {
		l.shownText(fmt.Sprintf("%s/fields/%d", at, i), field, 2000, plainText, mrkdwn)
	}
}

func (l *layout) context(at string, b block) {
	l.count(at, len(b.Elements), 1, 10)
	eachElement(l, at, b, func(at string, text textObject) {
		l.shownText(at, &text, 3000, plainText, mrkdwn)
	})
}

func (l *layout) actions(at string, b block) {
	l.count(at, len(b.Elements), 1, 25)
	var ids []string
	eachElement(l, at, b, func(at string, e buttonElement) {
		l.require(e.ActionID == "" || !slices.Contains(ids, e.ActionID), at+"/action_id", "is used twice")
		ids = append(ids, e.ActionID)
		l.button(at, b.BlockID, e)
	})
}

func eachElement[T any](l *layout, at string, b block, check func(at string, element T)) {
	for i, raw := range b.Elements {
		at := fmt.Sprintf("%s/%d", at, i)
		if element, err := decodeStrictly[T](raw); err != nil {
			l.require(false, at, err.Error())
		} else {
			check(at, element)
		}
	}
}

func (l *layout) button(at, blockID string, e buttonElement) {
	l.require(e.Type == "button", at+"/type", "is not an element that the stand-in knows")
	l.size(at+"/action_id", e.ActionID, 255)
	l.size(at+"/value", e.Value, 2000)
	l.size(at+"/url", e.URL, 3000)
	l.require(e.URL == "" || isWebAddress(e.URL), at+"/url", "must be an http or https address")
	l.size(at+"/accessibility_label", e.AccessibilityLabel, 75)
	l.style(at+"/style", e.Style)
	button := Button{BlockID: blockID, ActionID: e.ActionID, Value: e.Value, URL: e.URL}
	if d := e.Confirm; d != nil {
		l.text(at+"/confirm/title", d.Title, 100, plainText)
		button.Confirm = l.text(at+"/confirm/text", d.Text, 300, plainText, mrkdwn)
		l.text(at+"/confirm/confirm", d.Confirm, 30, plainText)
		l.text(at+"/confirm/deny", d.Deny, 30, plainText)
		l.style(at+"/confirm/style", d.Style)
	}
	button.Label = l.text(at+"/text", e.Text, 75, plainText)
	l.buttons = append(l.buttons, button)
}

func isWebAddress(text string) bool {
	address, err := url.Parse(text)
	return err == nil && address.Host != "" && (address.Scheme == "http" || address.Scheme == "https")
}

func (l *layout) shownText(at string, t *textObject, limit int, types ...string) string {
	text := l.text(at, t, limit, types...)
	l.shown = append(l.shown, text)
	return text
}

func (l *layout) text(at string, t *textObject, limit int, types ...string) string {
	if t == nil || t.Text == "" {
		l.require(false, at, "is missing or empty")
		return ""
	}
	l.size(at, t.Text, limit)
	l.require(slices.Contains(types, t.Type), at+"/type", fmt.Sprintf("must be one of %v", types))
	l.require(t.Emoji == nil || t.Type == plainText, at+"/emoji", "is only for plain_text")
	l.require(!t.Verbatim || t.Type == mrkdwn, at+"/verbatim", "is only for mrkdwn")
	l.texts = append(l.texts, *t)
	return t.Text
}

func (l *layout) style(at, style string) {
	l.require(style == "" || style == "primary" || style == "danger", at, "must be primary or danger")
}

func (l *layout) size(at, text string, limit int) {
	l.require(len(text) <= limit, at, fmt.Sprintf("has %d bytes, over the limit of %d", len(text), limit))
}

func (l *layout) count(at string, n, least, most int) {
	l.require(least <= n && n <= most, at, fmt.Sprintf("has %d items, not %d to %d", n, least, most))
}

func (l *layout) require(holds bool, at, otherwise string) {
	if !holds {
		l.problems = append(l.problems, at+" "+otherwise)
	}
}
