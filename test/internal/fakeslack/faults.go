package fakeslack

import (
	"io"
	"net/http"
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
