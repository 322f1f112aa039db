package fakeslack

import (
	"bytes"
	"io"
	"net/http"
)

// Breakage is a way for a Web API method to fail that is more than an error code.
type Breakage int

// Only with ErrorAfterEffect does the call take effect.
const (
	// Mended is a method that works.
	Mended Breakage = iota
	// Hang never answers. The connection drops when the breakage ends.
	Hang
	// HTMLError is a 503 with a web page.
	HTMLError
	// BareRateLimit is a 429 without Retry-After.
	BareRateLimit
	// BareRefusal is {"ok":false} and nothing else.
	BareRefusal
	// EndlessReply begins as a good answer and goes on until the client hangs up.
	EndlessReply
	// ErrorAfterEffect carries the call out and then answers internal_error.
	ErrorAfterEffect
)

type breakage struct {
	kind  Breakage
	ended chan struct{}
}

// Break makes every call of a Web API method fail in that way, until it is Mended.
func (s *Server) Break(method string, kind Breakage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old, found := s.breakages[method]; found {
		close(old.ended)
	}
	s.breakages[method] = breakage{kind, make(chan struct{})}
}

// serveBroken answers a call if its method is broken, and reports whether it is.
func (s *Server) serveBroken(w http.ResponseWriter, r *http.Request, body []byte) bool {
	s.mu.Lock()
	broken := s.breakages[r.PathValue("method")]
	s.mu.Unlock()
	switch broken.kind {
	case Mended:
		return false
	case Hang:
		select {
		case <-broken.ended:
		case <-s.closed:
		case <-r.Context().Done():
		}
		panic(http.ErrAbortHandler)
	case HTMLError:
		serveOutagePage(w)
	case BareRateLimit:
		w.WriteHeader(http.StatusTooManyRequests)
	case BareRefusal:
		writeAnswer(w, http.StatusOK, reply{})
	case EndlessReply:
		for _, err := io.WriteString(w, `{"ok":true,"padding":"`); err == nil; {
			_, err = w.Write(padding)
		}
	case ErrorAfterEffect:
		_, _ = s.answerCall(r, body) // the answer is what gets lost
		writeAnswer(w, http.StatusOK, refuse("internal_error"))
	}
	return true
}

var padding = bytes.Repeat([]byte("x"), 1<<16)
