// Package fakeoos is a strict stand-in for Alibaba Cloud OOS, API version 2019-06-01.
//
// It checks signatures and parameters, and hands the script that it was sent to
// an Instance. Where the real service's behaviour is not documented it refuses,
// with a code that starts with "StandIn." so that no client comes to rely on it.
package fakeoos

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"
)

// The actions that the stand-in serves.
const (
	StartExecution  = "StartExecution"
	ListExecutions  = "ListExecutions"
	CancelExecution = "CancelExecution"
	GetTemplate     = "GetTemplate"
)

// Instance is an ECS instance as its cloud agent and the hypervisor see it.
type Instance interface {
	// Run returns the script's merged output and its exit code.
	Run(ctx context.Context, script string) (string, int)
	// Reboot asks the machine to restart, which a hung one ignores. ForceReboot cuts its power.
	Reboot()
	ForceReboot()
	PowerOff()
	// Online reports whether the cloud agent can take a command.
	Online() bool
}

// Config sets up a Server. The zero clock and pace suit a demo.
type Config struct {
	Region, AccessKeyID, AccessKeySecret string
	// Pace is the time spent in each of Started, Queued and Running. The default is 300ms.
	Pace time.Duration
	// Now and After replace the real clock.
	Now   func() time.Time
	After func(time.Duration) <-chan time.Time
}

// Server is the stand-in. Serve it at "/" of a loopback listener.
type Server struct {
	config  Config
	ctx     context.Context // ends at Close
	stop    context.CancelFunc
	running sync.WaitGroup

	mu         sync.Mutex
	switches   switches
	instances  map[string]*instance
	templates  map[string]Template
	executions []*execution // oldest first
	keys       map[string]key
	nonces     map[string]bool
	calls      map[string]int
	repeats    int
	violations []string
	arrivals   []arrival
}

// New returns a Server with no instances.
func New(config Config) *Server {
	config.Pace = cmp.Or(config.Pace, 300*time.Millisecond)
	if config.Now == nil {
		config.Now = time.Now
	}
	if config.After == nil {
		config.After = time.After
	}
	ctx, stop := context.WithCancel(context.Background())
	return &Server{
		config:    config,
		ctx:       ctx,
		stop:      stop,
		switches:  switches{denied: map[string]bool{}, faults: map[string][]Fault{}},
		instances: map[string]*instance{},
		templates: map[string]Template{},
		keys:      map[string]key{config.AccessKeyID: {secret: config.AccessKeySecret}},
		nonces:    map[string]bool{},
		calls:     map[string]int{},
	}
}

// Close ends hanging requests and running executions, and waits for the latter.
func (s *Server) Close() {
	s.locked(s.stop)
	s.running.Wait()
}

// AddInstance makes an instance known under its ECS id.
func (s *Server) AddInstance(id string, i Instance) {
	s.locked(func() { s.instances[id] = &instance{Instance: i} })
}

// Calls counts the requests for an action, whatever became of them.
func (s *Server) Calls(action string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[action]
}

// Repeats counts the StartExecution calls whose ClientToken had already started
// an execution. Executions does not show them, since the token absorbs them.
func (s *Server) Repeats() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.repeats
}

// Violations lists the requests that were refused as the client's mistake.
func (s *Server) Violations() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.violations)
}

// ServeHTTP answers one API call.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.stamp(w)
	s.recordArrival(r)
	call := describe(r)
	fault, hook := s.arrive(call.Action)
	if hook(call) {
		dropConnection()
	}
	if s.failEarly(w, r, fault) {
		return
	}
	body, refused := s.handle(r, call.Action)
	if refused != nil {
		refused.write(w)
		return
	}
	call.Stage = Accepted
	if hook(call) || fault == LostReply {
		dropConnection()
	}
	writeJSON(w, http.StatusOK, body)
}

// reply is the body of every answer, of which each action fills its part.
type reply struct {
	RequestID   string                           `json:"RequestId"`
	Code        string                           `json:",omitempty"`
	Message     string                           `json:",omitempty"`
	Execution   *executionView[string]           `json:",omitempty"`
	Executions  []executionView[json.RawMessage] `json:",omitzero"`
	Template    *templateView                    `json:",omitempty"`
	Credentials *grant                           `json:",omitempty"`
	MaxResults  int                              `json:",omitempty"`
	TotalCount  *int                             `json:",omitempty"`
	NextToken   string                           `json:",omitempty"`
}

func (s *Server) handle(r *http.Request, name string) (reply, *refusal) {
	s.mu.Lock()
	defer s.mu.Unlock()

	var body reply
	query, refused := s.admit(r, name)
	if refused == nil {
		if s.switches.denied[name] {
			return body, &refusal{http.StatusUnauthorized, "User.NoPermission", "User has no permission to do the action: (" + name + ")"}
		}
		body, refused = actions[name].serve(s, query)
	}
	// To ask after a template that is not there is no mistake.
	if refused != nil && (name != GetTemplate || refused.code != noSuchTemplate) {
		s.violations = append(s.violations, fmt.Sprintf("%s: %s: %s", name, refused.code, refused.message))
	}
	return body, refused
}

// admit applies the checks that all actions share.
func (s *Server) admit(r *http.Request, name string) (url.Values, *refusal) {
	query, refused := checkEnvelope(r)
	if refused == nil {
		refused = s.authenticate(r, query)
	}
	if refused == nil {
		refused = s.checkQuery(name, query)
	}
	return query, refused
}

func (s *Server) locked(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// refusal is an API error.
type refusal struct {
	status        int
	code, message string
}

// refuse returns a refusal with a code that the real service uses.
func refuse(code, format string, args ...any) *refusal {
	return &refusal{http.StatusBadRequest, code, fmt.Sprintf(format, args...)}
}

// invalid returns a refusal for which the real service's code is not known.
func invalid(format string, args ...any) *refusal {
	return refuse("StandIn.InvalidRequest", format, args...)
}

func (r *refusal) write(w http.ResponseWriter) {
	writeJSON(w, r.status, reply{Code: r.code, Message: r.message})
}

func writeJSON(w http.ResponseWriter, status int, body reply) {
	body.RequestID = rand.Text()
	w.Header().Set("Content-Type", "application/json;charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only when the client has gone
}
