package runner_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
)

func (w *world) expectEvicted(want ...string) {
	w.Helper()
	if got := slices.Sorted(slices.Values(w.cluster.evicted)); !slices.Equal(got, want) {
		w.Errorf("evicted %q, want %q", got, want)
	}
}

func TestADrainEvictsOnlyWhatCanMove(t *testing.T) {
	ownedBy := func(kind string) func(*corev1.Pod) {
		return func(p *corev1.Pod) { p.OwnerReferences = []metav1.OwnerReference{{Kind: kind, Controller: new(true)}} }
	}
	w := newReboot(t)
	w.cluster.addPod("db", ownedBy("StatefulSet"))
	w.cluster.addPod("agent", ownedBy("DaemonSet"))
	w.cluster.addPod("static", func(p *corev1.Pod) { p.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: ""} })
	w.cluster.addPod("done", func(p *corev1.Pod) { p.Status.Phase = corev1.PodSucceeded })
	w.cluster.addPod("failed", func(p *corev1.Pod) { p.Status.Phase = corev1.PodFailed })
	w.cluster.addPod("elsewhere", func(p *corev1.Pod) { p.Spec.NodeName = "node-2" })
	w.finish(v1beta1.PhaseSucceeded)
	w.expectEvicted("db", "web")
}

func TestAnEvictionDoesNotHitAReplacement(t *testing.T) {
	w := newReboot(t)
	w.cluster.before("create", "pods", func() error {
		w.cluster.pods[0].UID, w.cluster.pods[0].Spec.NodeName = "web-2", "node-2"
		return nil
	})
	w.finish(v1beta1.PhaseSucceeded)
	w.expectEvicted()
}

func TestABudgetHoldsTheDrain(t *testing.T) {
	const refusal = "shop/db cannot be evicted: The disruption budget db-pdb needs 2 healthy pods"
	blocked := func(t *testing.T) *world {
		w := newReboot(t)
		w.cluster.addGuardedPod("db")
		w.runFor(time.Minute)
		writes := w.jobs.writes
		w.runFor(8 * time.Minute)
		w.expect(v1beta1.PhaseRunning, "Draining the node until", refusal)
		if w.jobs.writes != writes {
			t.Errorf("no news was written %d times", w.jobs.writes-writes)
		}
		return w
	}
	t.Run("until it allows the eviction", func(t *testing.T) {
		w := blocked(t)
		w.cluster.pods[0].Labels = nil
		w.finish(v1beta1.PhaseSucceeded)
		w.expectGivenBack(1)
	})
	t.Run("until the deadline", func(t *testing.T) {
		w := blocked(t)
		w.runFor(2 * time.Minute)
		w.expect(v1beta1.PhaseCancelled, "reboot did not run", "within 10 minutes", refusal)
		w.expectGivenBack(0)
		w.expectEvicted("web")
	})
	t.Run("and nothing is evicted after the deadline", func(t *testing.T) {
		w := blocked(t)
		w.cluster.pods[0].Labels = nil
		w.skip(2 * time.Minute)
		w.finish(v1beta1.PhaseCancelled, "shop/db")
		w.expectEvicted("web")
	})
}

func TestPodsThatAreNotSeenToStop(t *testing.T) {
	for ready, wantsWait := range map[corev1.ConditionStatus]bool{corev1.ConditionFalse: true, corev1.ConditionUnknown: false} {
		w := newReboot(t)
		w.cluster.silent = true
		w.cluster.setReady(ready)
		w.runUntil("drain")
		w.runFor(gracePeriod)
		if waited := w.reboots() == 0; waited != wantsWait {
			t.Errorf("Ready=%s: it waited for the grace period: %t", ready, waited)
		}
		w.runUntil("reboot")
		if said := w.jobs.get().Status.Steps[2].Message; !strings.Contains(said, "not seen to stop: shop/web") {
			t.Errorf("Ready=%s: the drain says %q", ready, said)
		}
		w.expectEvicted("web")
	}
}
