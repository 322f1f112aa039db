package runner_test

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers"
)

// block runs the job until only shop/db is left, which a budget holds.
func (w *world) block() {
	w.Helper()
	w.cluster.addGuardedPod("db")
	w.runWhile(func(status v1beta1.NodeJobStatus) bool { return status.Drain == nil || status.Drain.Left > 1 })
}

// newOverdue returns a reboot whose drain is blocked and past its deadline.
func newOverdue(t *testing.T) *world {
	w := newReboot(t, v1beta1.ActionScript)
	w.block()
	w.skip(10 * time.Minute)
	w.advance()
	return w
}

// answer writes what people have decided, as the engine does.
func (w *world) answer(decide func(*v1beta1.DrainStatus)) {
	w.Helper()
	job := w.jobs.get()
	decide(job.Status.Drain)
	if _, err := w.jobs.UpdateStatus(w.Context(), job, metav1.UpdateOptions{}); err != nil {
		w.Error(err)
	}
}

func waive(drain *v1beta1.DrainStatus) {
	drain.WaivedBy = []v1beta1.Approver{{ID: "U1", Name: "ada"}, {ID: "U2"}}
}

func (w *world) extend(drain *v1beta1.DrainStatus) {
	drain.Deadline, drain.Extended = metav1.NewTime(w.now().Add(time.Hour)), true
}

func (w *world) giveUp() {
	w.Helper()
	if err := w.runner.Cancel(w.Context(), w.jobs.get(), "ada gave up."); err != nil {
		w.Error(err)
	}
}

func TestABlockedDrainWaitsForPeopleAndWritesOnlyNews(t *testing.T) {
	w := newReboot(t)
	w.block()
	writes := w.jobs.writes
	w.runFor(15 * time.Minute)
	w.expect(v1beta1.PhaseRunning, "until a person decides", heldByBudget)
	w.expectParked("job-1")
	if got, canStop := w.jobs.writes-writes, healers.CanStop(w.jobs.get()); got != 1 || !canStop || w.reboots() > 0 {
		t.Errorf("%d writes, CanStop=%t and %d reboots, want one write for the deadline, true and none", got, canStop, w.reboots())
	}
}

func TestNothingIsEvictedPastTheDeadlineUntilItIsExtended(t *testing.T) {
	w := newOverdue(t)
	w.cluster.liftBudgets()
	w.runFor(time.Minute)
	w.expect(v1beta1.PhaseRunning, "shop/db could be evicted now.")
	w.expectEvicted("web")

	w.answer(w.extend)
	if status := w.finish(v1beta1.PhaseSucceeded); !status.Drain.Extended {
		t.Errorf("the extension was lost: %+v", status.Drain)
	}
	w.expectEvicted("db", "web")
	w.expectGivenBack(1)
}

// The cluster fails the test for a deletion or a taint.
func TestAWaiverNeitherEvictsNorDeletesNorTaints(t *testing.T) {
	for _, ready := range []corev1.ConditionStatus{corev1.ConditionTrue, corev1.ConditionUnknown} {
		w := newReboot(t, v1beta1.ActionScript)
		w.block()
		w.cluster.setReady(ready)
		w.cluster.liftBudgets()
		w.answer(waive)
		w.runUntil("await-boot")
		w.cluster.setReady(corev1.ConditionTrue)

		status := w.finish(v1beta1.PhaseSucceeded)
		if said := status.Steps[1].Message; said != "ada and U2 waived the rest of the drain, so 1 pod stays on the node." || status.Drain.BlockedSince != nil {
			t.Errorf("the drain says %q with %+v", said, status.Drain)
		}
		w.expectEvicted("web")
		w.expectGivenBack(1)
	}
}

func TestEveryWayOutOfABlockedDrain(t *testing.T) {
	for name, test := range map[string]struct {
		then    func(*world)
		phase   v1beta1.Phase
		says    string
		reboots int
	}{
		"they give up":         {(*world).giveUp, v1beta1.PhaseCancelled, "ada gave up.", 0},
		"nobody answers":       {func(w *world) { w.skip(24 * time.Hour) }, v1beta1.PhaseCancelled, "24 hours what to do about the unfinished drain. " + heldByBudget, 0},
		"a waiver goes stale":  {func(w *world) { w.answer(waive); w.skip(24 * time.Hour) }, v1beta1.PhaseCancelled, "24 hours", 0},
		"the pod goes":         {func(w *world) { w.skip(23 * time.Hour); w.cluster.pods = nil }, v1beta1.PhaseSucceeded, "has rebooted", 1},
		"the node is deleted":  {func(w *world) { w.cluster.node = nil }, v1beta1.PhaseCancelled, "node was removed", 0},
		"the node is replaced": {func(w *world) { w.cluster.node = &corev1.Node{} }, v1beta1.PhaseCancelled, "node was removed", 0},
		"waived, but rebooted": {func(w *world) { w.answer(waive); w.machine.Reboot() }, v1beta1.PhaseSucceeded, "already rebooted", 0},
		"waived, but uncordoned": {
			func(w *world) { w.answer(waive); w.cluster.setCordon(false) }, v1beta1.PhaseCancelled, "somebody uncordoned", 0,
		},
		"waived after an outage of the API server": {func(w *world) {
			w.forbidUntil("get", "nodes", time.Minute)
			w.forbidUntil("list", "pods", time.Hour)
			w.runFor(3 * time.Minute)
			w.expect(v1beta1.PhaseRunning, "cannot list", " UTC on ")
			w.answer(waive)
		}, v1beta1.PhaseSucceeded, "has rebooted", 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := newOverdue(t)
			test.then(w)
			if status := w.finish(test.phase, test.says); status.Drain.BlockedSince != nil {
				t.Errorf("a finished job is blocked: %+v", status.Drain)
			}
			w.expectGivenBack(test.reboots)
			w.expectEvicted("web")
		})
	}
}

func TestAnAnswerWinsAgainstARoundThatMissedIt(t *testing.T) {
	for name, test := range map[string]struct {
		answer  func(*world)
		phase   v1beta1.Phase
		reboots int
	}{
		"waive":   {func(w *world) { w.answer(waive) }, v1beta1.PhaseSucceeded, 1},
		"extend":  {func(w *world) { w.answer(w.extend); w.cluster.liftBudgets() }, v1beta1.PhaseSucceeded, 1},
		"give up": {func(w *world) { w.giveUp(); w.cluster.pods = nil }, v1beta1.PhaseCancelled, 0},
	} {
		t.Run(name, func(t *testing.T) {
			w := newReboot(t, v1beta1.ActionScript)
			w.cluster.setCordon(true) // so that only the status tells of the answer
			w.block()
			w.skip(10 * time.Minute)
			stale := w.jobs.get()
			test.answer(w)
			if _, err := w.runner.Advance(t.Context(), stale); !apierrors.IsConflict(err) || slices.Contains(w.cluster.evicted, "db") {
				t.Errorf("the stale round gave %v and evicted %q, want a conflict", err, w.cluster.evicted)
			}
			w.finish(test.phase)
			if got := w.reboots(); got != test.reboots {
				t.Errorf("%d reboots, want %d", got, test.reboots)
			}
		})
	}
}

func TestAStaleBackstopLeavesAnExtendedDrainItsCordon(t *testing.T) {
	w := newOverdue(t)
	w.skip(24 * time.Hour)
	stale := w.jobs.get()
	w.answer(w.extend)
	if _, err := w.runner.Advance(t.Context(), stale); !apierrors.IsConflict(err) {
		t.Errorf("got %v, want a conflict", err)
	}
	w.advance()
	w.expect(v1beta1.PhaseRunning, "Draining the node until")
	w.expectParked("job-1")
}
