// Package chat_test tries each command and message of docs/slack.md, with the real
// binary in one sandbox. A script's commands are listed in script_test.go.
package chat_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sync/errgroup"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/test/internal/sandbox"
)

// wellNodes is such that the names of the scripts' nodes have two digits, and none is a part of another.
const wellNodes = 9

// botArgs keep the bot leading through an outage of the API server, and shorten its waits.
var botArgs = []string{"--lease-duration=2m", "--settle-time=1s", "--report-after=1s"}

// noDigests keeps a run at 09:00 from posting one. A flag overrides it.
var noDigests = []string{"NODEREPAIR_DIGEST=none"}

var (
	box       *sandbox.Sandbox
	botBinary string
)

// TestFirst runs the script that needs a quiet channel, where the next message is its own.
func TestFirst(t *testing.T) {
	testscript.Run(t, scripts("testdata/first", begin))
}

// TestTogether runs the scripts that touch only nodes of their own.
func TestTogether(t *testing.T) {
	testscript.Run(t, scripts("testdata/together", begin))
}

// TestAlone runs, one at a time, the scripts that affect the whole cluster.
func TestAlone(t *testing.T) {
	var turn sync.Mutex
	testscript.Run(t, scripts("testdata/alone", func(env *testscript.Env) error {
		turn.Lock()
		env.Defer(turn.Unlock)
		return begin(env)
	}))
}

func TestMain(m *testing.M) {
	flag.Parse()
	// Scripts mostly wait. More than ten new cards at once would be folded into a storm.
	if err := errors.Join(flag.Set("test.parallel", "8"), run(m)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) error {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "noderepair-chat-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	botBinary = filepath.Join(dir, "noderepair")

	var building errgroup.Group
	building.Go(func() error { return build(ctx) })
	box, err = sandbox.Start(ctx, sandbox.Options{Dir: filepath.Join(dir, "sandbox"), Nodes: wellNodes, BotBinary: botBinary, BotArgs: botArgs, BotEnv: noDigests, NoBot: true})
	if err != nil {
		return errors.Join(err, building.Wait())
	}
	defer box.Close()
	if err := errors.Join(building.Wait(), limitByZone(ctx)); err != nil {
		return err
	}
	if err := box.StartBot(ctx); err != nil {
		return err
	}
	if code := m.Run(); code != 0 {
		return fmt.Errorf("exit code %d", code)
	}
	return nil
}

func build(ctx context.Context) error {
	if output, err := exec.CommandContext(ctx, "go", "build", "-race", "-ldflags=-w", "-o", botBinary, "../../cmd/noderepair").CombinedOutput(); err != nil {
		return fmt.Errorf("build the bot: %w\n%s", err, output)
	}
	return nil
}

// limitByZone leaves the storm limit to each zone, which is a script's own.
func limitByZone(ctx context.Context) error {
	const limits = `{"spec": {"limits": {"maxUnhealthy": "100%", "maxUnhealthyPerZone": "20%"}}}`
	_, err := box.RunKubectl(ctx, "", "-n", sandbox.Namespace, "patch", "noderepairer", v1beta1.DefaultRepairerName, "--type=merge", "-p", limits)
	return err
}
