// Package e2e_test runs the real binary against a real control plane, and
// against stand-ins for Slack and OOS. The tests share one sandbox, each on
// nodes of its own. Those that change the rules or the bot run alone.
package e2e_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/test/internal/sandbox"
)

const fleetSize = 60

var (
	box       *sandbox.Sandbox
	resources *v1beta1.Client
	binDir    string
)

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) error {
	dir, err := os.MkdirTemp("", "noderepair-e2e-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	ctx := context.Background()

	binDir = filepath.Join(dir, "bin")
	build := exec.CommandContext(ctx, "go", "build", "-race", "-o", binDir+"/", "../../cmd/noderepair", "../cmd/noderepair-sandbox")
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build the binaries: %w\n%s", err, output)
	}
	box, err = sandbox.Start(ctx, sandbox.Options{
		Dir: filepath.Join(dir, "sandbox"), Nodes: fleetSize, BotBinary: filepath.Join(binDir, "noderepair"),
	})
	if err != nil {
		return err
	}
	defer box.Close()
	if resources, err = v1beta1.NewClient(box.Config, sandbox.Namespace); err != nil {
		return err
	}

	if code := m.Run(); code != 0 {
		return fmt.Errorf("exit code %d", code)
	}
	if log := botLog(); strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic:") {
		return fmt.Errorf("the bot raced or panicked:\n%s", log)
	}
	return nil
}

func botLog() string {
	log, _ := os.ReadFile(box.BotLog)
	return string(log)
}
