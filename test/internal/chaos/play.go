package chaos

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/test/internal/judge"
	"github.com/noderepair/noderepair/test/internal/sandbox"
)

const (
	askTimeout    = 25 * time.Second
	lookupTimeout = 5 * time.Second
	// restTimeout outlasts the ten minutes for which a job's evidence alone shows a fault.
	restTimeout = 10*time.Minute + 30*time.Second
	glance      = 50 * time.Millisecond
)

// errNoTarget means that a move found nothing to act on, which is nobody's fault.
var errNoTarget = errors.New("nothing to act on")

// Programs are the absolute paths of the two replicas' binaries.
type Programs struct {
	Bot string
	// MovableClock, if set, is the second replica's. Without it no clock jumps.
	MovableClock string
}

// Result is what came of a schedule.
type Result struct {
	// Breaches are the judge's.
	Breaches []judge.Breach
	// Failures are what only the player sees: a crash, a slow takeover, a lost record.
	Failures []string
	Tally    Tally
}

// Problems lists the breaches and the failures.
func (r Result) Problems() []string {
	var problems []string
	for _, breach := range r.Breaches {
		problems = append(problems, breach.String())
	}
	return append(problems, r.Failures...)
}

// NewSandbox starts a sandbox for one Play. The caller closes it.
func NewSandbox(ctx context.Context, dir string) (*sandbox.Sandbox, error) {
	return sandbox.Start(ctx, sandbox.Options{Dir: dir, Nodes: workers + len(replicaNames), NoBot: true, BotArgs: []string{
		"--allow-custom-operations", "--ask-timeout=" + askTimeout.String(), "--oos-lookup-timeout=" + lookupTimeout.String(),
	}})
}

// game is one schedule being played.
type game struct {
	box       *sandbox.Sandbox
	resources *v1beta1.Client
	witness   *judge.Witness
	programs  Programs
	log       *log.Logger

	bots   []*bot
	jobs   cache.Store
	sights sights
	ledger ledger
	// startDelay holds up the next StartExecution.
	startDelay atomic.Int64
	// nodeLocks keep a fault from a node that is still joining.
	nodeLocks map[string]*sync.Mutex

	// calm is closed after the last round, and ends all troubles. helpers go on until the verdict.
	calm              chan struct{}
	troubles, helpers sync.WaitGroup

	mu     sync.Mutex
	result Result
}

// Play plays the schedule, and writes what it does to diary. An error is the harness's, and not the bot's.
func Play(ctx context.Context, box *sandbox.Sandbox, schedule Schedule, programs Programs, diary io.Writer) (Result, error) {
	g := &game{
		box: box, programs: programs, log: log.New(diary, "", log.Ltime|log.Lmicroseconds),
		calm: make(chan struct{}), result: Result{Tally: NewTally()},
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer g.helpers.Wait()
	defer abort(nil)
	if err := g.setUp(ctx, schedule); err != nil {
		return Result{}, err
	}
	g.troubles.Go(func() { g.runPeople(ctx, schedule.Seed) })
	for i, round := range schedule.Rounds {
		g.log.Printf("round %d", i+1)
		g.playRound(ctx, round, abort)
	}
	g.log.Print("all troubles end")
	close(g.calm)
	g.troubles.Wait()
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	return g.conclude(ctx)
}

func (g *game) setUp(ctx context.Context, schedule Schedule) (err error) {
	if g.resources, err = v1beta1.NewClient(g.box.Config, sandbox.Namespace); err != nil {
		return err
	}
	if err := g.setUpCluster(ctx, schedule.Limits); err != nil {
		return err
	}
	if g.witness, err = judge.Watch(ctx, g.box, judge.Timing{AskTimeout: askTimeout}); err != nil {
		return err
	}
	g.box.OOS.SetIgnoreTokens(true) // so that a second start shows
	g.watchMoments(ctx)
	return g.startBots(ctx)
}

func (g *game) playRound(ctx context.Context, round Round, abort func(error)) {
	play := func(m Move) {
		if !g.pause(m.After) || ctx.Err() != nil {
			return
		}
		g.log.Print(m)
		switch err := moves[m.Kind](g, ctx, m); {
		case errors.Is(err, errNoTarget):
			g.log.Printf("%s: %v", m.Kind, err)
		case err != nil:
			abort(fmt.Errorf("%s: %w", m, err))
		default:
			g.count(func(t *Tally) { t.Moves[string(m.Kind)]++ })
		}
	}
	for _, m := range round.Around {
		g.troubles.Go(func() { play(m) })
	}
	for _, m := range round.Blows {
		play(m)
		g.awaitLeader(ctx)
	}
}

var moves = map[Kind]func(*game, context.Context, Move) error{
	kill: (*game).kill, upgrade: (*game).upgrade, freeze: (*game).freeze, partition: (*game).partition,
	jumpClock: (*game).jumpClock, breakOwn: (*game).breakOwnNode,
	spoilState: (*game).spoilState, restore: (*game).restore, fillDisk: (*game).fillDisk,
	apiDown: (*game).apiDown, dropWatch: (*game).dropWatches, expireWatch: (*game).expireWatches,
	oosDown: (*game).oosDown, oosFault: (*game).oosFault, oosSlowStart: (*game).oosSlowStart, oosListsLate: (*game).oosListsLate,
	slackDown: (*game).slackDown, slackLimits: (*game).slackLimits, slackHangsUp: (*game).slackHangsUp,
	slackRepeats: (*game).slackRepeats, slackLosesPost: (*game).slackLosesPost,
	deleteCard: (*game).deleteCard, archiveChannel: (*game).archiveChannel,
	breakNode: (*game).breakNode, blockDrain: (*game).blockDrain, cordonByHand: (*game).cordonByHand,
	deleteNode: (*game).deleteNode, recreateNode: (*game).deleteNode,
	changeRule: (*game).changeRule, changeScript: (*game).changeScript,
}

// conclude leaves it to the verdict to name what has not come to rest in time.
func (g *game) conclude(ctx context.Context) (Result, error) {
	// An event outlives its fault, and expiring it spares minutes of waiting.
	if err := g.box.Client.CoreV1().Events(metav1.NamespaceDefault).DeleteCollection(ctx, metav1.DeleteOptions{},
		metav1.ListOptions{FieldSelector: "involvedObject.kind=Node,reportingComponent!=noderepair"}); err != nil {
		return Result{}, fmt.Errorf("expire the nodes' events: %w", err)
	}
	await(ctx, 10*glance, restTimeout, func() bool { return len(g.witness.Unfinished(ctx)) == 0 })
	g.log.Print("the verdict")
	g.checkLedger(ctx)
	for _, b := range g.bots {
		g.readLog(b)
	}
	breaches := g.witness.Verdict(ctx)
	g.count(func(t *Tally) { t.countWork(g.box.Executions(), g.knownJobs()) })

	g.mu.Lock()
	defer g.mu.Unlock()
	g.result.Breaches = breaches
	return g.result, context.Cause(ctx)
}

func (g *game) count(change func(*Tally)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change(&g.result.Tally)
}

func (g *game) fail(format string, args ...any) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.log.Printf("FAILURE: "+format, args...)
	g.result.Failures = append(g.result.Failures, fmt.Sprintf(format, args...))
}

// pause reports false if the calm has cut it short.
func (g *game) pause(d time.Duration) bool {
	select {
	case <-g.calm:
		return false
	case <-time.After(d):
		return true
	}
}

// during switches a trouble on for as long as the move lasts.
func (g *game) during(m Move, set func(on bool) error) error {
	if err := set(true); err != nil {
		return err
	}
	g.pause(m.For)
	g.log.Printf("end of %s %s", m.Kind, m.On)
	return set(false)
}

// await reports whether done came true in time.
func await(ctx context.Context, interval, timeout time.Duration, done func() bool) bool {
	return wait.PollUntilContextTimeout(ctx, interval, timeout, true, func(context.Context) (bool, error) { return done(), nil }) == nil
}
