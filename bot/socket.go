package bot

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackevents"
	"github.com/slack-go/slack/socketmode"
	"golang.org/x/sync/errgroup"
)

const (
	// redialAfter replaces slack-go's back-off, which after a long outage leaves the buttons dead for five more minutes.
	redialAfter = 2 * time.Second
	redialLimit = 30 * time.Second
	// maxHandlers is far above any crowd, because an envelope that queues for a handler misses its ack.
	maxHandlers = 256
)

// Handlers answer people, many at once. The bot acknowledges for them inside Slack's three seconds.
type Handlers struct {
	// Click records a click. Its context ends two seconds after the click came.
	Click func(context.Context, Click) Answer
	// Command answers a slash command or a mention. Its context ends after 20 seconds.
	Command func(context.Context, Command) Page
	// Home draws App Home for a member of the workspace who has opened it.
	Home func(ctx context.Context, userID string) Page
}

// Serve answers clicks, commands, mentions and App Home over Socket Mode until ctx ends. It outlasts any outage.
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
	s := &session{Bot: b, handlers: handlers, workspace: self, socket: socketmode.New(b.api)}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.socket.RunContext(ctx) })
	group.Go(func() error { return s.receive(ctx) })
	err = group.Wait()
	b.config.Connected(0)
	return s.greeted, explainAppToken(err)
}

type session struct {
	*Bot
	handlers  Handlers
	workspace *slack.AuthTestResponse
	socket    *socketmode.Client
	greeted   bool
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
			switch event.Type {
			case socketmode.EventTypeHello:
				s.greeted = true
				s.config.Log.Info("connected to Slack")
				s.config.Connected(max(event.Request.NumConnections, 1))
			case socketmode.EventTypeConnecting:
				s.config.Connected(0)
			}
			came := time.Now()
			answers.Go(func() error {
				s.answer(ctx, event, came)
				return nil
			})
		}
	}
}

// answer acknowledges every envelope, understood or not.
func (s *session) answer(ctx context.Context, event socketmode.Event, came time.Time) {
	e := envelope{came: came}
	if event.Request != nil {
		e.id, e.takesPayload = event.Request.EnvelopeID, event.Request.AcceptsResponsePayload
	}
	switch data := event.Data.(type) {
	case slack.SlashCommand:
		s.command(ctx, e, &data)
	case slack.InteractionCallback:
		s.interact(ctx, interaction{&data, e})
	case slackevents.EventsAPIEvent:
		s.ack(ctx, e, nil)
		s.event(ctx, data)
	case *socketmode.ErrorBadMessage:
		s.config.Log.Warn("could not read a message from Slack", "error", data.Cause)
		var unread struct {
			ID string `json:"envelope_id"`
		}
		if json.Unmarshal(data.Message, &unread) == nil {
			s.ack(ctx, envelope{id: unread.ID}, nil)
		}
	default:
		s.ack(ctx, e, nil)
	}
}

// envelope is what a command, a click or an event came in.
type envelope struct {
	id           string
	came         time.Time
	takesPayload bool
}

// ackIfLate acks at the last moment, unless inTime is called before. If that reports true, the ack is the caller's to send.
func (s *session) ackIfLate(ctx context.Context, e envelope, payload any) (inTime func() bool) {
	return time.AfterFunc(time.Until(e.came.Add(ackWithin)), func() { s.ack(ctx, e, payload) }).Stop
}

func (s *session) ack(ctx context.Context, e envelope, payload any) {
	if e.id == "" {
		return
	}
	response := socketmode.Response{EnvelopeID: e.id}
	if e.takesPayload {
		response.Payload = payload
	}
	if err := s.socket.SendCtx(ctx, response); err != nil && ctx.Err() == nil {
		s.config.Log.Warn("could not acknowledge a message from Slack", "error", err)
	}
}
