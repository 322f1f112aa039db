package fakeoos

import (
	"maps"
	"time"
)

// Start is a call of StartExecution that was accepted.
type Start struct {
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
			At: e.created, InstanceID: e.instanceID(), Tags: maps.Clone(e.tags),
			Reboots: e.template == rebootTemplate, Forced: e.parameters.ForceStop,
			Failed: e.finished() && e.status != statusSuccess, Repeats: e.absorbed,
		}
	}
	return starts
}
