package bot

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/slack-go/slack"
)

// Action is the id of a button or a form.
type Action string

// The buttons.
const (
	Approve      Action = "approve"
	Deny         Action = "deny"
	AskAgain     Action = "ask-again"
	ApproveLater Action = "approve-window"
	Take         Action = "take"
	HandBack     Action = "hand-back"
	Snooze       Action = "snooze"
	Unsnooze     Action = "unsnooze"
	Stop         Action = "stop"
	KeepWaiting  Action = "keep-waiting"
	AskNow       Action = "ask-now"
	ShowDetails  Action = "details"
	Heal         Action = "heal"
	FullLog      Action = "full-log"
	Resume       Action = "resume"
)

// DenyReason is the form that follows a Deny.
const DenyReason Action = "deny-reason"

// Button is a button on a card, a reply or a page. A list of them shows in its order, up to ten.
type Button struct {
	Action Action
	// Value comes back in the Click. Slack carries 2,000 bytes of it.
	Label, Value string
	// Confirm, if set, is the text of a dialog that asks again before the click counts.
	Confirm string
	// URL makes it a link, which needs no Action and reaches no handler.
	URL string
}

const (
	maxButtons       = 10
	maxButtonLabel   = 75
	maxValue         = 2000
	maxDialogText    = 300
	maxDialogCaption = 30
)

var styles = map[Action]slack.Style{
	Approve: slack.StylePrimary, Deny: slack.StyleDanger, Stop: slack.StyleDanger,
}

// linkAction starts the id of a link button. Slack reports a press of one like any other.
const linkAction = "link-"

// buttonRows starts a new block where an action repeats, because Slack refuses that within one.
func buttonRows(buttons []Button, r room) []slack.Block {
	var rows []slack.Block
	for rest := drawable(buttons); len(rest) > 0; {
		var actions []Action
		var row []slack.BlockElement
		for ; len(rest) > 0 && !slices.Contains(actions, rest[0].Action); rest = rest[1:] {
			actions, row = append(actions, rest[0].Action), append(row, rest[0].element(r))
		}
		rows = append(rows, slack.NewActionBlock("", row...))
	}
	return rows
}

// drawable gives each link an action of its own, and drops one that leads nowhere.
func drawable(buttons []Button) []Button {
	var kept []Button
	for i, button := range buttons[:min(len(buttons), maxButtons)] {
		switch {
		case linkable(button.URL):
			kept = append(kept, Button{Action: Action(linkAction + strconv.Itoa(i)), Label: cmp.Or(button.Label, "Open"), URL: button.URL})
		case button.URL == "" && button.Action != "":
			kept = append(kept, button)
		}
	}
	return kept
}

func (b Button) element(r room) slack.BlockElement {
	caption := cmp.Or(b.Label, string(b.Action))
	button := slack.NewButtonBlockElement(string(b.Action), carried(b.Value), label(caption, maxButtonLabel)).WithStyle(styles[b.Action])
	button.URL = b.URL
	if b.Confirm == "" {
		return button
	}
	if len(caption) > maxDialogCaption {
		caption = "Yes"
	}
	return button.WithConfirm(slack.NewConfirmationBlockObject(
		label("Are you sure?", maxDialogCaption), label(b.Confirm, r.dialog),
		label(caption, maxDialogCaption), label("Cancel", maxDialogCaption),
	).WithStyle(styles[b.Action]))
}

// carried cuts a value that would have Slack refuse the whole message.
func carried(value string) string {
	return strings.ToValidUTF8(value[:min(len(value), maxValue)], "")
}
