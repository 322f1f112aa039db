package fakeoos

import (
	"maps"
	"net/http"
	"slices"
	"time"
)

// Start is a call of StartExecution that was accepted.
type Start struct {
	// At is when the call came in, however long a Hook then held it.
	At         time.Time
	InstanceID string
	Tags       map[string]string
	// Reboots is set for the template that reboots, and Forced if that cuts the power.
	Reboots, Forced bool
	// Failed is set once the execution has failed or been cancelled.
	Failed bool
	// Repeats counts the later calls that its ClientToken absorbed.
	Repeats int
}

// Starts lists what Executions does, with what each call asked for and when.
func (s *Server) Starts() []Start {
	s.mu.Lock()
	defer s.mu.Unlock()
	starts := make([]Start, len(s.executions))
	for i, e := range s.executions {
		starts[i] = Start{
			At: s.arrivalOf(e), InstanceID: e.instanceID(), Tags: maps.Clone(e.tags),
			Reboots: e.template == rebootTemplate, Forced: e.parameters.ForceStop,
			Failed: e.finished() && e.status != statusSuccess, Repeats: e.absorbed,
		}
	}
	return starts
}

type arrival struct {
	token string
	at    time.Time
}

func (s *Server) recordArrival(r *http.Request) {
	if token := r.URL.Query().Get("ClientToken"); token != "" {
		s.locked(func() { s.arrivals = append(s.arrivals, arrival{token, s.config.Now()}) })
	}
}

// arrivalOf passes over earlier calls with the token, which were refused. It is called with the lock held.
func (s *Server) arrivalOf(e *execution) time.Time {
	for _, call := range slices.Backward(s.arrivals) {
		if call.token == e.request.Get("ClientToken") && !call.at.After(e.created) {
			return call.at
		}
	}
	return e.created
}
