package sandbox

import (
	"context"
	"io"
	"net"
	"sync"
)

// startAPIProxy passes connections on to the API server, TLS and all, and returns its own URL.
// While a gate is shut no byte moves either way, as when a network drops packets.
func (s *Sandbox) startAPIProxy(ctx context.Context, gates []*gate) (string, error) {
	listener, err := s.listen(ctx, DefaultListen)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	s.onClose(func() {
		cancel()
		for _, g := range gates {
			g.set(false)
		}
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return // the sandbox is closing
			}
			go s.relay(ctx, client, gates)
		}
	}()
	return "https://" + listener.Addr().String(), nil
}

// relay ends when either side hangs up, or the connections are cut.
func (s *Sandbox) relay(ctx context.Context, client net.Conn, gates []*gate) {
	defer client.Close()
	address, cut := s.upstream.current()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return // the client sees its connection close
	}
	defer server.Close()
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	pass := func(to, from net.Conn) {
		defer hangUp()
		_, _ = io.Copy(gatedWriter{to, gates}, from)
	}
	go pass(server, client)
	go pass(client, server)
	select {
	case <-ctx.Done():
	case <-cut:
	}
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
	to    io.Writer
	gates []*gate
}

func (w gatedWriter) Write(data []byte) (int, error) {
	for _, g := range w.gates {
		if opened := g.opening(); opened != nil {
			<-opened
		}
	}
	return w.to.Write(data)
}
