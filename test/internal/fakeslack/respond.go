package fakeslack

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"
)

const (
	responseURLUses = 5
	responseURLLife = 30 * time.Minute
	// inAck is the source of an answer that came as the payload of an ack.
	inAck = "ack"
)

// responder is the response URL of one command or click.
type responder struct {
	url      string
	userName string
	channel  string
	clicked  *Message // nil for a command
	expires  time.Time
	uses     int
	replies  chan Reply // has room for every use, and for the ack
}

// response is the body of a post to a response URL, or the payload of a command's ack.
type response struct {
	ResponseType    string          `json:"response_type"`
	Text            string          `json:"text"`
	Blocks          json.RawMessage `json:"blocks"`
	ThreadTS        string          `json:"thread_ts"`
	ReplaceOriginal *bool           `json:"replace_original"`
	DeleteOriginal  bool            `json:"delete_original"`
}

func (s *Server) newResponder(k *socket, userName, channel string, clicked *Message) *responder {
	id := rand.Text()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.responders[id] = &responder{
		url:      "http://" + k.host + "/respond/" + id,
		userName: userName,
		channel:  channel,
		clicked:  clicked,
		expires:  s.config.Now().Add(responseURLLife),
		replies:  make(chan Reply, responseURLUses+1),
	}
	return s.responders[id]
}

func (s *Server) serveResponseURL(w http.ResponseWriter, r *http.Request) {
	if refused := s.useResponseURL(r, readBody(r)); refused != nil {
		// The status is undocumented. With a 200, only a client that reads the body notices.
		writeAnswer(w, http.StatusOK, refused)
		return
	}
	writeAnswer(w, http.StatusOK, accepted)
}

func (s *Server) useResponseURL(request *http.Request, body []byte) (refused *refusal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch r := s.responders[request.PathValue("id")]; {
	case r == nil:
		refused = refuse("invalid_url")
	case s.config.Now().After(r.expires):
		refused = refuse("expired_url")
	case r.uses == responseURLUses:
		refused = refuse("used_url")
	case mediaType(request) != "application/json":
		refused = refuse("invalid_payload", "the body must be application/json")
	default:
		r.uses++
		refused = s.respond("response_url", r, body)
	}
	s.violateBy("response_url", refused)
	return refused
}

func (s *Server) respondInAck(r *responder, payload json.RawMessage) error {
	if isAbsent(payload) {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if refused := s.respond(inAck, r, payload); refused != nil {
		return s.refuseAck(refused)
	}
	return nil
}

// refuseAck records a refused payload, and words it for whoever waits for it. The caller holds s.mu.
func (s *Server) refuseAck(refused *refusal) error {
	s.violateBy(inAck, refused)
	return fmt.Errorf("the bot's answer was refused: %s", refused)
}

// respond carries out a response. The caller holds s.mu.
func (s *Server) respond(source string, r *responder, raw []byte) *refusal {
	var asked response
	if err := json.Unmarshal(raw, &asked); err != nil {
		return refuse("invalid_payload", err.Error())
	}
	if asked.DeleteOriginal {
		s.messages = slices.DeleteFunc(s.messages, func(m *Message) bool { return m == r.clicked })
		return nil
	}
	at := place{r.channel, asked.ThreadTS}
	if refused := s.checkParent(at); refused != nil {
		return refused
	}
	body, refused := s.accept(source, asked.Text, asked.Blocks)
	if refused != nil {
		return refused
	}
	switch {
	case r.clicked != nil && (asked.ReplaceOriginal == nil || *asked.ReplaceOriginal):
		r.clicked.edit(body)
	case asked.ResponseType == "in_channel":
		s.store(body, at, "")
	default:
		s.whisper(source, body, at, r.userName)
	}
	r.replies <- Reply{Text: body.text, Blocks: body.blocks, Shown: body.shown}
	return nil
}
