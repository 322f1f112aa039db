// Package fakeslack is a strict, stateful stand-in for Slack: the Web API methods that the bot
// calls, Socket Mode, and people who type commands, mention the bot, open its Home, click
// buttons and fill in modals.
//
// It shares no code with slack-go, so that a mistake in the client cannot cancel out. Where
// Slack's behaviour is undocumented it takes the harsher reading: sizes, for one, count bytes.
package fakeslack

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Config sets up a Server. Only Manifest is required.
type Config struct {
	// Manifest is the app's manifest in YAML. It grants the scopes and names the command.
	Manifest []byte
	// Command, such as "/repair-prod", replaces the name that the manifest gives the command.
	Command string
	// Now dates messages, and drives rate limits and the expiry of trigger ids and response URLs.
	Now func() time.Time
	// AckTimeout is how long an envelope may go without an ack. The default is Slack's 3 s.
	AckTimeout time.Duration
	// PingInterval is the time between pings on a socket. The default is 5 s.
	PingInterval time.Duration
	// PongTimeout is how long pings may go unanswered before the socket is dropped. The default is 15 s.
	PongTimeout time.Duration
	// Burst is how many calls of a method pass before its rate limit applies. The default is 100.
	Burst int
	// PageSize caps a page of history or replies, whatever the caller asks for. The default is 999.
	PageSize int
	// Seed decides which socket gets an envelope when there are several.
	Seed uint64
}

// Server is one workspace with the app installed. Serve it at the root of a loopback listener of
// its own; the Web API is under /api/. It is safe for concurrent use.
type Server struct {
	config Config
	app    app
	routes *http.ServeMux
	closed chan struct{}

	mu           sync.Mutex
	rotated      string // the bot token, if it is no longer BotToken
	random       *rand.Rand
	limiters     map[string]*rate.Limiter // by method
	messages     []*Message               // oldest first
	versions     []Version
	lastStamp    int64 // in microseconds
	tickets      map[string]bool
	sockets      []*socket
	newSocket    chan struct{} // closed and replaced when a socket opens
	unacked      map[string]unacked
	responders   map[string]*responder
	triggers     map[string]*trigger
	views        []openView            // oldest first
	homes        map[string]openView   // by user name
	events       map[string]*sentEvent // by event id
	uploads      map[string]*upload    // by file id
	channels     []Conversation
	users        users
	groups       []Group
	violations   []string
	failures     map[string]*refusal // by method
	breakages    map[string]breakage // by method
	deleted      map[string]bool     // by ts
	archived     map[string]bool     // by channel, those that a test has ever archived
	opens        int
	down         bool
	crowded      bool
	revoked      bool
	repeatNext   bool
	loseReply    bool
	refuseBlocks bool
	onStored     func(Message)
}

// New returns a workspace with empty channels.
func New(config Config) (*Server, error) {
	app, err := parseManifest(config.Manifest)
	if err != nil {
		return nil, err
	}
	if config.Now == nil {
		config.Now = time.Now
	}
	app.command = cmp.Or(config.Command, app.command)
	config.AckTimeout = cmp.Or(config.AckTimeout, 3*time.Second)
	config.PingInterval = cmp.Or(config.PingInterval, 5*time.Second)
	config.PongTimeout = cmp.Or(config.PongTimeout, 15*time.Second)
	config.Burst = cmp.Or(config.Burst, 100)
	config.PageSize = cmp.Or(config.PageSize, 999)

	s := &Server{
		config:     config,
		app:        app,
		routes:     http.NewServeMux(),
		closed:     make(chan struct{}),
		random:     rand.New(rand.NewPCG(config.Seed, 0)),
		limiters:   map[string]*rate.Limiter{},
		tickets:    map[string]bool{},
		newSocket:  make(chan struct{}),
		unacked:    map[string]unacked{},
		responders: map[string]*responder{},
		triggers:   map[string]*trigger{},
		homes:      map[string]openView{},
		events:     map[string]*sentEvent{},
		uploads:    map[string]*upload{},
		channels:   firstChannels(),
		users:      firstUsers(),
		failures:   map[string]*refusal{},
		breakages:  map[string]breakage{},
		deleted:    map[string]bool{},
		archived:   map[string]bool{},
	}
	s.SetGroup(OnCall, "approver2", "oncall", "robot", "leaver")
	s.routes.HandleFunc("/api/{method}", s.serveAPI)
	s.routes.HandleFunc("GET /link", s.serveSocket)
	s.routes.HandleFunc("POST /respond/{id}", s.serveResponseURL)
	s.routes.HandleFunc("POST /upload/{id}", s.serveUpload)
	return s, nil
}

// ServeHTTP serves the Web API, the sockets, the response URLs and the upload URLs.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	down := s.down
	if r.URL.Path == "/api/apps.connections.open" {
		s.opens++
	}
	s.mu.Unlock()
	if down {
		serveOutagePage(w)
		return
	}
	s.routes.ServeHTTP(w, r)
}

// Violations lists, oldest first, what real Slack would have refused or punished. That is every
// refused call, those with a wrong token or channel too, but nothing caused by a fault on demand.
func (s *Server) Violations() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.violations)
}

// Close drops the sockets, which closing an http.Server does not, and releases waiting callers.
func (s *Server) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.isClosed() {
		close(s.closed)
		s.dropSockets()
	}
}

func (s *Server) isClosed() bool {
	select {
	case <-s.closed:
		return true
	default:
		return false
	}
}

// violateBy records a refusal, unless there is none or a test asked for it. The caller holds s.mu.
func (s *Server) violateBy(source string, refused *refusal) {
	if refused != nil && !refused.onDemand {
		s.violate("%s: %s", source, refused)
	}
}

// violate records a violation. The caller holds s.mu.
func (s *Server) violate(format string, args ...any) {
	s.violations = append(s.violations, fmt.Sprintf(format, args...))
}
