package fakeslack

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
)

const (
	appMention    = "app_mention"
	appHomeOpened = "app_home_opened"
	eventRetries  = 3
)

// Event is something that the app was told of.
type Event struct {
	// ID is its event_id, for Resend.
	ID string `json:"event_id"`
	// TS is the ts of a mention's own message.
	TS string `json:"ts"`
}

type eventPayload struct {
	Type        string     `json:"type"`
	TeamID      string     `json:"team_id"`
	AppID       string     `json:"api_app_id"`
	EventID     string     `json:"event_id"`
	EventTime   int64      `json:"event_time"`
	IsExtShared bool       `json:"is_ext_shared_channel"`
	Event       innerEvent `json:"event"`
}

type innerEvent struct {
	Type       string   `json:"type"`
	User       string   `json:"user"`
	Channel    string   `json:"channel"`
	EventTS    string   `json:"event_ts"`
	Text       string   `json:"text,omitempty"`
	TS         string   `json:"ts,omitempty"`
	ThreadTS   string   `json:"thread_ts,omitempty"`
	Team       string   `json:"team,omitempty"`
	UserTeam   string   `json:"user_team,omitempty"`
	SourceTeam string   `json:"source_team,omitempty"`
	Tab        string   `json:"tab,omitempty"`
	View       wireView `json:"view,omitzero"`
}

type sentEvent struct {
	payload json.RawMessage
	sends   int
}

// Resend delivers an event again, as if its ack had been lost, and returns after the ack.
func (s *Server) Resend(ctx context.Context, eventID string) error {
	s.mu.Lock()
	event := s.events[eventID]
	s.mu.Unlock()
	if event == nil {
		return fmt.Errorf("no event has the id %q", eventID)
	}
	return s.deliverEvent(ctx, event)
}

func (s *Server) sendEvent(ctx context.Context, inner innerEvent) (Event, error) {
	if !slices.Contains(s.app.events, inner.Type) {
		return Event{}, fmt.Errorf("%w: the manifest does not subscribe to %s", ErrUnheard, inner.Type)
	}
	id := "Ev" + rand.Text()
	s.mu.Lock()
	channel, _ := s.channelByID(inner.Channel)
	event := &sentEvent{payload: encode(eventPayload{
		Type: "event_callback", TeamID: TeamID, AppID: appID, EventID: id, EventTime: s.config.Now().Unix(),
		IsExtShared: channel.IsExtShared, Event: inner,
	})}
	s.events[id] = event
	s.mu.Unlock()
	return Event{ID: id, TS: inner.TS}, s.deliverEvent(ctx, event)
}

// deliverEvent sends an event until it is acked. Unlike Slack it does not wait between the tries.
func (s *Server) deliverEvent(ctx context.Context, event *sentEvent) (err error) {
	for range 1 + eventRetries {
		var k *socket
		if k, err = s.awaitSocket(ctx); err != nil {
			return err
		}
		e := s.nextAttempt(event)
		if _, err = s.deliver(k, e, encode(e)); err == nil {
			return nil
		}
	}
	return err
}

func (s *Server) nextAttempt(event *sentEvent) envelope {
	s.mu.Lock()
	defer s.mu.Unlock()
	attempt, reason := event.sends, ""
	if attempt > 0 {
		reason = "timeout"
	}
	event.sends++
	return envelope{ID: rand.Text(), Type: "events_api", Payload: event.payload, RetryAttempt: &attempt, RetryReason: &reason}
}
