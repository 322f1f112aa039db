package bot

import (
	"cmp"
	"slices"

	"github.com/slack-go/slack"
)

// Form is a modal with one optional line of text. Submitting it comes back as a Click with its Action and Value.
type Form struct {
	Title, Intro, Label string
	Action              Action
	Value               string
}

const (
	maxModalCaption = 24
	maxTyped        = 300
	// inputID names both a form's input block and the element in it.
	inputID = "text"
)

func (f *Form) view() slack.ModalViewRequest {
	field := slack.NewPlainTextInputBlockElement(nil, inputID)
	field.MaxLength = maxTyped
	input := slack.NewInputBlock(inputID, label(f.Label, maxSentence), nil, field)
	input.Optional = true

	view := modal(f.Title, "Skip", append(present(section, plain(f.Intro)), input))
	view.Submit = label("Send", maxModalCaption)
	view.CallbackID, view.PrivateMetadata = string(f.Action), carried(f.Value)
	return view
}

// modal repeats in full a title that the title bar has to cut.
func modal(title, dismiss string, blocks []slack.Block) slack.ModalViewRequest {
	if len(title) > maxModalCaption {
		blocks = slices.Concat(present(section, bold(plain(title))), blocks)
	}
	return slack.ModalViewRequest{
		Type:   slack.VTModal,
		Title:  label(cmp.Or(title, "noderepair"), maxModalCaption),
		Close:  label(dismiss, maxModalCaption),
		Blocks: slack.Blocks{BlockSet: blocks},
	}
}
