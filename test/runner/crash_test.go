package runner_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers"
	"github.com/noderepair/noderepair/test/internal/fakeoos"
)

// mortal is a bot that dies after so many writes to the job, the node, its pods or OOS, and makes no more.
type mortal struct {
	*jobStore
	writesLeft int
}

func (m *mortal) write() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.writesLeft--; m.writesLeft < 0 {
		return errCrashed
	}
	return nil
}

func (m *mortal) dead() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.writesLeft < 0
}

func (m *mortal) UpdateStatus(ctx context.Context, job *v1beta1.NodeJob, options metav1.UpdateOptions) (*v1beta1.NodeJob, error) {
	if err := m.write(); err != nil {
		return nil, err
	}
	return m.jobStore.UpdateStatus(ctx, job, options)
}

// pass is what the engine does with a job.
type pass func(*world, *healers.Runner, *v1beta1.NodeJob)

func advancing(w *world, runner *healers.Runner, job *v1beta1.NodeJob) {
	again, _ := runner.Advance(w.Context(), job) // a dead bot's result reaches nobody
	w.skip(again)
}

func cancellingAtTheDrain(w *world, runner *healers.Runner, job *v1beta1.NodeJob) {
	if len(job.Status.Steps) < 3 {
		advancing(w, runner, job)
		return
	}
	_ = runner.Cancel(w.Context(), job, "The node is well.")
}

// neverAnswering lets a day pass once the drain has begun.
func neverAnswering(w *world, runner *healers.Runner, job *v1beta1.NodeJob) {
	if job.Status.Drain != nil {
		w.skip(24 * time.Hour)
	}
	advancing(w, runner, job)
}

// crashAfter runs the job with a bot that dies after so many writes, and reports whether it lived to see the end.
func (w *world) crashAfter(writes int, next pass) (survived bool) {
	bot, reactors := &mortal{w.jobs, writes}, w.cluster.ReactionChain
	w.cluster.before("patch", "nodes", bot.write)
	w.cluster.before("create", "pods", bot.write)
	w.oos.SetHook(func(call fakeoos.Call) bool {
		return call.Action == fakeoos.StartExecution && call.Stage == fakeoos.Received && bot.write() != nil
	})
	doomed := w.newRunner(func(c *healers.Config) { c.Jobs, c.PollInterval = bot, 30*time.Second })
	for !bot.dead() && !w.jobs.get().Status.Phase.Finished() {
		w.awaitOOS()
		next(w, doomed, w.jobs.get())
	}
	w.cluster.ReactionChain = reactors
	w.oos.SetHook(nil)
	return !bot.dead()
}

func TestACrashBetweenAnyTwoWritesOfAReboot(t *testing.T) {
	for name, test := range map[string]struct {
		setUp func(*world)
		next  pass
		phase v1beta1.Phase
		says  string
	}{
		"that works":              {func(*world) {}, advancing, v1beta1.PhaseSucceeded, "is Ready"},
		"that a budget blocks":    {func(w *world) { w.cluster.addGuardedPod("db") }, neverAnswering, v1beta1.PhaseCancelled, "db-pdb"},
		"that never comes back":   {func(w *world) { w.cluster.pods, w.cluster.silent = nil, true }, advancing, v1beta1.PhaseFailed, "no new boot id"},
		"that finds an uncordon":  {func(w *world) { w.park(); w.cluster.setCordon(false) }, advancing, v1beta1.PhaseCancelled, "somebody uncordoned"},
		"that the engine cancels": {func(*world) {}, cancellingAtTheDrain, v1beta1.PhaseCancelled, "The node is well."},
	} {
		for writes, survived := 0, false; !survived; writes++ {
			passed := t.Run(fmt.Sprintf("%s, after %d", name, writes), func(t *testing.T) {
				w := newReboot(t)
				test.setUp(w)
				survived = w.crashAfter(writes, test.next)

				phase, says, reboots := test.phase, test.says, 1
				steps := w.jobs.get().Status.Steps
				if markedButNotSent := len(steps) == 4 && w.reboots() == 0; markedButNotSent {
					phase, says = v1beta1.PhaseUnknown, "will not send it again"
				}
				if phase == v1beta1.PhaseCancelled || phase == v1beta1.PhaseUnknown {
					reboots = 0
				}
				w.crashAfter(1000, test.next)
				w.expect(phase, says)
				w.expectGivenBack(reboots)
			})
			if !passed {
				return
			}
		}
	}
}
