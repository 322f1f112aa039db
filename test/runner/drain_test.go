package runner_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
)

const heldByBudget = "shop/db is held by the budget shop/db-pdb, which needs 2 healthy pods and has 2."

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

func TestTheStatusFollowsADrain(t *testing.T) {
	w := newReboot(t)
	for _, name := range []string{"api", "cart", "queue"} {
		w.cluster.addPod(name, nil)
	}
	w.cluster.addGuardedPod("vault")
	w.cluster.addGuardedPod("db")
	w.runUntil("drain")

	status := w.jobs.get().Status
	stopping := func(pod string) v1beta1.Obstacle {
		return v1beta1.Obstacle{Pod: pod, Message: pod + " has yet to stop."}
	}
	want := &v1beta1.DrainStatus{
		Pods: 6, Left: 6, BlockedSince: status.Steps[2].StartedAt, Deadline: metav1.NewTime(status.Steps[1].FinishedAt.Add(10 * time.Minute)),
		Obstacles: []v1beta1.Obstacle{
			{Pod: "shop/db", Budget: "db-pdb", Message: heldByBudget},
			{Pod: "shop/vault", Budget: "vault-pdb", Message: strings.ReplaceAll(heldByBudget, "shop/db", "shop/vault")},
			stopping("shop/api"), stopping("shop/cart"), stopping("shop/queue"),
		},
	}
	expect := func(when string) {
		t.Helper()
		if diff := cmp.Diff(want, w.jobs.get().Status.Drain); diff != "" {
			t.Errorf("%s (-want +got):\n%s", when, diff)
		}
	}
	expect("at first")
	w.expect(v1beta1.PhaseRunning, "Draining the node until", "6 pods are left. "+heldByBudget)

	w.runFor(time.Minute)
	want.Left, want.Obstacles = 2, want.Obstacles[:2]
	expect("once the others have gone")

	w.cluster.liftBudgets()
	w.advance()
	want.BlockedSince, want.Obstacles = nil, []v1beta1.Obstacle{stopping("shop/db"), stopping("shop/vault")}
	expect("once the budgets allow it")

	w.finish(v1beta1.PhaseSucceeded)
	want.Left, want.Obstacles = 0, nil
	expect("in the end")
	w.expectGivenBack(1)
}

func TestARefusalIsPutInPlainWords(t *testing.T) {
	for says, refusal := range map[string]error{
		"is held by the budget shop/all, which needs 1 healthy pod and has 1.":          budgetRefusal("all needs 1 healthy pods and has 1 currently"),
		"is held by the budget shop/a.b, which is still being processed by the server.": budgetRefusal("a.b is still being processed by the server."),
		"is held by the budget shop/all, which does not allow evicting pods.":           budgetRefusal("all does not allow evicting pods currently"),
		"cannot be evicted: A webhook says no.":                                         apierrors.NewBadRequest("A webhook says no."),
		"cannot be evicted: the API server did not answer in time.":                     errors.New("reset by peer"),
	} {
		w := newReboot(t, v1beta1.ActionScript)
		w.cluster.before("create", "pods", func() error { return refusal })
		w.runUntil("drain")
		if got := w.jobs.get().Status.Drain; got.Obstacles[0].Message != "shop/web "+says || got.BlockedSince == nil {
			t.Errorf("got %+v, want it blocked and %q", got, says)
		}
	}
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

func TestAPodWithNoControllerStaysWhileTheDrainIsBlocked(t *testing.T) {
	w := newReboot(t)
	w.cluster.addPod("debug", func(pod *corev1.Pod) { pod.OwnerReferences = nil })
	w.cluster.addGuardedPod("cart")
	w.runUntil("drain")
	w.expectEvicted("web")
	w.cluster.liftBudgets()
	w.finish(v1beta1.PhaseSucceeded)
	w.expectEvicted("cart", "debug", "web")
}
