package sandbox

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/noderepair/noderepair/test/internal/controlplane"
)

// DropWatches cuts every bot's connections to the API server. Their watches can resume where they were.
func (s *Sandbox) DropWatches() { s.upstream.point("") }

// ExpireWatches moves every bot to an API server that has just started, as an upgrade of the control
// plane does. It knows no history, so it answers a resumed watch with 410 Gone. The administrator's
// watches go on. It takes some seconds.
func (s *Sandbox) ExpireWatches(ctx context.Context) error {
	server, err := s.controlPlane.AddAPIServer(ctx)
	if err != nil {
		return fmt.Errorf("start another API server: %w", err)
	}
	s.upstream.point(server.Config.Host)
	s.upstream.replace(server)
	return nil
}

// upstream is the API server to which the bots' proxies lead.
type upstream struct {
	mu      sync.Mutex
	address string
	cut     chan struct{}           // closed to end the connections made so far
	added   *controlplane.APIServer // nil while it is the control plane's own
}

func (u *upstream) current() (address string, cut <-chan struct{}) {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.address, u.cut
}

// point cuts the connections, and has new ones go to url unless that is empty.
func (u *upstream) point(url string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if url != "" {
		u.address = strings.TrimPrefix(url, "https://")
	}
	if u.cut != nil {
		close(u.cut)
	}
	u.cut = make(chan struct{})
}

// replace stops the server that was added last.
func (u *upstream) replace(added *controlplane.APIServer) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.added != nil {
		u.added.Close()
	}
	u.added = added
}
