package runner_test

import (
	"testing"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers"
)

// park has an earlier job cordon the node, and leaves the world's own job yet to begin.
func (w *world) park() {
	w.Helper()
	own := w.jobs.get()
	w.nextJob("job-0", builtin("cordon"))
	w.finish(v1beta1.PhaseSucceeded)
	w.expectParked("job-0")
	w.nextJob(own.Name, healers.Operation{Name: own.Spec.Operation, Steps: own.Spec.Steps})
}

func (w *world) expectParked(job string) {
	w.Helper()
	if node := w.cluster.node; !node.Spec.Unschedulable || healers.CordonedBy(node) != job {
		w.Errorf("the node is unschedulable=%t with %v, want the cordon of %s", node.Spec.Unschedulable, node.Annotations, job)
	}
}

func (w *world) release() {
	w.Helper()
	if err := w.runner.Release(w.Context(), w.cluster.node.DeepCopy()); err != nil {
		w.Fatal(err)
	}
}

func TestCordonAndDrainParkTheNodeUntilRelease(t *testing.T) {
	for operation, evicted := range map[string][]string{"cordon": nil, "drain": {"web"}} {
		t.Run(operation, func(t *testing.T) {
			w := newWorldFor(t, builtin(operation))
			w.oos.SetDown(true)
			w.finish(v1beta1.PhaseSucceeded, "The node is "+operation+"ed.")
			w.expectParked("job-1")
			w.expectEvicted(evicted...)
			w.release()
			w.expectGivenBack(0)
		})
	}
}

func TestParkingDoesNotTakeOverSomebodyElsesCordon(t *testing.T) {
	w := newWorldFor(t, builtin("drain"))
	w.cluster.setCordon(true)
	w.finish(v1beta1.PhaseSucceeded)
	w.release()
	w.expectTheirCordon()
}

func TestADrainThatIsCalledOffDoesNotPark(t *testing.T) {
	w := newWorldFor(t, builtin("drain"))
	w.block()
	if err := w.runner.Cancel(t.Context(), w.jobs.get(), "No."); err != nil {
		t.Fatal(err)
	}
	w.expectGivenBack(0)

	w.nextJob("job-2", builtin("drain"))
	w.runUntil("drain")
	w.cluster.setCordon(false)
	w.finish(v1beta1.PhaseCancelled, "drain was stopped, because somebody uncordoned")
	w.expectGivenBack(0)
}

func TestARebootTakesAParkedNodeOver(t *testing.T) {
	w := newReboot(t)
	w.park()
	w.runUntilDrained()
	w.expectParked("job-1")
	w.finish(v1beta1.PhaseSucceeded)
	w.expectGivenBack(1)
}
