package sandbox

import (
	"context"
	"io"
	"net"
	"strings"
	"sync"
)

// startAPIProxy passes connections on to the API server, TLS and all, and returns its own URL.
// While the gate is shut no byte moves either way, as when a network drops packets.
func (s *Sandbox) startAPIProxy(ctx context.Context) (string, error) {
	listener, err := s.listen(ctx, DefaultListen)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	s.onClose(func() {
		cancel()
		s.apiGate.set(false)
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return // the sandbox is closing
			}
			go s.relay(ctx, client)
		}
	}()
	return "https://" + listener.Addr().String(), nil
}

// relay ends when either side hangs up.
func (s *Sandbox) relay(ctx context.Context, client net.Conn) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", strings.TrimPrefix(s.Config.Host, "https://"))
	if err != nil {
		return // the client sees its connection close
	}
	defer server.Close()
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	pass := func(to, from net.Conn) {
		defer hangUp()
		_, _ = io.Copy(gatedWriter{to, &s.apiGate}, from)
	}
	go pass(server, client)
	go pass(client, server)
	<-ctx.Done()
}

// gate holds up those who wait at it while it is shut. Its zero value is open.
type gate struct {
	mu     sync.Mutex
	opened chan struct{} // nil while open
}

func (g *gate) set(shut bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case shut && g.opened == nil:
		g.opened = make(chan struct{})
	case !shut && g.opened != nil:
		close(g.opened)
		g.opened = nil
	}
}

func (g *gate) opening() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.opened
}

func (g *gate) isShut() bool { return g.opening() != nil }

type gatedWriter struct {
	to   io.Writer
	gate *gate
}

func (w gatedWriter) Write(data []byte) (int, error) {
	if opened := w.gate.opening(); opened != nil {
		<-opened
	}
	return w.to.Write(data)
}
