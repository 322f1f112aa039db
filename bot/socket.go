package bot

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/gorilla/websocket"
	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"
	"golang.org/x/sync/errgroup"
)

// These replace slack-go's redials. It waits up to five minutes after a dial that failed, and not at all after a socket that ended.
const (
	redialAfter = 500 * time.Millisecond
	// redialLimit and one call that hangs add up to 30 seconds.
	redialLimit = 20 * time.Second
	// steadyAfter is the age from which a socket that ends is no sign of trouble. Slack ends one every few hours.
	steadyAfter = 5 * time.Second
)

const (
	// maxEnvelope is four times Slack's largest view. A larger frame ends the socket.
	maxEnvelope = 1 << 20
	// writeBuffer holds any ack, because Slack drops one that comes in several frames.
	writeBuffer = 32 << 10
	// maxHandlers is far above what the door lets in, because an envelope that queues for a handler misses its ack.
	maxHandlers = 1024
)

var (
	errSocketEnded = errors.New("the socket ended")
	// slack-go hides the reason that Slack gives.
	errTurnedAway = errors.New("the socket ended before Slack's hello. The app may have too many sockets, or Socket Mode may be off: run noderepair doctor")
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

// service is one call of Serve. Its answers outlive the socket that they were asked over.
type service struct {
	*Bot
	handlers Handlers
	began    time.Time
	answers  errgroup.Group
}

// Serve answers clicks, commands, mentions and App Home over Socket Mode until ctx ends, and returns
// once every handler has. It dials at once, and outlasts any outage.
func (b *Bot) Serve(ctx context.Context, handlers Handlers) {
	s := &service{Bot: b, handlers: handlers, began: time.Now()}
	s.answers.SetLimit(maxHandlers)
	defer func() { _ = s.answers.Wait() }() // no answer returns an error
	var delay time.Duration
	var lastError string
	for {
		steady, err := s.connect(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case steady:
			b.config.Log.Info("the socket to Slack ended; dialling again", "reason", err)
			delay, lastError = 0, ""
			continue
		case err.Error() != lastError:
			b.config.Log.Warn("not connected to Slack, so buttons and commands do not work; retrying", "error", err)
			lastError = err.Error()
		}
		delay = min(max(delay*3/2, redialAfter), redialLimit)
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
	}
}

// session is one socket.
type session struct {
	*service
	workspace *slack.AuthTestResponse
	socket    *socketmode.Client
	// over is closed when the socket has ended.
	over    <-chan struct{}
	greeted time.Time
}

// connect dials once, serves until the socket ends, and reports whether it had been steady.
func (s *service) connect(ctx context.Context) (steady bool, err error) {
	self, err := s.identity(ctx)
	if err != nil {
		return false, err
	}
	group, open := errgroup.WithContext(ctx)
	one := &session{service: s, workspace: self, socket: s.newSocket(), over: open.Done()}
	group.Go(func() error { return one.socket.RunContext(open) })
	group.Go(func() error { return one.receive(ctx) })
	err = explainAppToken(group.Wait())
	s.config.Connected(0)
	if one.greeted.IsZero() && errors.Is(err, errSocketEnded) {
		err = errTurnedAway
	}
	return !one.greeted.IsZero() && time.Since(one.greeted) >= steadyAfter, err
}

func (b *Bot) newSocket() *socketmode.Client {
	dialer := *websocket.DefaultDialer
	dialer.HandshakeTimeout, dialer.WriteBufferSize = callTimeout, writeBuffer
	return socketmode.New(b.config.api(&oneDial{client: b.client}), socketmode.OptionDialer(&dialer), socketmode.OptionReadLimit(maxEnvelope))
}

// oneDial fails every call but the first, which is how a session learns that slack-go wants to redial.
type oneDial struct {
	client *pacedClient
	spent  bool
}

func (d *oneDial) Do(request *http.Request) (*http.Response, error) {
	if d.spent {
		return nil, errSocketEnded
	}
	d.spent = true
	return d.client.Do(request)
}

// receive keeps the client's channel drained, because pongs stop when it is full.
func (s *session) receive(ctx context.Context) error {
	for {
		select {
		case <-s.over:
			return errSocketEnded
		case event := <-s.socket.Events:
			if err := s.take(ctx, event); err != nil {
				return err
			}
		}
	}
}

func (s *session) take(ctx context.Context, event socketmode.Event) error {
	switch data := event.Data.(type) {
	case *slack.ConnectionErrorEvent:
		return data.ErrorObj
	case *slack.IncomingEventError:
		if errors.Is(data.ErrorObj, websocket.ErrReadLimit) {
			s.config.Log.Warn(fmt.Sprintf("refused a message from Slack of over %d MiB, which ends the socket", maxEnvelope>>20))
		}
		return nil
	}
	if event.Type == socketmode.EventTypeHello {
		s.greeted = time.Now()
		s.config.Log.Info("connected to Slack")
		s.config.Connected(max(event.Request.NumConnections, 1))
		return nil
	}
	came := time.Now()
	s.answers.Go(func() error {
		s.answer(ctx, event, came)
		return nil
	})
	return nil
}
