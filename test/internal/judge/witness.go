package judge

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/noderepair/noderepair/test/internal/machine"
	"github.com/noderepair/noderepair/test/internal/sandbox"
)

const sampleInterval = 50 * time.Millisecond

// Witness records a sandbox. Its methods are safe for concurrent use. Faults, kills, outages, pauses, and
// changes to nodes, jobs and rules need no report: it sees them, or they excuse nothing.
type Witness struct {
	box    *sandbox.Sandbox
	timing Timing
	began  time.Time

	mu      sync.Mutex
	told    people
	changes []change
	renewed time.Time // when the Lease last changed while it had a holder
	// nodeNames has the names of all nodes so far, and seen the name of each machine that stood behind one.
	nodeNames       map[string]bool
	seen            map[*machine.Machine]string
	machines        map[string]history[machineState]
	attentive       history[bool]
	slackViolations []violation
}

// Watch records until ctx ends. Call it before the first fault. It takes none of the stand-ins' hooks.
func Watch(ctx context.Context, box *sandbox.Sandbox, timing Timing) (*Witness, error) {
	w := &Witness{
		box: box, timing: timing.orDefaults(), began: time.Now(), told: people{homes: map[string]string{}},
		nodeNames: map[string]bool{}, seen: map[*machine.Machine]string{}, machines: map[string]history[machineState]{},
	}
	if err := w.watchCluster(ctx); err != nil {
		return nil, fmt.Errorf("watch the cluster for the judge: %w", err)
	}
	w.sample()
	go wait.Until(w.sample, sampleInterval, ctx.Done())
	return w, nil
}

// Unfinished says why the world is not at rest. Poll it until it is empty, once every outage and
// pause has ended, every node has been made healthy, and a bot runs.
func (w *Witness) Unfinished(context.Context) []string {
	var reasons []string
	for _, breach := range judge(w.record(w.look()), restChecks) {
		reasons = append(reasons, breach.Node+": "+breach.Text)
	}
	return reasons
}

// Verdict judges all that has happened. What Unfinished still lists is a breach too.
// Call it while the context of Watch lasts: it gives the watches a moment to catch up.
func (w *Witness) Verdict(ctx context.Context) []Breach {
	services := w.look()
	select {
	case <-ctx.Done():
	case <-time.After(lag):
	}
	return judge(w.record(services), pastChecks, restChecks)
}

// sample notes what has no watch.
func (w *Witness) sample() {
	w.mu.Lock()
	defer w.mu.Unlock()
	now, slack := time.Now(), w.box.Slack
	for name := range w.nodeNames {
		if m := w.box.Machine(name); m != nil {
			w.sampleMachine(name, m, now)
		}
	}
	if is := now.Sub(w.renewed) < lag && slack.Connected() && !slack.Troubled(); is != w.attentive.last() {
		w.attentive.add(now, is)
	}
	for _, text := range slack.Violations()[len(w.slackViolations):] {
		w.slackViolations = append(w.slackViolations, violation{now, "Slack: " + text})
	}
}

func (w *Witness) sampleMachine(name string, m *machine.Machine, now time.Time) {
	w.seen[m] = name
	report, states := m.Report(), w.machines[name]
	if was := states.last(); report.BootID != was.bootID || !slices.Equal(report.Faults, was.faults) {
		states.add(now, machineState{report.BootID, report.Faults})
		w.machines[name] = states
	}
}

// record adds what the witness has gathered to what the stand-ins held. It shares nothing that will change.
func (w *Witness) record(services services) *record {
	w.mu.Lock()
	r := &record{
		timing: w.timing, whole: span{w.began, time.Now()}, people: w.told,
		machines: maps.Clone(w.machines), attentive: w.attentive, violations: slices.Clone(w.slackViolations),
	}
	r.freezes, r.homes = slices.Clone(r.freezes), maps.Clone(r.homes)
	changes := slices.Clone(w.changes)
	w.mu.Unlock()

	r.readCluster(changes)
	r.readServices(services)
	return r
}
