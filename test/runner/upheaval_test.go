package runner_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/test/internal/fakeoos"
)

// How many passes an untroubled reboot job takes to send its reboot, and to end.
const (
	advancesToReboot = 7
	advancesToEnd    = 10
)

func (w *world) advanceTimes(n int) {
	w.Helper()
	for range n {
		w.awaitOOS()
		w.skip(w.advance())
	}
}

// recreate puts another node under the name, with a pod of its own and a person's cordon.
func (c *cluster) recreate() {
	c.edit(func(n *corev1.Node) { n.UID, n.Annotations, n.Spec.Unschedulable = "another", nil, true })
	c.pods, c.evicted, c.silent = nil, nil, true
	c.addPod("newcomer", nil)
}

func TestANodeThatGoesAtAnyMomentOfAReboot(t *testing.T) {
	for name, upheaval := range map[string]func(*cluster){
		"deleted":   func(c *cluster) { c.node, c.evicted = nil, nil },
		"recreated": (*cluster).recreate,
	} {
		for advances := range advancesToEnd {
			t.Run(fmt.Sprintf("%s after %d", name, advances), func(t *testing.T) {
				w := newReboot(t)
				w.advanceTimes(advances)
				upheaval(w.cluster)
				node, starts := w.cluster.node.DeepCopy(), w.oos.Calls(fakeoos.StartExecution)

				w.runFor(20 * time.Second)
				switch {
				case advances < advancesToReboot:
					w.expect(v1beta1.PhaseCancelled, "node was removed")
				case advances < advancesToEnd-1:
					w.expect(v1beta1.PhaseFailed, "removed before it came back")
				default:
					w.expect(v1beta1.PhaseSucceeded)
				}
				if diff := cmp.Diff(node, w.cluster.node); diff != "" || len(w.cluster.evicted) > 0 || w.oos.Calls(fakeoos.StartExecution) != starts {
					t.Errorf("evicted %q, had OOS start %v, and changed the node:\n%s", w.cluster.evicted, w.oos.Executions(), diff)
				}
			})
		}
	}
}

func TestANodeThatIsRecreatedWithinAPass(t *testing.T) {
	for _, request := range []struct{ verb, resource string }{{"patch", "nodes"}, {"list", "pods"}} {
		w := newReboot(t)
		w.cluster.before(request.verb, request.resource, func() error { w.cluster.recreate(); return nil })
		w.finish(v1beta1.PhaseCancelled, "node was removed")
		w.expectTheirCordon()
		if len(w.cluster.evicted) > 0 || w.reboots() > 0 {
			t.Errorf("evicted %q and rebooted %d times", w.cluster.evicted, w.reboots())
		}
	}
}

func TestAJobForANodeThatIsGoneDoesNotWaitForOOS(t *testing.T) {
	for _, w := range []*world{newWorld(t, restartKubelet), newReboot(t, v1beta1.ActionScript)} {
		w.oos.SetDown(true)
		w.cluster.recreate()
		w.advance()
		w.expect(v1beta1.PhaseCancelled, "node was removed")
	}
}

func TestARebootIsNotJudgedWhileTheNodeCannotBeRead(t *testing.T) {
	w := newReboot(t)
	w.advanceTimes(advancesToReboot)
	w.forbidUntil("get", "nodes", 30*time.Minute)
	w.finish(v1beta1.PhaseSucceeded, "is Ready")
	w.expectGivenBack(1)
}

func TestAClockThatJumpsAtAnyMomentOfAReboot(t *testing.T) {
	const drainDue, drainEnding = 4, 5 // a drain outlives its deadline, which the other steps do not
	for _, jump := range []time.Duration{-3 * time.Hour, 3 * time.Hour} {
		for advances := range advancesToEnd {
			t.Run(fmt.Sprintf("by %s after %d", jump, advances), func(t *testing.T) {
				w := newReboot(t)
				w.advanceTimes(advances)
				w.skip(jump)
				w.runFor(2 * time.Minute)

				switch {
				case jump < 0 || advances == drainEnding || advances >= advancesToReboot:
					w.expect(v1beta1.PhaseSucceeded)
					w.expectGivenBack(1)
				case advances == drainDue:
					w.expect(v1beta1.PhaseRunning, "until a person decides")
				default:
					w.expect(v1beta1.PhaseCancelled, "could not be started within")
					w.expectGivenBack(0)
				}
				if len(w.oos.Executions()) > 2 {
					t.Errorf("OOS ran %v", w.oos.Executions())
				}
			})
		}
	}
}

func TestAClockThatIsSetBackDrawsOutNoBackOffAndNoSearch(t *testing.T) {
	for fault, phase := range map[fakeoos.Fault]v1beta1.Phase{
		fakeoos.Throttled:     v1beta1.PhaseSucceeded,
		fakeoos.InternalError: v1beta1.PhaseUnknown,
	} {
		w := newWorld(t, restartKubelet)
		w.oos.Inject(fakeoos.StartExecution, fault, fault)
		w.advanceTimes(2)
		w.skip(-3 * time.Hour)
		w.runFor(4 * time.Minute)
		w.expect(phase)
	}
}
