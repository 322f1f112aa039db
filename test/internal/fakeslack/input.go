package fakeslack

import (
	"cmp"
	"fmt"
	"unicode/utf8"
)

const (
	textInputType  = "plain_text_input"
	maxInputLength = 3000
)

// Input is a text input of a View.
type Input struct {
	BlockID, ActionID, Label string
	Optional                 bool
	// MinLength and MaxLength count characters.
	MinLength, MaxLength int
}

type inputElement struct {
	Type         string      `json:"type"`
	ActionID     string      `json:"action_id"`
	Placeholder  *textObject `json:"placeholder,omitempty"`
	InitialValue string      `json:"initial_value,omitempty"`
	Multiline    bool        `json:"multiline,omitempty"`
	MinLength    int         `json:"min_length,omitempty"`
	MaxLength    int         `json:"max_length,omitempty"`
	FocusOnLoad  bool        `json:"focus_on_load,omitempty"`
}

func (l *layout) input(at string, b block) {
	l.require(l.surface.takesInput, at+"/type", "is a block that the stand-in knows only in a modal")
	label := l.shownText(at+"/label", b.Label, 2000, plainText)
	if b.Hint != nil {
		l.shownText(at+"/hint", b.Hint, 2000, plainText)
	}
	e, at := b.Element, at+"/element"
	if e == nil {
		l.require(false, at, "is missing")
		return
	}
	e.ActionID = cmp.Or(e.ActionID, "auto")
	most := cmp.Or(e.MaxLength, maxInputLength)
	l.require(e.Type == textInputType, at+"/type", "is not an element that the stand-in knows")
	l.require(0 <= e.MinLength && e.MinLength <= most && most <= maxInputLength, at, "needs min_length <= max_length <= 3000")
	l.size(at+"/action_id", e.ActionID, 255)
	if e.Placeholder != nil {
		l.text(at+"/placeholder", e.Placeholder, 150, plainText)
	}
	l.inputs = append(l.inputs, Input{
		BlockID: b.BlockID, ActionID: e.ActionID, Label: label, Optional: b.Optional, MinLength: e.MinLength, MaxLength: most,
	})
}

// objection is why Slack's own client would not send the text, if it would not.
func (i Input) objection(text string) string {
	switch length := utf8.RuneCountInString(text); {
	case length == 0 && !i.Optional:
		return "Please complete this required field."
	case length > 0 && length < i.MinLength:
		return fmt.Sprintf("Enter at least %d characters.", i.MinLength)
	case length > i.MaxLength:
		return fmt.Sprintf("Enter at most %d characters.", i.MaxLength)
	}
	return ""
}
