package bot

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"
	"golang.org/x/sync/errgroup"
)

const (
	// redialAfter replaces slack-go's back-off, which after a long outage leaves the buttons dead for five more minutes.
	redialAfter = 2 * time.Second
	redialLimit = 30 * time.Second
	maxHandlers = 16
)

// Handlers answer people. Slack allows three seconds, so they must not wait on the network.
type Handlers struct {
	// Click records a click. If it refuses, only the person who clicked is told.
	Click  func(Click) *Refusal
	Status func() (Status, error)
}

// Serve answers clicks and commands over Socket Mode until ctx ends. It outlasts any outage.
func (b *Bot) Serve(ctx context.Context, handlers Handlers) {
	delay, lastError := redialAfter, ""
	for {
		greeted, err := b.connect(ctx, handlers)
		if ctx.Err() != nil {
			return
		}
		if greeted {
			delay, lastError = redialAfter, ""
		}
		if err.Error() != lastError {
			b.config.Log.Warn("not connected to Slack, so buttons and commands do not work; retrying", "error", err)
			lastError = err.Error()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
			delay = min(delay*3/2, redialLimit)
		}
	}
}

// connect serves until a dial fails, and reports whether Slack said hello before that.
func (b *Bot) connect(ctx context.Context, handlers Handlers) (greeted bool, err error) {
	self, err := b.identity(ctx)
	if err != nil {
		return false, err
	}
	s := &session{Bot: b, handlers: handlers, team: self.TeamID, socket: socketmode.New(b.api)}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.socket.RunContext(ctx) })
	group.Go(func() error { return s.receive(ctx) })
	err = group.Wait()
	return s.greeted, explainAppToken(err)
}

type session struct {
	*Bot
	handlers Handlers
	team     string
	socket   *socketmode.Client
	greeted  bool
}

// receive keeps the client's channel drained, because pongs stop when it is full.
func (s *session) receive(ctx context.Context) (err error) {
	var answers errgroup.Group
	answers.SetLimit(maxHandlers)
	defer func() { err = errors.Join(err, answers.Wait()) }()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case event := <-s.socket.Events:
			if failure, failed := event.Data.(*slack.ConnectionErrorEvent); failed {
				return failure.ErrorObj
			}
			if event.Type == socketmode.EventTypeHello {
				s.greeted = true
				s.config.Log.Info("connected to Slack")
			}
			answers.Go(func() error {
				s.answer(ctx, event)
				return nil
			})
		}
	}
}

// answer acknowledges every envelope, understood or not.
func (s *session) answer(ctx context.Context, event socketmode.Event) {
	switch data := event.Data.(type) {
	case slack.SlashCommand:
		s.ack(ctx, event.Request.EnvelopeID, s.command(data))
	case slack.InteractionCallback:
		// The vote is on file before the ack, so a click that Slack shows as taken is never lost.
		refusal := s.click(&data)
		s.ack(ctx, event.Request.EnvelopeID, nil)
		s.refuse(ctx, &data, refusal)
	case *socketmode.ErrorBadMessage:
		s.config.Log.Warn("could not read a message from Slack", "error", data.Cause)
		var envelope struct {
			ID string `json:"envelope_id"`
		}
		if json.Unmarshal(data.Message, &envelope) == nil {
			s.ack(ctx, envelope.ID, nil)
		}
	default:
		if event.Request != nil {
			s.ack(ctx, event.Request.EnvelopeID, nil)
		}
	}
}

func (s *session) ack(ctx context.Context, envelopeID string, answer *commandAnswer) {
	if envelopeID == "" {
		return
	}
	response := socketmode.Response{EnvelopeID: envelopeID}
	if answer != nil {
		response.Payload = answer
	}
	if err := s.socket.SendCtx(ctx, response); err != nil && ctx.Err() == nil {
		s.config.Log.Warn("could not acknowledge a message from Slack", "error", err)
	}
}
