package fakeslack

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
)

var (
	// ErrUnknownUser means that the name is none of Users.
	ErrUnknownUser = errors.New("unknown user")
	// ErrUnknownMessage means that the user can see no message with that ts.
	ErrUnknownMessage = errors.New("unknown message")
	// ErrUnknownView means that the user has no modal open with that id.
	ErrUnknownView = errors.New("unknown view")
	// ErrNotAForm means that the modal has no submit button.
	ErrNotAForm = errors.New("the view has no submit button: close it instead")
	// ErrOutsider means that someone from another workspace tried the command or the Home tab.
	ErrOutsider = errors.New("people from another workspace cannot use this workspace's commands or Home tabs")
	// ErrCommandInThread means that a command was typed in a thread.
	ErrCommandInThread = errors.New("commands do not work in threads: mention the bot instead")
	// ErrUnknownChannel means that the user cannot write in a channel with that id.
	ErrUnknownChannel = errors.New("unknown channel")
	// ErrUnheard means that Slack tells the app nothing of what the person did.
	ErrUnheard = errors.New("the bot does not hear of this")
)

type clickPayload struct {
	Type        string         `json:"type"`
	User        actor          `json:"user"`
	Team        reference      `json:"team"`
	Channel     reference      `json:"channel,omitzero"`
	Container   clickContainer `json:"container"`
	Message     wireMessage    `json:"message,omitzero"`
	View        wireView       `json:"view,omitzero"`
	Actions     []clickAction  `json:"actions"`
	AppID       string         `json:"api_app_id"`
	TriggerID   string         `json:"trigger_id"`
	ResponseURL string         `json:"response_url,omitempty"`
}

type reference struct {
	ID string `json:"id"`
}

type clickContainer struct {
	Type        string `json:"type"`
	ChannelID   string `json:"channel_id,omitempty"`
	MessageTS   string `json:"message_ts,omitempty"`
	ThreadTS    string `json:"thread_ts,omitempty"`
	IsEphemeral bool   `json:"is_ephemeral,omitempty"`
	ViewID      string `json:"view_id,omitempty"`
}

type clickAction struct {
	Type     string     `json:"type"`
	BlockID  string     `json:"block_id"`
	ActionID string     `json:"action_id"`
	Text     textObject `json:"text"`
	Value    string     `json:"value"`
	ActionTS string     `json:"action_ts"`
}

// Click presses a button of the message ts, even one that is gone, as a stale screen would. It
// waits for a socket until ctx ends, and returns after the ack.
func (s *Server) Click(ctx context.Context, userName, ts, actionID, value string) error {
	user, err := s.actorNamed(userName)
	if err != nil {
		return err
	}
	clicked, payload, err := s.describeClick(user, ts, actionID, value)
	if err != nil {
		return err
	}
	return s.sendClick(ctx, payload, clicked)
}

// sendClick gives a response URL only to a click on a message.
func (s *Server) sendClick(ctx context.Context, payload clickPayload, clicked *Message) error {
	k, err := s.awaitSocket(ctx)
	if err != nil {
		return err
	}
	payload.TriggerID = s.newTrigger(payload.User.Name)
	if clicked != nil {
		payload.ResponseURL = s.newResponder(k, payload.User.Name, clicked.Channel, clicked).url
	}
	e := envelope{ID: rand.Text(), Type: "interactive", Payload: encode(payload)}
	_, err = s.deliver(k, e, encode(e))
	return err
}

func (s *Server) describeClick(user actor, ts, actionID, value string) (*Message, clickPayload, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m, found := s.visibleTo(user.Name, ts)
	if !found || !s.isIn(user, m.Channel) {
		return nil, clickPayload{}, fmt.Errorf("%w: %s can see none with ts %q", ErrUnknownMessage, user.Name, ts)
	}
	payload := s.press(user, m.Buttons, actionID, value)
	payload.Channel = reference{m.Channel}
	payload.Container = clickContainer{
		Type: "message", ChannelID: m.Channel, MessageTS: m.TS, ThreadTS: m.ThreadTS, IsEphemeral: m.ephemeral(),
	}
	if !m.ephemeral() {
		payload.Message = s.onWire(m, true)
	}
	return m, payload, nil
}

// press describes a click, but for where it was. The caller holds s.mu.
func (s *Server) press(user actor, buttons []Button, actionID, value string) clickPayload {
	button, found := find(buttons, func(b Button) bool { return b.ActionID == actionID && b.Value == value })
	if !found {
		button, _ = find(buttons, func(b Button) bool { return b.ActionID == actionID })
	}
	return clickPayload{
		// The team is the app's even when the user is not: only user.team_id gives an outsider away.
		Type: "block_actions", User: user, Team: reference{TeamID}, AppID: appID,
		Actions: []clickAction{{
			Type: "button", BlockID: cmp.Or(button.BlockID, "gone"), ActionID: actionID,
			Text: textObject{Type: plainText, Text: cmp.Or(button.Label, actionID)}, Value: value, ActionTS: s.nextTS(),
		}},
	}
}

// actor is all that a payload tells of a user. Only users.info tells of bots and closed accounts.
type actor struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	TeamID string `json:"team_id"`
}

// memberNamed is actorNamed for what only the workspace's own members can do.
func (s *Server) memberNamed(name string) (actor, error) {
	user, err := s.actorNamed(name)
	if err == nil && user.TeamID != TeamID {
		err = ErrOutsider
	}
	return user, err
}

func (s *Server) actorNamed(name string) (actor, error) {
	user, err := users(s.Users()).named(name)
	if err != nil {
		return actor{}, err
	}
	return actor{ID: user.ID, Name: user.Name, TeamID: user.TeamID}, nil
}
