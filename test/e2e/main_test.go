// Package e2e_test runs the real binary against a real control plane, and
// against stand-ins for Slack and OOS. A test mostly waits, so a few sandboxes
// are kept running and each test has one to itself for as long as it needs.
package e2e_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/test/internal/sandbox"
)

const (
	sandboxes = 3
	// fleetSize must cover every node that one sandbox's tests use up.
	fleetSize = 55
)

// rig is a sandbox, and the test that has it.
type rig struct {
	*sandbox.Sandbox
	t         *testing.T
	resources *v1beta1.Client
	nodesUsed int
}

var (
	idle   = make(chan *rig, sandboxes)
	binDir string
)

// lease makes the test parallel, and gives it a sandbox with the chart's rules and no open incident.
func lease(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	box := <-idle
	box.t = t
	t.Cleanup(func() { idle <- box })
	await(t, "the last test's incidents to end", func() bool {
		nodes := len(box.State().Nodes)
		reply, err := box.Command(t.Context(), "viewer", "status")
		return err == nil && strings.Contains(reply.Shown, fmt.Sprintf("no open incidents · %d/%[1]d", nodes))
	})
	return box
}

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	dir, err := os.MkdirTemp("", "noderepair-e2e-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	binDir = filepath.Join(dir, "bin")
	build := exec.CommandContext(context.Background(), "go", "build", "-race", "-ldflags=-w", "-o", binDir+"/", "../../cmd/noderepair", "../cmd/noderepair-sandbox")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build the binaries: %w\n%s", err, output)
	}
	for i := range sandboxes {
		box, startErr := startRig(filepath.Join(dir, strconv.Itoa(i)))
		if startErr != nil {
			return startErr
		}
		defer func() { err = errors.Join(err, box.stop()) }()
		idle <- box
	}
	if code := m.Run(); code != 0 {
		return fmt.Errorf("exit code %d", code)
	}
	return nil
}

func startRig(dir string) (*rig, error) {
	s, err := sandbox.Start(context.Background(), sandbox.Options{Dir: dir, Nodes: fleetSize, BotBinary: filepath.Join(binDir, "noderepair")})
	if err != nil {
		return nil, err
	}
	resources, err := v1beta1.NewClient(s.Config, sandbox.Namespace)
	if err != nil {
		s.Close()
	}
	return &rig{Sandbox: s, resources: resources}, err
}

func (box *rig) stop() error {
	box.Close()
	if log := box.botLog(); strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic:") {
		return fmt.Errorf("the bot raced or panicked:\n%s", log)
	}
	return nil
}

func (box *rig) botLog() string {
	log, _ := os.ReadFile(box.BotLog)
	return string(log)
}
