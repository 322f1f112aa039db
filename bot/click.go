package bot

import (
	"cmp"
	"context"

	"github.com/slack-go/slack"
)

// Action is a button's action id.
type Action string

// The buttons.
const (
	Approve  Action = "approve"
	Deny     Action = "deny"
	AskAgain Action = "ask-again"
)

// Click is a press of a button.
type Click struct {
	Action Action
	// Value is the Ask's value when the button was drawn. It may be stale.
	Value    string
	UserID   string
	UserName string
	// Outsider is set unless the user belongs to the bot's own workspace.
	Outsider bool
}

// Refusal tells a person why their click did nothing.
type Refusal struct {
	Text string
	// Approvers are the user ids of those who could decide instead.
	Approvers []string
}

func (s *session) click(callback *slack.InteractionCallback) *Refusal {
	if callback.Type != slack.InteractionTypeBlockActions || len(callback.ActionCallback.BlockActions) == 0 {
		return nil
	}
	action := callback.ActionCallback.BlockActions[0]
	return s.handlers.Click(Click{
		Action:   Action(action.ActionID),
		Value:    action.Value,
		UserID:   callback.User.ID,
		UserName: cmp.Or(callback.User.Name, callback.User.ID),
		// In a shared channel the payload's team can be ours although the user's is not.
		Outsider: callback.User.TeamID != s.team,
	})
}

func (s *session) refuse(ctx context.Context, callback *slack.InteractionCallback, refusal *Refusal) {
	if refusal == nil {
		return
	}
	text := "🚫 " + plain(refusal.Text)
	if len(refusal.Approvers) > 0 {
		text += " Ask " + mentions(refusal.Approvers, " or ") + "."
	}
	answer := message{text: escape(refusal.Text), blocks: []slack.Block{section(text)}}
	if _, err := s.api.PostEphemeralContext(ctx, callback.Container.ChannelID, callback.User.ID, answer.options()...); err != nil {
		s.config.Log.Warn("could not tell a person that their click was refused", "user", callback.User.ID, "error", s.explain(err))
	}
}
