package fakeslack

import (
	"cmp"
	"io"
	"net/http"
	"slices"
)

// SetDown starts or ends an outage: sockets drop, and every request gets a 503 with an HTML body.
func (s *Server) SetDown(down bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = down
	if down {
		s.dropSockets()
	}
}

// Disconnect ends every socket with a reason, such as "warning", "refresh_requested" or "link_disabled".
func (s *Server) Disconnect(reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, k := range s.sockets {
		k.notify(notice{Type: "disconnect", Reason: reason})
	}
	s.dropSockets()
}

// SetCrowded starts or ends a time in which each new socket opens, is told too_many_websockets, and closes.
func (s *Server) SetCrowded(crowded bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.crowded = crowded
}

// StopPings leaves the sockets that are open now without pings, as a dead link would. They stay open.
func (s *Server) StopPings() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, k := range s.sockets {
		k.silent.Store(true)
	}
}

// RepeatNextEnvelope has the next envelope sent twice in a row, with one id. Each copy needs an ack.
func (s *Server) RepeatNextEnvelope() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.repeatNext = true
}

// SetRevoked revokes both tokens, which drops the sockets, or makes them good again.
func (s *Server) SetRevoked(revoked bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.revoked = revoked
	if revoked {
		s.dropSockets()
	}
}

// DeleteMessage deletes a message as a person would, and reports whether it was there. Its replies
// stay in Messages. The app is not told, so the calls that then fail on it are no violations.
func (s *Server) DeleteMessage(ts string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := len(s.messages)
	s.messages = slices.DeleteFunc(s.messages, func(m *Message) bool { return m.TS == ts })
	if len(s.messages) == before {
		return false
	}
	s.deleted[ts] = true
	return true
}

// SetArchived archives a channel, or brings it back. The calls that fail on that are no violations.
func (s *Server) SetArchived(channel string, archived bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range s.channels {
		if s.channels[i].ID == channel {
			s.channels[i].IsArchived, s.archived[channel] = archived, true
		}
	}
}

// provoked reports whether a call was refused for what a test did behind the app's back. The caller holds s.mu.
func (s *Server) provoked(c call, code string) bool {
	switch code {
	case "token_revoked":
		return s.revoked
	case "is_archived":
		return s.archived[cmp.Or(c.args.Get("channel"), c.args.Get("channel_id"))]
	case "message_not_found", "thread_not_found":
		return s.deleted[cmp.Or(c.args.Get("ts"), c.args.Get("thread_ts"), c.args.Get("message_ts"))]
	}
	return false
}

// Fail makes every call of a Web API method fail with an error code, such as "internal_error", and
// have no effect. "ratelimited" comes as a 429 that asks for a second's wait. An empty code ends it.
func (s *Server) Fail(method, code string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if code == "" {
		delete(s.failures, method)
		return
	}
	s.failures[method] = refuse(code)
	if code == "ratelimited" {
		s.failures[method].retryAfter = 1
	}
}

// LoseNextPostReply makes the next chat.postMessage store its message and then drop the connection.
func (s *Server) LoseNextPostReply() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.loseReply = true
}

// RefuseNextBlocks makes the next message with blocks fail as invalid_blocks, however good they
// are, be it a post, an update or a response. An ack is spared: the app would never hear of it.
func (s *Server) RefuseNextBlocks() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refuseBlocks = true
}

// OnStored has hook called when chat.postMessage or chat.update has stored a message. The call is
// answered only once hook returns, so that a test can kill the bot in between. An update has
// Edits above zero. The hook may call the Server, and nil removes it.
func (s *Server) OnStored(hook func(Message)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onStored = hook
}

func (s *Server) afterStore(m Message) {
	s.mu.Lock()
	hook, lose := s.onStored, s.loseReply && m.Edits == 0
	if lose {
		s.loseReply = false
	}
	s.mu.Unlock()
	if hook != nil {
		hook(m)
	}
	if lose {
		panic(http.ErrAbortHandler)
	}
}

func serveOutagePage(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/html")
	w.WriteHeader(http.StatusServiceUnavailable)
	_, _ = io.WriteString(w, "<html><body><h1>503 Service Unavailable</h1></body></html>") // the client may be gone
}
