package bot

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackevents"
	"github.com/slack-go/slack/socketmode"
)

// envelope is what a command, a click or an event came in.
type envelope struct {
	id           string
	came         time.Time
	takesPayload bool
	// receipt is set for a command or a click.
	receipt *receipt
}

// receipt keeps an ack, for when its envelope comes again.
type receipt struct {
	// written is closed once payload is set.
	written chan struct{}
	payload any
}

// answer acknowledges every envelope, understood or not.
func (s *session) answer(ctx context.Context, event socketmode.Event, came time.Time) {
	e := envelope{came: came}
	if event.Request != nil {
		e.id, e.takesPayload = event.Request.EnvelopeID, event.Request.AcceptsResponsePayload
	}
	switch data := event.Data.(type) {
	case slack.SlashCommand:
		s.once(ctx, e, data.TriggerID, func(e envelope) { s.command(ctx, e, &data) })
	case slack.InteractionCallback:
		s.once(ctx, e, data.TriggerID, func(e envelope) { s.interact(ctx, interaction{&data, e}) })
	case slackevents.EventsAPIEvent:
		s.ack(ctx, e, nil)
		s.event(ctx, data, event.Request.RetryAttempt > 0)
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

// once has answer see to a command or a click, which it must ack exactly once. A second copy only gets the same
// ack. The trigger id tells it from a second click, even if it comes in a new envelope.
func (s *session) once(ctx context.Context, e envelope, triggerID string, answer func(envelope)) {
	first, isNew := s.receipts.add(cmp.Or(triggerID, e.id), &receipt{written: make(chan struct{})})
	if isNew {
		e.receipt = first
		answer(e)
		return
	}
	select {
	case <-first.written:
		s.ack(ctx, e, first.payload)
	case <-ctx.Done():
	}
}

// ackIfLate acks at the last moment, unless inTime is called before. If that reports true, the ack is the caller's to send.
func (s *session) ackIfLate(ctx context.Context, e envelope, payload any) (inTime func() bool) {
	return time.AfterFunc(time.Until(e.came.Add(ackWithin)), func() { s.ack(ctx, e, payload) }).Stop
}

// ack reports whether the payload is on its way. It is not if the envelope takes none, or if the socket has ended.
func (s *session) ack(ctx context.Context, e envelope, payload any) (carried bool) {
	if e.receipt != nil {
		e.receipt.payload = payload
		close(e.receipt.written)
	}
	if e.id == "" || s.isOver() {
		return false
	}
	response := socketmode.Response{EnvelopeID: e.id}
	if e.takesPayload {
		response.Payload = payload
	}
	queueing, cancel := context.WithTimeout(ctx, ackWithin) // a full queue never empties once its socket has ended
	defer cancel()
	err := s.socket.SendCtx(queueing, response)
	if err != nil && ctx.Err() == nil {
		s.config.Log.Warn("could not acknowledge a message from Slack", "error", err)
	}
	return err == nil && e.takesPayload
}

func (s *session) isOver() bool {
	select {
	case <-s.over:
		return true
	default:
		return false
	}
}
