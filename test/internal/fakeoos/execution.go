package fakeoos

import (
	"encoding/json"
	"net/url"
	"time"
)

const operationTag = "noderepair-operation"

const (
	statusStarted   = "Started"
	statusQueued    = "Queued"
	statusRunning   = "Running"
	statusWaiting   = "Waiting"
	statusSuccess   = "Success"
	statusFailed    = "Failed"
	statusCancelled = "Cancelled"
)

// Execution is something that OOS agreed to start.
type Execution struct {
	ID, InstanceID string
	// Operation is the tag "noderepair-operation".
	Operation string
	Status    string
}

// Executions lists all that was accepted, oldest first, whether or not ListExecutions shows it yet.
func (s *Server) Executions() []Execution {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []Execution
	for _, e := range s.executions {
		all = append(all, Execution{ID: e.id, InstanceID: e.instanceID(), Operation: e.tags[operationTag], Status: e.status})
	}
	return all
}

type execution struct {
	id         string
	request    url.Values
	template   string
	parameters parameters
	tags       map[string]string
	created    time.Time

	// Guarded by the Server's lock.
	state
	updated  time.Time
	absorbed int // repeats of its call
}

type state struct{ status, message, outputs string }

func succeeded(output string, values ...string) state {
	outputs, _ := json.Marshal(map[string][]string{output: append([]string{}, values...)}) // strings always marshal
	return state{status: statusSuccess, outputs: string(outputs)}
}

func failed(message string) state { return state{status: statusFailed, message: message} }

func (s state) finished() bool {
	return s.status == statusSuccess || s.status == statusFailed || s.status == statusCancelled
}

func (e *execution) instanceID() string { return e.parameters.Targets.ResourceIDs[0] }

// execute takes an execution to its end, whether or not anyone asks about it.
func (s *Server) execute(e *execution) {
	for _, status := range []string{statusQueued, statusRunning} {
		if !s.pause() || !s.move(e, state{status: status}) {
			return
		}
	}
	if end := s.perform(e); s.pause() {
		s.move(e, end)
	}
}

func (s *Server) perform(e *execution) state {
	s.mu.Lock()
	target, ecsDenied := s.instances[e.instanceID()], s.switches.ecsDenied
	private, isPrivate := s.templates[e.template]
	s.mu.Unlock()

	switch {
	case ecsDenied:
		return failed("StandIn.Forbidden: the caller may not call ecs:DescribeInstances.")
	case isPrivate:
		return s.runPrivate(e, private, target)
	case e.template == runCommandTemplate:
		return s.runCommand(e, target)
	default:
		return s.reboot(e, target)
	}
}

// move changes an execution's state unless it is final, and reports whether it did.
func (s *Server) move(e *execution, next state) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e.finished() {
		return false
	}
	e.state, e.updated = next, s.config.Now()
	return true
}

// pause lets one pace go by. It returns false once the Server is closed.
func (s *Server) pause() bool {
	select {
	case <-s.config.After(s.config.Pace):
		return true
	case <-s.ctx.Done():
		return false
	}
}
