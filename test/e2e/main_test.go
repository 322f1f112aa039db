// Package e2e_test runs the real binary against a real control plane, and against
// stand-ins for Slack and OOS. A test mostly waits, so a few sandboxes are kept
// running, and a test either shares one or has one to itself.
package e2e_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/test/internal/sandbox"
)

// world is a running sandbox.
type world struct {
	*sandbox.Sandbox
	resources *v1beta1.Client
	// looking is held by a test that waits for a refusal, which does not say what it answers.
	looking sync.Mutex
	// taken counts its seats in use. The box office guards it.
	taken int
}

// fleetSizes are the nodes that stay well, as each test adds its own. They keep a test's sick
// nodes under the storm limit. The sandboxes that can be shared come first, and the crowd's last.
var fleetSizes = []int{16, 16, 6, 6, 1}

var binDir string

func TestMain(m *testing.M) {
	flag.Parse()
	debug.SetGCPercent(400) // the tests are short of CPU, not of memory
	// Seats limit the tests. One that waits for a seat must not keep another from running.
	if err := errors.Join(flag.Set("test.parallel", "1000"), run(m)); err != nil {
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

	worlds := make([]*world, len(fleetSizes))
	defer func() {
		for _, w := range slices.DeleteFunc(worlds, func(w *world) bool { return w == nil }) {
			err = errors.Join(err, w.stop())
		}
	}()
	var starts errgroup.Group
	starts.Go(build)
	for i, size := range fleetSizes {
		starts.Go(func() (err error) {
			worlds[i], err = startWorld(filepath.Join(dir, strconv.Itoa(i)), size)
			return err
		})
	}
	if err := starts.Wait(); err != nil {
		return err
	}
	for _, w := range worlds {
		starts.Go(func() error { return w.StartBot(context.Background()) })
	}
	if err := starts.Wait(); err != nil {
		return err
	}

	office.worlds, office.crowd = worlds[:len(worlds)-1], worlds[len(worlds)-1]
	if code := m.Run(); code != 0 {
		return fmt.Errorf("exit code %d", code)
	}
	return nil
}

func build() error {
	command := exec.CommandContext(context.Background(), "go", "build", "-race", "-ldflags=-w", "-o", binDir+"/", "../../cmd/noderepair", "../cmd/noderepair-sandbox")
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("build the binaries: %w\n%s", err, output)
	}
	return nil
}

// startWorld leaves the bot stopped, as it is still being built.
func startWorld(dir string, nodes int) (*world, error) {
	s, err := sandbox.Start(context.Background(), sandbox.Options{Dir: dir, Nodes: nodes, BotBinary: filepath.Join(binDir, "noderepair"), NoBot: true})
	if err != nil {
		return nil, err
	}
	resources, err := v1beta1.NewClient(s.Config, sandbox.Namespace)
	return &world{Sandbox: s, resources: resources}, err
}

func (w *world) stop() error {
	w.Close()
	if log := w.botLog(); strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic:") {
		return fmt.Errorf("the bot raced or panicked:\n%s", log)
	}
	return nil
}

func (w *world) botLog() string {
	log, _ := os.ReadFile(w.BotLog)
	return string(log)
}
