package fakeslack

import (
	"crypto/rand"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"
)

const (
	maxSockets   = 10
	writeTimeout = 10 * time.Second
)

var upgrader = websocket.Upgrader{CheckOrigin: func(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	return origin == "" || origin == "https://api.slack.com"
}}

// socket is one Socket Mode connection.
type socket struct {
	conn    *websocket.Conn
	host    string        // where the app reaches this server
	ended   chan struct{} // closed once all that the app sent has been read
	writing sync.Mutex
	// unanswered counts the pings since the last pong.
	unanswered atomic.Int64
	silent     atomic.Bool
}

// notice is a frame that wants no ack.
type notice struct {
	Type           string `json:"type"`
	Reason         string `json:"reason,omitempty"`
	NumConnections int    `json:"num_connections,omitempty"`
	ConnectionInfo struct {
		AppID string `json:"app_id"`
	} `json:"connection_info,omitzero"`
	DebugInfo struct {
		Host string `json:"host"`
	} `json:"debug_info"`
}

// Connected reports whether the app has a socket open.
func (s *Server) Connected() bool { return s.Sockets() > 0 }

// Sockets counts the open sockets.
func (s *Server) Sockets() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.sockets)
}

// Opens counts the calls of apps.connections.open so far, those that failed or met an outage too.
func (s *Server) Opens() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.opens
}

func (s *Server) openConnection(c call) (answer, *refusal) {
	ticket := rand.Text()
	s.tickets[ticket] = true
	return struct {
		reply
		URL string `json:"url"`
	}{accepted, "ws://" + c.host + "/link?ticket=" + ticket}, nil
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	if !s.spendTicket(r.URL.Query().Get("ticket")) {
		http.Error(w, "invalid ticket", http.StatusUnauthorized)
		return
	}
	conn, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return // Upgrade has answered
	}
	k := &socket{conn: conn, host: r.Host, ended: make(chan struct{})}
	defer s.release(k)
	if !s.admit(k) {
		return
	}
	conn.SetPongHandler(func(string) error {
		k.unanswered.Store(0)
		return nil
	})
	go k.ping(s.config.PingInterval, s.config.PongTimeout)
	for {
		_, frame, err := conn.ReadMessage()
		if err != nil {
			return
		}
		s.receiveAck(frame)
	}
}

func (s *Server) spendTicket(ticket string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	valid := s.tickets[ticket]
	delete(s.tickets, ticket)
	if !valid {
		s.violate("socket: the ticket is unknown or spent; call apps.connections.open for every dial")
	}
	return valid
}

// admit says hello under the lock, so that no envelope can overtake it.
func (s *Server) admit(k *socket) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.down || s.isClosed() {
		return false
	}
	if s.crowded || len(s.sockets) == maxSockets {
		if !s.crowded {
			s.violate("socket: too_many_websockets")
		}
		k.notify(notice{Type: "disconnect", Reason: "too_many_websockets"})
		return false
	}
	s.sockets = append(s.sockets, k)
	hello := notice{Type: "hello", NumConnections: len(s.sockets)}
	hello.ConnectionInfo.AppID = appID
	k.notify(hello)
	close(s.newSocket)
	s.newSocket = make(chan struct{})
	return true
}

func (s *Server) release(k *socket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sockets = slices.DeleteFunc(s.sockets, func(other *socket) bool { return other == k })
	k.close()
	close(k.ended)
}

// dropSockets closes every socket without a word. The caller holds s.mu.
func (s *Server) dropSockets() {
	for _, k := range s.sockets {
		k.close()
	}
	s.sockets = nil
}

func (k *socket) notify(n notice) {
	n.DebugInfo.Host = "stand-in"
	k.send(encode(n))
}

// send closes the socket if it cannot write, so that every failure shows as k.ended.
func (k *socket) send(frame []byte) {
	k.writing.Lock()
	defer k.writing.Unlock()
	_ = k.conn.SetWriteDeadline(time.Now().Add(writeTimeout)) // only stores the time
	if k.conn.WriteMessage(websocket.TextMessage, frame) != nil {
		k.close()
	}
}

// ping counts pings and not time, so that a stand-in which is itself held up drops nobody.
func (k *socket) ping(interval, timeout time.Duration) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for !k.silent.Load() {
		overdue := time.Duration(k.unanswered.Add(1)-1)*interval >= timeout
		if overdue || k.conn.WriteControl(websocket.PingMessage, nil, time.Now().Add(writeTimeout)) != nil {
			k.close()
			return
		}
		select {
		case <-ticker.C:
		case <-k.ended:
			return
		}
	}
}

func (k *socket) close() {
	_ = k.conn.Close() // it may be closed already
}
