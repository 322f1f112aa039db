package bot_test

import (
	"bytes"
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gorilla/websocket"
)

// inBubble runs a test on a fake clock and a network in memory, so that hours pass at once. It fails if a
// goroutine is left at the end. It swaps the default dialers, so it must not run beside another test.
func inBubble(t *testing.T, test func(*testing.T, *workspace)) {
	transport, dialer := http.DefaultTransport, websocket.DefaultDialer
	defer func() { http.DefaultTransport, websocket.DefaultDialer = transport, dialer }()
	synctest.Test(t, func(t *testing.T) {
		network := &pipes{accepted: make(chan net.Conn), closed: make(chan struct{})}
		http.DefaultTransport = &http.Transport{DialContext: network.dial}
		websocket.DefaultDialer = &websocket.Dialer{NetDialContext: network.dial}
		test(t, workspaceOn(t, &httptest.Server{Listener: network, Config: &http.Server{ReadHeaderTimeout: time.Hour}}))
	})
}

// pass moves the bubble's clock on, and lets all that is due happen.
func pass(d time.Duration) {
	<-time.After(d)
	synctest.Wait()
}

// pipes is a net.Listener with no socket.
type pipes struct {
	accepted chan net.Conn
	closed   chan struct{}
	closing  sync.Once
}

func (p *pipes) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	select {
	case p.accepted <- server:
		return client, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p *pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.accepted:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p *pipes) Close() error {
	p.closing.Do(func() { close(p.closed) })
	return nil
}

func (*pipes) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1} }

// logbook is a log that a test can read while the bot writes it.
type logbook struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (w *workspace) keepLog() *logbook {
	log := new(logbook)
	w.config.Log = slog.New(slog.NewTextHandler(log, nil))
	w.renew()
	return log
}

func (l *logbook) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(line)
}

func (l *logbook) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
