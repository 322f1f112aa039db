// Package notify brings Slack up to date with the store: the card is a
// function of the incident, the thread is its timeline, and many incidents at
// once are one message. It has its own queues, so a Slack outage loses nothing
// and holds up no repair.
package notify

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/engine"
	"github.com/noderepair/noderepair/internal/outage"
	"github.com/noderepair/noderepair/internal/policy"
	"github.com/noderepair/noderepair/internal/queue"
	"github.com/noderepair/noderepair/internal/store"
)

// Config is what a Notifier works with.
type Config struct {
	Slack *bot.Bot
	Store *store.Store
	// Approvers are mentioned when someone is needed, unless the rule has its own.
	Approvers  []string
	SnoozeTime time.Duration
	// Jobs returns a node's NodeJobs from a cache.
	Jobs func(node string) []v1beta1.NodeJob
	// Nodes returns the cluster's nodes from a cache, to tell what sets a storm's nodes apart.
	Nodes func() []*corev1.Node
	// Gather is how long a card that may be the start of a storm waits for others. The default is a second.
	Gather time.Duration
	// Now defaults to time.Now.
	Now func() time.Time
	Log *slog.Logger
}

// Engine is what a Notifier needs of an *engine.Engine.
type Engine interface {
	Vote(ctx context.Context, incidentID string, vote approvals.Vote) error
	Grant(ctx context.Context, incidentID string, wish engine.Wish) error
	MayDirect(ctx context.Context, who approvals.Person, ruleApprovers []string) error
	Paused() policy.Pause
}

// Notifier posts and updates cards, threads, storm messages and announcements.
type Notifier struct {
	Config
	board
	engine  Engine
	started time.Time

	// changes feeds triage, which feeds the lanes. notices holds the keys below.
	changes, notices *queue.Queue
	lanes            [laneCount]*queue.Queue
	// busy holds the ids of the incidents that a lane is working on.
	busy sync.Map
	// loading keeps an older reading of an incident from reaching the crowd after a newer one.
	loading sync.Mutex
	// stormDue is when the storm's message may next be edited.
	stormDue time.Time

	crowd   *crowd
	memory  *memory
	refused refusedChannels
	// closed and adopted hold the cards from before the state file was lost that sweep
	// has closed, and that incidents have taken over. adopting guards them.
	closed, adopted map[bot.Ref]bool
	adopting        sync.Mutex
	// uploading makes two clicks for one log take turns.
	uploading sync.Mutex
}

// The keys of the notices. Those that keep a mark in the store keep it under the same name.
const (
	sweepKey = "sweep"
	stormKey = "storm"
	heldKey  = "held"
	pauseKey = "announced-pause"
)

// New returns a Notifier. It posts nothing until it is Run.
func New(config Config) *Notifier {
	config.Gather = cmp.Or(config.Gather, time.Second)
	if config.Now == nil {
		config.Now = time.Now
	}
	n := &Notifier{Config: config, changes: queue.New(), notices: queue.New(), crowd: newCrowd(config.Gather)}
	meter := &outage.Meter{What: "slack", Store: config.Store, Now: config.Now, Log: config.Log}
	n.board = board{config.Slack, newHealth(config.Log, meter.Report)}
	n.memory, n.refused.store = newMemory(config.Store), config.Store
	n.closed, n.adopted = map[bot.Ref]bool{}, map[bot.Ref]bool{}
	for i := range n.lanes {
		n.lanes[i] = queue.New()
	}
	return n
}

// Attach gives the Notifier its engine, which is made after it. It comes before Run and Click.
func (n *Notifier) Attach(e Engine) { n.engine = e }

// Changed asks for the incident to be shown as it now stands.
func (n *Notifier) Changed(incidentID string) { n.changes.Add(incidentID) }

// PauseChanged asks for a look at the pause. It is cheap, and may be called when nothing has changed.
func (n *Notifier) PauseChanged() { n.notices.Add(pauseKey) }

// Run delivers until ctx ends, starting with whatever an earlier run left undone.
func (n *Notifier) Run(ctx context.Context) error {
	n.started = n.Now()
	if err := n.resume(); err != nil {
		return err
	}
	notices := map[string]func(context.Context) error{
		sweepKey: n.sweep, stormKey: n.showStorm, heldKey: n.tellHeld, pauseKey: n.announcePause,
	}
	for key := range notices {
		n.notices.Add(key)
	}

	var wg sync.WaitGroup
	wg.Go(func() {
		n.notices.Run(ctx, len(notices), func(ctx context.Context, key string) error { return notices[key](ctx) }, n.failed)
	})
	for _, lane := range n.lanes {
		wg.Go(func() { lane.Run(ctx, laneWorkers, n.passIn(lane), n.failed) })
	}
	n.changes.Run(ctx, 1, n.triage, n.failed)
	wg.Wait()
	return nil
}

// resume counts every incident before any is placed, so that a backlog is seen whole.
func (n *Notifier) resume() error {
	saved, err := store.Get[storm](n.Store, stormKey)
	if err != nil {
		return err
	}
	n.crowd.storm = saved
	ids, err := n.Store.Undelivered()
	if err != nil {
		return err
	}
	active, err := n.Store.Active()
	if err != nil {
		return err
	}
	for _, inc := range active {
		ids = append(ids, inc.ID)
	}
	for id := range saved.Members {
		ids = append(ids, id)
	}
	for _, id := range ids {
		if _, err := n.load(id); err != nil {
			return err
		}
		n.Changed(id)
	}
	return nil
}
