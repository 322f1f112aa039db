package scripts_test

import (
	"strings"
	"testing"

	"github.com/noderepair/noderepair/test/internal/machine"
)

const (
	diagnostics = "collect-diagnostics"
	collected   = "Collected diagnostics and changed nothing."
)

func TestDiagnosticsShowTheFaultAndChangeNothing(t *testing.T) {
	const listFiles = "echo /* /*/* /*/*/*"
	for fault, want := range map[string]string{
		"healthy":          "running containers: 4\nall containers: 6\nsandboxes: 5\n",
		"clock-unsynced":   "chronyd: inactive",
		tooManyCtrs:        "all containers: failed with status 1: crictl: rpc error: code = ResourceExhausted",
		"pleg-unhealthy":   "PLEG is not healthy",
		"runtime-down":     "containers and sandboxes in containerd: failed with status 124",
		"disk-full":        "100% /",
		"inodes-exhausted": "100% /",
		"kernel-deadlock":  "blocked for more than 120 seconds",
	} {
		t.Run(fault, func(t *testing.T) {
			n := newNode(t, machine.Config{}, fault)
			report, files := n.Report(), n.sh(listFiles)
			out := n.run(diagnostics, 0, collected)
			if !strings.Contains(out, want) || strings.Contains(out, "not found") || strings.Contains(out, "unknown") {
				t.Errorf("want %q and no misused command in\n%s", want, out)
			}
			check(t, "commands", nil, n.Commands())
			check(t, "report", report, n.Report())
			check(t, "files", files, n.sh(listFiles))
		})
	}
}

func TestDiagnosticsOnAnotherKindOfNode(t *testing.T) {
	n := newNode(t, machine.Config{TimeDaemon: "systemd-timesyncd", Runtime: "crio", Missing: []string{"crictl"}}, "clock-unsynced")
	out := n.run(diagnostics, 0, collected)
	for _, want := range []string{"crio: active", "System clock synchronized: no", "crictl: not found"} {
		if !strings.Contains(out, want) {
			t.Errorf("want %q in\n%s", want, out)
		}
	}
}

func TestDiagnosticsFitInWhatAJobKeeps(t *testing.T) {
	flood := `timeout() { printf 'ActiveState=Leap status %0300d\n' ` + strings.Repeat("1 ", 100) + "; }"
	if out := newNode(t, machine.Config{}).runAfter(flood, diagnostics, 0, collected); len(out) >= 8000 {
		t.Errorf("printed %d bytes", len(out))
	}
}
