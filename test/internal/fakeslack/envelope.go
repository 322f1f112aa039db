package fakeslack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"time"
)

// maxAck is the size from which Slack drops an ack without a word.
const maxAck = 20480

var (
	// ErrNotConnected means that the app had no socket, or that it closed before the ack.
	ErrNotConnected = errors.New("the bot is not connected to Slack")
	// ErrNoAnswer means that the app was connected but did not answer in time.
	ErrNoAnswer = errors.New("the bot did not answer")
)

type envelope struct {
	ID             string          `json:"envelope_id"`
	Type           string          `json:"type"`
	Payload        json.RawMessage `json:"payload"`
	AcceptsPayload bool            `json:"accepts_response_payload"`
	// Only an event has these.
	RetryAttempt *int    `json:"retry_attempt,omitempty"`
	RetryReason  *string `json:"retry_reason,omitempty"`
}

// unacked is an envelope that may still be acked. It outlives its socket, since a client may send
// the ack over the next one.
type unacked struct {
	envelope
	owed  int
	acked chan json.RawMessage // has room for an ack of each copy
}

var responseURLMember = regexp.MustCompile(`"response_url"\s*:\s*"[^"]*"`)

// SendEnvelope sends any frame, well formed or not, and returns the payload of its ack. It waits
// for a socket until ctx ends. A frame with no envelope_id wants no ack. The frame goes as it is,
// except that a response_url is pointed here; what is posted to it shows up in Messages.
func (s *Server) SendEnvelope(ctx context.Context, frame []byte) (json.RawMessage, error) {
	k, err := s.awaitSocket(ctx)
	if err != nil {
		return nil, err
	}
	var e envelope
	_ = json.Unmarshal(frame, &e) // a broken frame is the caller's point
	if e.ID == "" {
		k.send(frame)
		return nil, nil
	}
	r := s.newResponder(k, s.senderOf(e.Payload), Channel, nil)
	frame = responseURLMember.ReplaceAllLiteral(frame, fmt.Appendf(nil, `"response_url":%q`, r.url))
	return s.deliver(k, e, frame)
}

// senderOf gives the name of the user behind a payload, or the id of one who is not in Users.
func (s *Server) senderOf(payload json.RawMessage) string {
	var sender struct {
		UserID string `json:"user_id"`
		User   User   `json:"user"`
	}
	_ = json.Unmarshal(payload, &sender) // a broken payload has no sender
	id := cmp.Or(sender.UserID, sender.User.ID)
	user, _ := users(s.Users()).byID(id)
	return cmp.Or(user.Name, id, "unknown")
}

func (s *Server) awaitSocket(ctx context.Context) (*socket, error) {
	for {
		k, newSocket := s.pickSocket()
		if k != nil {
			return k, nil
		}
		select {
		case <-newSocket:
		case <-s.closed:
			return nil, ErrNotConnected
		case <-ctx.Done():
			return nil, fmt.Errorf("%w: %w", ErrNotConnected, ctx.Err())
		}
	}
}

// pickSocket returns any one socket or, if there is none, a signal for the next.
func (s *Server) pickSocket() (*socket, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.sockets) == 0 {
		return nil, s.newSocket
	}
	return s.sockets[s.random.IntN(len(s.sockets))], nil
}

// deliver sends the frame of an envelope, once unless it is to be repeated, and returns the payload of its first ack.
func (s *Server) deliver(k *socket, e envelope, frame []byte) (json.RawMessage, error) {
	sent := s.expectAcks(e)
	copies := cap(sent.acked)
	for range copies {
		k.send(frame)
	}
	payload, err := s.awaitAck(k, e, sent.acked)
	if err == nil && copies > 1 {
		_, _ = s.awaitAck(k, e, sent.acked) // the first ack stands, and a late second one is a violation
	}
	return payload, err
}

func (s *Server) expectAcks(e envelope) unacked {
	s.mu.Lock()
	defer s.mu.Unlock()
	copies := 1
	if s.repeatNext {
		copies, s.repeatNext = 2, false
	}
	s.unacked[e.ID] = unacked{e, copies, make(chan json.RawMessage, copies)}
	return s.unacked[e.ID]
}

func (s *Server) awaitAck(k *socket, e envelope, acked chan json.RawMessage) (json.RawMessage, error) {
	select {
	case payload := <-acked:
		return payload, nil
	case <-k.ended:
		if len(acked) > 0 {
			return <-acked, nil
		}
		return nil, fmt.Errorf("%w: the socket closed before the ack", ErrNotConnected)
	case <-time.After(s.config.AckTimeout):
		s.mu.Lock()
		defer s.mu.Unlock()
		s.violate("socket: no ack for a %s envelope within %s", e.Type, s.config.AckTimeout)
		return nil, fmt.Errorf("%w: no ack within %s", ErrNoAnswer, s.config.AckTimeout)
	}
}

func (s *Server) receiveAck(frame []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var ack envelope
	err := json.Unmarshal(frame, &ack)
	sent, expected := s.unacked[ack.ID]
	switch {
	case err != nil:
		s.violate("socket: a frame is not an ack: %v", err)
	case len(frame) >= maxAck:
		s.violate("socket: an ack of %d bytes is dropped", len(frame))
	case !expected:
		s.violate("socket: an ack for %q, which is unknown or already acked", ack.ID)
	default:
		if !sent.AcceptsPayload && !isAbsent(ack.Payload) {
			s.violate("socket: a payload in the ack for a %s envelope, which accepts none", sent.Type)
		}
		sent.owed--
		if s.unacked[ack.ID] = sent; sent.owed == 0 {
			delete(s.unacked, ack.ID)
		}
		sent.acked <- ack.Payload
	}
}
