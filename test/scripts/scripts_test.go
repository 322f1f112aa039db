// Package scripts_test runs the shipped repair scripts on simulated machines,
// and never in a shell of the host.
package scripts_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/noderepair/noderepair/test/internal/machine"
)

const scriptDir = "../../healers/scripts"

// node is a machine in a test.
type node struct {
	*machine.Machine
	t *testing.T
}

// newNode returns a node whose oversized lists hold some 2,000 large entries, which are quick to simulate.
func newNode(t *testing.T, config machine.Config, faults ...string) node {
	t.Helper()
	if config.AnnotationBytes == 0 {
		config.AnnotationBytes = 8000
	}
	return newFullScaleNode(t, config, faults...)
}

// newFullScaleNode returns a node that needs some 25,000 dead containers to overflow its list.
func newFullScaleNode(t *testing.T, config machine.Config, faults ...string) node {
	t.Helper()
	n := node{machine.NewWith("node-1", config), t}
	for _, fault := range faults {
		n.breakWith(fault, "")
	}
	return n
}

func (n node) breakWith(fault, curedBy string) {
	n.t.Helper()
	if err := n.Break(fault, curedBy); err != nil {
		n.t.Fatal(err)
	}
}

// sh runs commands that must succeed.
func (n node) sh(commands string) string {
	n.t.Helper()
	out, status := n.Run(n.t.Context(), commands)
	if status != 0 {
		n.t.Fatalf("%s: status %d: %s", commands, status, out)
	}
	return strings.TrimSpace(out)
}

// run runs a shipped script under a job's time-out and checks its exit status
// and the start of its last line. It returns the whole output.
func (n node) run(name string, wantStatus int, wantLast string) string {
	n.t.Helper()
	return n.runAfter("", name, wantStatus, wantLast)
}

// runAfter is run with a prelude, whose functions can stand in for commands.
func (n node) runAfter(prelude, name string, wantStatus int, wantLast string) string {
	n.t.Helper()
	script, err := os.ReadFile(filepath.Join(scriptDir, name+".sh"))
	if err != nil {
		n.t.Fatal(err)
	}
	out, status := n.Run(n.t.Context(), "timeout 600 sh <<'END_OF_SCRIPT'\n"+prelude+"\n"+string(script)+"END_OF_SCRIPT\n")
	if status != wantStatus || !strings.HasPrefix(lastLine(out), wantLast) {
		n.t.Fatalf("%s gave status %d and\n%s\nwant status %d and a last line that starts %q", name, status, out, wantStatus, wantLast)
	}
	return out
}

func onEachRuntime(t *testing.T, test func(*testing.T, machine.Config)) {
	t.Helper()
	for _, runtime := range everyRuntime {
		t.Run(runtime, func(t *testing.T) { test(t, machine.Config{Runtime: runtime}) })
	}
}

func wantText(t *testing.T, out string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(out, want) {
			t.Errorf("want %q in\n%s", want, out)
		}
	}
}

func lastLine(out string) string {
	out = strings.TrimSuffix(out, "\n")
	return out[strings.LastIndex(out, "\n")+1:]
}

func check[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestScriptsFitInACommand(t *testing.T) {
	entries, err := os.ReadDir(scriptDir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if info, err := entry.Info(); err != nil || info.Size() > 11<<10 {
			t.Errorf("%s is over 11 KB (%v)", entry.Name(), err)
		}
	}
}
