package fakeslack

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
)

// Typing is something that a person types.
type Typing struct {
	User string
	Text string
	// Channel is where. Empty means the constant Channel.
	Channel string
	// ThreadTS is the thread that a mention is written in. Commands cannot be typed in one.
	ThreadTS string
	// Command, such as "/other", is typed in place of the app's own command.
	Command string
}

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

// Answers are the app's answers to one command. Each is also added to Messages.
type Answers struct {
	replies <-chan Reply
	closed  <-chan struct{}
}

// Next returns the next answer, from the ack or the response URL. It waits until ctx ends.
func (a Answers) Next(ctx context.Context) (Reply, error) {
	select {
	case reply := <-a.replies:
		return reply, nil
	case <-a.closed:
		return Reply{}, ErrNotConnected
	case <-ctx.Done():
		return Reply{}, fmt.Errorf("%w: %w", ErrNoAnswer, ctx.Err())
	}
}

// Command types the app's command, followed by text, in Channel, and returns the first answer.
func (s *Server) Command(ctx context.Context, userName, text string) (Reply, error) {
	answers, err := s.SendCommand(ctx, Typing{User: userName, Text: text})
	if err != nil {
		return Reply{}, err
	}
	return answers.Next(ctx)
}

// SendCommand types a command, which works even in a channel that the bot is not in. It waits for
// a socket until ctx ends, and returns after the ack.
func (s *Server) SendCommand(ctx context.Context, typed Typing) (Answers, error) {
	user, err := s.memberNamed(typed.User)
	if err != nil {
		return Answers{}, err
	}
	if typed.ThreadTS != "" {
		return Answers{}, ErrCommandInThread
	}
	channel, err := s.channelFor(user, typed.Channel)
	if err != nil {
		return Answers{}, err
	}
	k, err := s.awaitSocket(ctx)
	if err != nil {
		return Answers{}, err
	}
	r := s.newResponder(k, user.Name, channel.ID, nil)
	e := envelope{ID: rand.Text(), Type: "slash_commands", AcceptsPayload: true, Payload: encode(commandPayload{
		Command: cmp.Or(typed.Command, s.app.command), Text: typed.Text, UserID: user.ID, UserName: user.Name,
		TeamID: TeamID, TeamDomain: teamDomain, ChannelID: channel.ID, ChannelName: cmp.Or(channel.Name, "directmessage"),
		AppID: appID, TriggerID: s.newTrigger(user.Name), ResponseURL: r.url,
	})}
	ack, err := s.deliver(k, e, encode(e))
	if err != nil {
		return Answers{}, err
	}
	return Answers{r.replies, s.closed}, s.respondInAck(r, ack)
}
