package runner_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers"
)

func (w *world) expectTheirCordon() {
	w.Helper()
	if node := w.cluster.node; !node.Spec.Unschedulable || healers.CordonedBy(node) != "" {
		w.Errorf("the node is left unschedulable=%t with %v", node.Spec.Unschedulable, node.Annotations)
	}
}

func TestSomebodyElsesCordonStays(t *testing.T) {
	for name, cordon := range map[string]func(*world){
		"from before": func(w *world) { w.cluster.setCordon(true) },
		"made between the bot's read and its patch": func(w *world) {
			w.cluster.before("patch", "nodes", func() error { w.cluster.setCordon(true); return nil })
		},
		"made after they lifted the bot's, during the reboot": func(w *world) {
			w.runUntil("reboot")
			w.cluster.setCordon(false)
			w.advance()
			w.cluster.setCordon(true)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newReboot(t)
			cordon(w)
			w.finish(v1beta1.PhaseSucceeded)
			w.expectTheirCordon()
		})
	}
	t.Run("when the drain fails", func(t *testing.T) {
		w := newReboot(t)
		w.cluster.setCordon(true)
		w.cluster.addGuardedPod("db")
		w.runUntil("drain")
		w.skip(25 * time.Hour)
		w.finish(v1beta1.PhaseCancelled)
		w.expectTheirCordon()
	})
}

func TestAnUncordonCallsTheRebootOff(t *testing.T) {
	for name, run := range map[string]func(*world){
		"during the drain":    func(w *world) { w.runUntil("drain") },
		"after the drain":     (*world).runUntilDrained,
		"of their own":        func(w *world) { w.cluster.setCordon(true); w.runUntilDrained() },
		"while people decide": func(w *world) { w.block(); w.skip(time.Hour) },
		"of a parked node":    (*world).park,
	} {
		t.Run(name, func(t *testing.T) {
			w := newReboot(t)
			run(w)
			w.cluster.setCordon(false)
			w.finish(v1beta1.PhaseCancelled, "reboot did not run", "somebody uncordoned")
			w.expectReason(v1beta1.ReasonUncordoned)
			w.expectGivenBack(0)
		})
	}
}

func TestACordonMadeWhileAnUncordonEndsTheJobStays(t *testing.T) {
	w := newReboot(t)
	w.runUntilDrained()
	w.cluster.setCordon(false)
	w.cluster.before("patch", "nodes", func() error {
		if !w.cluster.node.Spec.Unschedulable {
			w.cluster.setCordon(true)
		}
		return nil
	})
	w.finish(v1beta1.PhaseCancelled, "somebody uncordoned")
	w.expectTheirCordon()
}

func TestAJobIsNotFinishedWhileItHoldsACordon(t *testing.T) {
	for phase, trouble := range map[v1beta1.Phase]func(*world){
		v1beta1.PhaseSucceeded: func(*world) {},
		v1beta1.PhaseFailed:    func(w *world) { w.oos.SetECSDenied(true) },
	} {
		w := newReboot(t)
		w.runUntilDrained()
		trouble(w)
		w.forbidUntil("patch", "nodes", 90*time.Minute)
		w.runPastErrors()
		w.expect(v1beta1.PhaseRunning, "cordon")
		w.runPastErrors()
		w.expect(phase)
		w.expectGivenBack(w.reboots())
	}
}

func TestCancelAtEveryMomentOfAReboot(t *testing.T) {
	// The moments: accepted, evidence sent and in, cordon marked and taken, draining, drained, reboot sent and done, back.
	for advances, canStop := range []bool{true, false, true, true, true, true, true, false, false, false} {
		w := newReboot(t)
		for range advances {
			w.awaitOOS()
			w.skip(w.advance())
		}
		job := w.jobs.get()
		said := healers.CanStop(job)
		if err := w.runner.Cancel(t.Context(), job, "The node is well."); said != canStop || (err == nil) != canStop {
			t.Fatalf("at %q CanStop is %t and Cancel gave %v", job.Status.Message, said, err)
		}
		if !canStop {
			w.finish(v1beta1.PhaseSucceeded)
			w.expectGivenBack(1)
			continue
		}
		if status := w.expect(v1beta1.PhaseCancelled); status.Message != "The node is well." || healers.CanStop(job) {
			t.Errorf("after Cancel: %+v", status)
		}
		w.expectGivenBack(0)
	}
}

func TestACancelThatLosesToTheRebootLeavesTheCordon(t *testing.T) {
	w := newReboot(t)
	w.runUntilDrained()
	stale := w.jobs.get()
	w.advance()
	if err := w.runner.Cancel(t.Context(), stale, "No."); !apierrors.IsConflict(err) || !w.cluster.node.Spec.Unschedulable {
		t.Errorf("Cancel gave %v and left unschedulable=%t", err, w.cluster.node.Spec.Unschedulable)
	}
}

func TestAJobTakesOverTheCordonOfOneThatIsGone(t *testing.T) {
	w := newReboot(t)
	w.runUntilDrained()
	cached := w.cluster.node.DeepCopy()
	w.jobs.job.Name, w.jobs.job.UID, w.jobs.job.Status = "job-2", "uid-2", v1beta1.NodeJobStatus{Phase: v1beta1.PhasePending}
	w.runUntilDrained()

	if err := w.runner.Release(t.Context(), cached); err != nil || healers.CordonedBy(w.cluster.node) != "job-2" {
		t.Errorf("a Release for job-1 gave %v and left %v", err, w.cluster.node.Annotations)
	}
	w.finish(v1beta1.PhaseSucceeded)
	w.expectGivenBack(1)
}

func TestRelease(t *testing.T) {
	w := newReboot(t)
	w.runUntilDrained()
	cached := w.cluster.node.DeepCopy()
	w.cluster.setReady(corev1.ConditionFalse)
	if err := w.runner.Release(t.Context(), cached); err != nil {
		t.Fatal(err)
	}
	w.expectGivenBack(0)

	w.cluster.setCordon(true)
	for _, node := range []*corev1.Node{cached, w.cluster.node.DeepCopy()} {
		if err := w.runner.Release(t.Context(), node); err != nil {
			t.Fatal(err)
		}
		w.expectTheirCordon()
	}
}
