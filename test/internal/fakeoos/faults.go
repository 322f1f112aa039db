package fakeoos

import (
	"io"
	"net/http"
	"strconv"
	"time"
)

// Fault is a way in which one request can go wrong.
type Fault string

// The faults. With all but LostReply the request has no effect.
const (
	Throttled           Fault = "throttled"
	ThrottledRetryAfter Fault = "throttled with a retry delay"
	InternalError       Fault = "internal error"
	HTMLBadGateway      Fault = "HTML 502"
	EmptyUnavailable    Fault = "empty 503"
	Hang                Fault = "hang"
	LostReply           Fault = "accepted, but the reply is lost"
)

// RetryAfter is the delay that ThrottledRetryAfter asks for.
const RetryAfter = 90 * time.Second

// Stage is how far a request has got.
type Stage int

// The stages at which a Hook is called.
const (
	// Received is before the request is checked or has any effect.
	Received Stage = iota
	// Accepted is after the request has had its effect, and before it is answered.
	Accepted
)

// Call describes a request to a Hook.
type Call struct {
	Action string
	Stage  Stage
	// Operation is the request's tag "noderepair-operation", if it has one.
	Operation string
}

// Hook holds a request up for as long as it runs, and may call the Server's
// methods. If it returns true, the connection is closed with no answer.
type Hook func(Call) (drop bool)

// switches are what tests have set.
type switches struct {
	down          bool
	denied        map[string]bool
	ecsDenied     bool
	ignoreTokens  bool
	unknownStatus bool
	listingDelay  time.Duration
	clockSkew     time.Duration
	faults        map[string][]Fault
	hook          Hook
}

// SetDown makes every request get a 503. Executions go on meanwhile.
func (s *Server) SetDown(down bool) { s.locked(func() { s.switches.down = down }) }

// SetDenied takes the RAM permission for an action away, or gives it back.
func (s *Server) SetDenied(action string, denied bool) {
	s.locked(func() { s.switches.denied[action] = denied })
}

// SetECSDenied takes away the ECS permissions, which shows only when an execution fails.
func (s *Server) SetECSDenied(denied bool) { s.locked(func() { s.switches.ecsDenied = denied }) }

// SetIgnoreTokens makes a repeated ClientToken start another execution.
func (s *Server) SetIgnoreTokens(ignore bool) { s.locked(func() { s.switches.ignoreTokens = ignore }) }

// SetUnknownStatus makes ListExecutions report a status that no client knows.
func (s *Server) SetUnknownStatus(unknown bool) {
	s.locked(func() { s.switches.unknownStatus = unknown })
}

// SetListingDelay hides executions from ListExecutions until they are that old.
func (s *Server) SetListingDelay(delay time.Duration) {
	s.locked(func() { s.switches.listingDelay = delay })
}

// SetClockSkew puts the clock that judges requests and keys, and dates answers, ahead by that much.
func (s *Server) SetClockSkew(skew time.Duration) { s.locked(func() { s.switches.clockSkew = skew }) }

// clock is called with the lock held.
func (s *Server) clock() time.Time { return s.config.Now().Add(s.switches.clockSkew) }

func (s *Server) stamp(w http.ResponseWriter) {
	s.locked(func() { w.Header().Set("Date", s.clock().UTC().Format(http.TimeFormat)) })
}

// SetHook replaces the hook. Nil removes it.
func (s *Server) SetHook(hook Hook) { s.locked(func() { s.switches.hook = hook }) }

// Inject queues faults for an action's next requests, one for each.
func (s *Server) Inject(action string, faults ...Fault) {
	s.locked(func() { s.switches.faults[action] = append(s.switches.faults[action], faults...) })
}

func describe(r *http.Request) Call {
	tags := parseTags(r.URL.Query().Get("Tags"))
	return Call{Action: r.Header.Get("X-Acs-Action"), Stage: Received, Operation: tags[operationTag]}
}

// arrive counts a request and returns what is in store for it.
func (s *Server) arrive(action string) (Fault, Hook) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls[action]++

	hook := s.switches.hook
	if hook == nil {
		hook = func(Call) bool { return false }
	}
	if s.switches.down {
		return EmptyUnavailable, hook
	}
	queued := s.switches.faults[action]
	if len(queued) == 0 {
		return "", hook
	}
	s.switches.faults[action] = queued[1:]
	return queued[0], hook
}

// failEarly acts out a fault that keeps the request from being handled, and reports whether it did.
func (s *Server) failEarly(w http.ResponseWriter, r *http.Request, fault Fault) bool {
	switch fault {
	case ThrottledRetryAfter:
		w.Header().Set("X-Acs-Retry-After", strconv.FormatInt(RetryAfter.Milliseconds(), 10))
		fallthrough
	case Throttled:
		refuse("Throttling.User", "Request was denied due to user flow control.").write(w)
	case InternalError:
		(&refusal{http.StatusInternalServerError, "InternalError", "The request failed with an unknown error."}).write(w)
	case HTMLBadGateway:
		w.Header().Set("Content-Type", "text/html")
		w.WriteHeader(http.StatusBadGateway)
		_, _ = io.WriteString(w, "<html><body><h1>502 Bad Gateway</h1></body></html>")
	case EmptyUnavailable:
		w.WriteHeader(http.StatusServiceUnavailable)
	case Hang:
		select {
		case <-r.Context().Done():
		case <-s.ctx.Done():
		}
		dropConnection()
	default:
		return false
	}
	return true
}

// dropConnection makes net/http close the connection without an answer.
func dropConnection() { panic(http.ErrAbortHandler) }
