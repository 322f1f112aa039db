package fakeslack

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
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
	// ErrOutsider means that someone from another workspace tried the command.
	ErrOutsider = errors.New("people from another workspace cannot run this workspace's commands")
)

// Reply is the app's answer to a command.
type Reply struct {
	Text   string          `json:"text"`
	Blocks json.RawMessage `json:"blocks"`
	// Shown is as in Message.
	Shown string `json:"-"`
}

type commandPayload struct {
	Command     string `json:"command"`
	Text        string `json:"text"`
	UserID      string `json:"user_id"`
	UserName    string `json:"user_name"`
	TeamID      string `json:"team_id"`
	TeamDomain  string `json:"team_domain"`
	ChannelID   string `json:"channel_id"`
	ChannelName string `json:"channel_name"`
	AppID       string `json:"api_app_id"`
	TriggerID   string `json:"trigger_id"`
	ResponseURL string `json:"response_url"`
}

// Command types the app's command, followed by text, in Channel. It returns the first answer, from
// the ack or the response URL, which is also added to Messages. It waits until ctx ends.
func (s *Server) Command(ctx context.Context, userName, text string) (Reply, error) {
	user, err := s.actorNamed(userName)
	if err != nil {
		return Reply{}, err
	}
	if user.TeamID != TeamID {
		return Reply{}, ErrOutsider
	}
	k, err := s.awaitSocket(ctx)
	if err != nil {
		return Reply{}, err
	}
	r := s.newResponder(k, user.Name, nil)
	e := envelope{ID: rand.Text(), Type: "slash_commands", AcceptsPayload: true, Payload: encode(commandPayload{
		Command: s.app.command, Text: text, UserID: user.ID, UserName: user.Name,
		TeamID: TeamID, TeamDomain: teamDomain, ChannelID: Channel, ChannelName: ChannelName,
		AppID: appID, TriggerID: s.newTrigger(user.Name), ResponseURL: r.url,
	})}
	ack, err := s.deliver(k, e, encode(e))
	if err != nil {
		return Reply{}, err
	}
	if err := s.respondInAck(r, ack); err != nil {
		return Reply{}, err
	}
	select {
	case reply := <-r.replies:
		return reply, nil
	case <-s.closed:
		return Reply{}, ErrNotConnected
	case <-ctx.Done():
		return Reply{}, fmt.Errorf("%w: %w", ErrNoAnswer, ctx.Err())
	}
}

type clickPayload struct {
	Type        string         `json:"type"`
	User        actor          `json:"user"`
	Team        reference      `json:"team"`
	Channel     reference      `json:"channel"`
	Container   clickContainer `json:"container"`
	Message     wireMessage    `json:"message,omitzero"`
	Actions     []clickAction  `json:"actions"`
	AppID       string         `json:"api_app_id"`
	TriggerID   string         `json:"trigger_id"`
	ResponseURL string         `json:"response_url"`
}

type reference struct {
	ID string `json:"id"`
}

type clickContainer struct {
	Type        string `json:"type"`
	ChannelID   string `json:"channel_id"`
	MessageTS   string `json:"message_ts"`
	ThreadTS    string `json:"thread_ts,omitempty"`
	IsEphemeral bool   `json:"is_ephemeral"`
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
	k, err := s.awaitSocket(ctx)
	if err != nil {
		return err
	}
	payload.TriggerID, payload.ResponseURL = s.newTrigger(user.Name), s.newResponder(k, user.Name, clicked).url
	e := envelope{ID: rand.Text(), Type: "interactive", Payload: encode(payload)}
	_, err = s.deliver(k, e, encode(e))
	return err
}

func (s *Server) describeClick(user actor, ts, actionID, value string) (*Message, clickPayload, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m, found := s.visibleTo(user.Name, ts)
	if !found {
		return nil, clickPayload{}, fmt.Errorf("%w: %s can see none with ts %q", ErrUnknownMessage, user.Name, ts)
	}
	button, _ := find(m.Buttons, func(b Button) bool { return b.ActionID == actionID })
	payload := clickPayload{
		// The team is the app's even when the user is not: only user.team_id gives an outsider away.
		Type: "block_actions", User: user, Team: reference{TeamID}, Channel: reference{Channel},
		Container: clickContainer{
			Type: "message", ChannelID: Channel, MessageTS: m.TS, ThreadTS: m.ThreadTS, IsEphemeral: m.ephemeral(),
		},
		Actions: []clickAction{{
			Type: "button", BlockID: cmp.Or(button.BlockID, "gone"), ActionID: actionID,
			Text: textObject{Type: plainText, Text: cmp.Or(button.Label, actionID)}, Value: value, ActionTS: s.nextTS(),
		}},
		AppID: appID,
	}
	if !m.ephemeral() {
		payload.Message = s.onWire(m, true)
	}
	return m, payload, nil
}

// actor is all that a payload tells of a user. Only users.info tells of bots and closed accounts.
type actor struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	TeamID string `json:"team_id"`
}

func (s *Server) actorNamed(name string) (actor, error) {
	user, err := users(s.Users()).named(name)
	if err != nil {
		return actor{}, err
	}
	return actor{ID: user.ID, Name: user.Name, TeamID: user.TeamID}, nil
}
