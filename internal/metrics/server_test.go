package metrics

import (
	"context"
	"net"
	"net/http"
	"strings"
	"testing"
)

func TestServesProbesUntilItsContextEnds(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	m, address, served := New("v1"), listener.Addr().String(), make(chan error, 1)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go func() { served <- m.serve(ctx, listener) }()

	requireStatus(t, address+"/healthz", http.StatusOK)
	requireStatus(t, address+"/metrics", http.StatusOK)
	requireStatus(t, address+"/readyz", http.StatusServiceUnavailable)
	m.SetReady(true)
	requireStatus(t, address+"/readyz", http.StatusOK)

	if err := m.Serve(ctx, address); err == nil || !strings.Contains(err.Error(), "--listen") {
		t.Errorf("on an address in use: got %v, want an error that names --listen", err)
	}
	stop()
	if err := <-served; err != nil {
		t.Errorf("after its context ended: %v", err)
	}
}

func requireStatus(t *testing.T, target string, want int) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+target, http.NoBody)
	if err != nil {
		t.Fatal(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != want {
		t.Errorf("%s: got %d, want %d", target, response.StatusCode, want)
	}
}
