package chaos

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/noderepair/noderepair/test/internal/controlplane/process"
	"github.com/noderepair/noderepair/test/internal/plant"
	"github.com/noderepair/noderepair/test/internal/sandbox"
)

// takeoverLimit is how long the cluster may be without a leader.
const takeoverLimit = 30 * time.Second

var replicaNames = []string{"a", "b"}

// bot is a replica, and what the player knows of it.
type bot struct {
	*sandbox.Replica
	node string
	// clockFile moves its clock, if it has one that can be moved.
	clockFile string
	// oldState is its file as it was at an earlier death.
	oldState []byte
	journal  journal

	mu sync.Mutex
	// wanted is set while the player expects it to run.
	wanted bool
}

func (g *game) startBots(ctx context.Context) error {
	for i, name := range replicaNames {
		b := &bot{Replica: g.box.Replica(name), node: nodeName(workers + 1 + i)}
		b.SetBinary(g.programs.Bot)
		if i > 0 && g.programs.MovableClock != "" {
			b.clockFile = filepath.Join(filepath.Dir(b.Log), "clock-offset")
			b.SetBinary(g.programs.MovableClock, plant.ClockOffsetVariable+"="+b.clockFile)
		}
		if err := g.start(ctx, b); err != nil {
			return err
		}
		g.bots = append(g.bots, b)
		g.helpers.Go(func() { wait.UntilWithContext(ctx, func(ctx context.Context) { g.revive(ctx, b) }, time.Second) })
	}
	if !await(ctx, glance, 2*takeoverLimit, func() bool { return g.leader() != nil }) {
		return errors.Join(errors.New("no bot came to lead"), g.bots[0].Err())
	}
	return nil
}

func (g *game) start(ctx context.Context, b *bot) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.wanted = true
	return g.launch(ctx, b)
}

func (g *game) launch(ctx context.Context, b *bot) error {
	g.readLog(b)
	b.journal.restart()
	g.log.Printf("starting %s", b.Name)
	return b.Start(ctx, "--node-name="+b.node)
}

// end ends a bot with (*sandbox.Replica).Kill or Stop.
func (g *game) end(b *bot, signal func(*sandbox.Replica)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.wanted = false
	signal(b.Replica)
	g.log.Printf("%s is dead", b.Name)
}

// revive restarts a bot that has exited by itself, as a kubelet would.
func (g *game) revive(ctx context.Context, b *bot) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.wanted || b.Running() {
		return
	}
	if g.ledger.wasHampered(time.Now()) {
		g.log.Printf("%s has exited: %v", b.Name, b.Err())
	} else {
		g.fail("%s exited although it had its disk and the API server: %v", b.Name, b.Err())
	}
	if err := g.launch(ctx, b); err != nil {
		g.fail("%s cannot be started again: %v", b.Name, err)
	}
}

// leader returns the bot whose log says that it leads, or nil unless there is exactly one.
func (g *game) leader() *bot {
	leaders := slices.DeleteFunc(slices.Clone(g.bots), func(b *bot) bool {
		g.readLog(b)
		return !b.Running() || !b.journal.leads()
	})
	if len(leaders) != 1 {
		return nil
	}
	return leaders[0]
}

// awaitLeader returns any bot if none comes to lead, which is a failure.
func (g *game) awaitLeader(ctx context.Context) (leader *bot) {
	if await(ctx, glance, takeoverLimit, func() bool { leader = g.leader(); return leader != nil }) {
		return leader
	}
	if ctx.Err() == nil {
		g.fail("there has been no single leader for %s", takeoverLimit)
	}
	return g.bots[0]
}

// inRole returns the leader or the standby.
func (g *game) inRole(ctx context.Context, role string) *bot {
	leader := g.awaitLeader(ctx)
	if role == onLeader {
		return leader
	}
	return g.other(leader)
}

func (g *game) other(b *bot) *bot { return g.bots[1-slices.Index(g.bots, b)] }

// command runs a subcommand of noderepair on the bot's state file, and returns its standard output.
func (g *game) command(ctx context.Context, b *bot, args ...string) ([]byte, error) {
	output, err := process.Command(ctx, filepath.Dir(b.Log), g.programs.Bot, append(args, "--state-file="+b.StateFile)...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("noderepair %s on %s: %w: %s", args[0], b.Name, err, exit.Stderr)
	}
	return output, err
}
