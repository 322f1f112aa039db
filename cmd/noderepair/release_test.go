package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// heldCluster returns a kubeconfig whose context "held" has two cordons of the bot's,
// of which the first may not be lifted, and a leader in the namespace "busy".
func heldCluster(t *testing.T) string {
	t.Helper()
	const cordoned = `{"metadata": {"name": %q, "annotations": {"nodes.alibabacloud.com/cordoned-by": "job-1"}}, "spec": {"unschedulable": true},
		"status": {"conditions": [{"type": "Ready", "status": %q}]}}`
	const leases = "GET /apis/coordination.k8s.io/v1/namespaces/"
	mux := http.NewServeMux()
	for route, body := range map[string]string{
		"GET /api/v1/nodes":                      fmt.Sprintf(`{"items": [`+cordoned+","+cordoned+"]}", "node-1", "Unknown", "node-2", "True"),
		"PATCH /api/v1/nodes/node-2":             "{}",
		leases + "kube-system/leases/noderepair": "{}",
		leases + "busy/leases/noderepair": fmt.Sprintf(`{"spec": {"holderIdentity": "bot-0", "leaseDurationSeconds": 3600, "renewTime": %q}}`,
			time.Now().Format(metav1.RFC3339Micro)),
	} {
		mux.HandleFunc(route, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, body)
		})
	}
	mux.HandleFunc("PATCH /api/v1/nodes/node-1", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)

	path := filepath.Join(t.TempDir(), "kubeconfig")
	config := fmt.Sprintf("clusters: [{name: c, cluster: {server: %q}}]\ncontexts: [{name: held, context: {cluster: c}}]\n", server.URL)
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestRelease(t *testing.T) {
	kubeconfig := heldCluster(t)
	for _, tc := range []struct{ args, out, err string }{
		{"-n busy", "node-1 (NotReady): cordon by job job-1\nnode-2: cordon by job job-1\n\nNothing was changed. To give these back, stop the bot and add --apply.\n", "<nil>"},
		{"-n busy --apply", "", "a bot still leads"},
		{"--apply", "node-2: removed cordon by job job-1\n", "still held (1 of 2)"},
		{"--context absent", "", "absent"},
	} {
		out, err := invoke(t, append([]string{"noderepair", "release", "--kubeconfig", kubeconfig, "--context", "held"}, strings.Fields(tc.args)...)...)
		if out != tc.out || !strings.Contains(fmt.Sprint(err), tc.err) {
			t.Errorf("%s: got %q and %v, want %q and %q", tc.args, out, err, tc.out, tc.err)
		}
	}
}
