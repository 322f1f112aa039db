package controlplane

import (
	"strings"
	"testing"

	"github.com/noderepair/noderepair/test/internal/tools"
)

func TestTheEndOfAProgramIsReportedAndCloseEndsTheRest(t *testing.T) {
	programs, err := tools.Dir(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	c, err := Start(t.Context(), Options{Dir: t.TempDir(), Tools: programs, APIOnly: true})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	if len(c.processes) != 2 {
		t.Fatalf("got %d programs, want only etcd and the API server", len(c.processes))
	}
	etcd, apiServer := c.processes[0], c.processes[1]

	apiServer.Kill()
	if err := <-c.Failed(); !strings.Contains(err.Error(), "kube-apiserver.log") {
		t.Errorf("got %v, want the end of the API server's log", err)
	}

	c.Close()
	if etcd.Running() {
		t.Error("etcd still runs")
	}
}
