package runner_test

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers"
	"github.com/noderepair/noderepair/test/internal/fakeoos"
)

// newReboot returns a world whose job is the built-in reboot, with quick evidence and without some steps.
func newReboot(t *testing.T, without ...v1beta1.Action) *world {
	reboot := builtin("reboot")
	reboot.Steps[0].Script = "echo evidence"
	reboot.Steps = slices.DeleteFunc(reboot.Steps, func(s v1beta1.Step) bool { return slices.Contains(without, s.Action) })
	return newWorldFor(t, reboot)
}

// runUntilDrained stops just before the reboot is sent.
func (w *world) runUntilDrained() {
	w.Helper()
	w.runUntil("drain")
	w.runWhile(func(status v1beta1.NodeJobStatus) bool {
		return status.Steps[len(status.Steps)-1].Phase != v1beta1.PhaseSucceeded
	})
}

func (w *world) reboots() int {
	w.awaitOOS()
	return len(slices.DeleteFunc(w.oos.Effects(instanceID), func(e fakeoos.Effect) bool { return e != fakeoos.Rebooted && e != fakeoos.ForceRebooted }))
}

// expectGivenBack checks the number of reboots, and that the node has neither a cordon nor a mark.
func (w *world) expectGivenBack(reboots int) {
	w.Helper()
	if got := w.reboots(); got != reboots {
		w.Errorf("%d reboots, want %d", got, reboots)
	}
	if node := w.cluster.node; node != nil && (node.Spec.Unschedulable || len(node.Annotations) > 0) {
		w.Errorf("the node is left unschedulable=%t with %v", node.Spec.Unschedulable, node.Annotations)
	}
	if violations := w.oos.Violations(); len(violations) > 0 || w.oos.Repeats() > 0 {
		w.Errorf("OOS refused %q and saw %d repeats", violations, w.oos.Repeats())
	}
}

func TestReboot(t *testing.T) {
	w := newReboot(t)
	w.runUntilDrained()
	if node := w.cluster.node; !node.Spec.Unschedulable || healers.CordonedBy(node) != "job-1" || len(w.cluster.pods) > 0 || w.reboots() > 0 {
		t.Errorf("before the reboot: node %+v, pods %v, %d reboots", node, w.cluster.pods, w.reboots())
	}

	w.cluster.setReady(corev1.ConditionFalse)
	w.runFor(5 * time.Minute)
	w.expect(v1beta1.PhaseRunning, "Step 5 of 6", "to be Ready")
	if !w.cluster.node.Spec.Unschedulable {
		t.Error("the node was uncordoned before it was Ready")
	}

	w.cluster.setReady(corev1.ConditionTrue)
	status := w.finish(v1beta1.PhaseSucceeded, "has rebooted and is Ready")
	w.expectGivenBack(1)
	if sent := w.oos.Executions()[1]; sent.Operation != "reboot" || status.StepResult != (v1beta1.StepResult{ExecutionID: sent.ID}) {
		t.Errorf("the result is %+v, for the execution %+v", status.StepResult, sent)
	}
}

func TestOnlyAForcedRebootMovesAHungMachine(t *testing.T) {
	w := newReboot(t)
	if err := w.machine.Break("kernel-deadlock", "force-reboot"); err != nil {
		t.Fatal(err)
	}
	w.finish(v1beta1.PhaseFailed, "no new boot id")
	w.expectReason(v1beta1.ReasonNoNewBoot)
	w.expectGivenBack(1)

	w.nextJob("job-2", builtin("force-reboot"))
	w.finish(v1beta1.PhaseSucceeded, "has rebooted and is Ready")
	w.expectGivenBack(2)
	want := []fakeoos.Effect{fakeoos.RanCommand, fakeoos.Rebooted, fakeoos.ForceRebooted}
	if got, faults := w.oos.Effects(instanceID), w.machine.Report().Faults; !slices.Equal(got, want) || len(faults) > 0 {
		t.Errorf("got %q and the faults %q, want %q and none", got, faults, want)
	}
}

func TestARebootWorksWithoutAnyOfItsOtherSteps(t *testing.T) {
	optional := []v1beta1.Action{v1beta1.ActionScript, v1beta1.ActionCordon, v1beta1.ActionDrain, v1beta1.ActionAwaitBoot, v1beta1.ActionUncordon}
	for subset := range 1 << len(optional) {
		var without []v1beta1.Action
		for i, action := range optional {
			if subset&(1<<i) != 0 {
				without = append(without, action)
			}
		}
		w := newReboot(t, without...)
		w.finish(v1beta1.PhaseSucceeded, "has rebooted")
		if slices.Contains(without, v1beta1.ActionUncordon) && !slices.Contains(without, v1beta1.ActionCordon) {
			w.expectParked("job-1")
			w.release()
		}
		w.expectGivenBack(1)
	}
}

func TestANodeThatHasRebootedIsNotRebootedAgain(t *testing.T) {
	for name, test := range map[string]struct {
		run     func(*world)
		evicted int
	}{
		"before the cordon": {func(*world) {}, 0},
		"after the drain":   {(*world).runUntilDrained, 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := newReboot(t)
			test.run(w)
			w.machine.Reboot()
			w.finish(v1beta1.PhaseSucceeded, "already rebooted")
			w.expectGivenBack(0)
			if len(w.cluster.evicted) != test.evicted {
				t.Errorf("evicted %q", w.cluster.evicted)
			}
		})
	}
}

func TestEveryEndOfARebootGivesTheCordonBack(t *testing.T) {
	unconfirmed := func(w *world) {
		w.oos.SetListingDelay(time.Hour)
		w.oos.Inject(fakeoos.StartExecution, fakeoos.LostReply)
	}
	for name, test := range map[string]struct {
		trouble func(*world)
		phase   v1beta1.Phase
		says    string
		reboots int
	}{
		"OOS refuses":     {func(w *world) { w.oos.SetDenied(fakeoos.StartExecution, true) }, v1beta1.PhaseCancelled, "Allow oos:StartExecution", 0},
		"OOS stays down":  {func(w *world) { w.oos.SetDown(true) }, v1beta1.PhaseCancelled, "could not be started", 0},
		"no instance":     {func(w *world) { w.jobs.job.Spec.ProviderID = region + ".i-gone" }, v1beta1.PhaseCancelled, "did not find", 0},
		"ECS refuses":     {func(w *world) { w.oos.SetECSDenied(true) }, v1beta1.PhaseFailed, "StandIn.Forbidden", 0},
		"never heard of":  {func(w *world) { w.cluster.silent = true }, v1beta1.PhaseFailed, "no new boot id within 10 minutes", 1},
		"never Ready":     {func(w *world) { w.cluster.setReady(corev1.ConditionFalse) }, v1beta1.PhaseFailed, "not Ready within 10 minutes", 1},
		"call lost":       {func(w *world) { w.oos.Inject(fakeoos.StartExecution, fakeoos.InternalError) }, v1beta1.PhaseUnknown, "will not send it again", 0},
		"reply lost":      {unconfirmed, v1beta1.PhaseSucceeded, "has rebooted", 1},
		"node deleted":    {func(w *world) { w.cluster.node = nil }, v1beta1.PhaseCancelled, "node was removed", 0},
		"node unreadable": {func(w *world) { w.forbidUntil("get", "nodes", 11*time.Minute) }, v1beta1.PhaseCancelled, "cannot read the node", 0},
		"deleted later":   {func(w *world) { w.advance(); w.cluster.node = nil }, v1beta1.PhaseFailed, "removed before it came back", 1},
		"Unknown, then back": {func(w *world) {
			unconfirmed(w)
			w.cluster.silent = true
			w.runUntil("await-boot")
			w.cluster.silent = false
		}, v1beta1.PhaseSucceeded, "has rebooted", 1},
	} {
		t.Run(name, func(t *testing.T) {
			w := newReboot(t)
			w.runUntilDrained()
			test.trouble(w)
			w.runPastErrors()
			w.expect(test.phase, test.says)
			w.expectReason(map[string]v1beta1.Reason{"ECS refuses": v1beta1.ReasonNoNewBoot, "never heard of": v1beta1.ReasonNoNewBoot}[name])
			w.expectGivenBack(test.reboots)
		})
	}
}

func TestNoPodIsEvictedForARebootThatCannotBeSent(t *testing.T) {
	for says, trouble := range map[string]func(*world){
		"503":                      func(w *world) { w.oos.SetDown(true) },
		"Allow oos:ListExecutions": func(w *world) { w.oos.SetDenied(fakeoos.ListExecutions, true) },
		"bot was stopped":          func(w *world) { w.skip(time.Hour) },
		"cannot cordon the node":   func(w *world) { w.cluster.before("patch", "nodes", forbidden) },
		"cannot list":              func(w *world) { w.cluster.before("list", "pods", forbidden) },
		"Config.Cluster":           func(w *world) { w.runner = w.newRunner(func(c *healers.Config) { c.Cluster = nil }) },
		"node was removed":         func(w *world) { w.cluster.edit(func(n *corev1.Node) { n.UID = "another" }) },
	} {
		t.Run(says, func(t *testing.T) {
			w := newReboot(t)
			trouble(w)
			w.finish(v1beta1.PhaseCancelled, "reboot did not run", says)
			w.expectGivenBack(0)
			if len(w.cluster.evicted) > 0 {
				t.Errorf("evicted %q", w.cluster.evicted)
			}
		})
	}
}

// forbidUntil has the API server refuse such requests for a time.
func (w *world) forbidUntil(verb, resource string, d time.Duration) {
	end := w.now().Add(d)
	w.cluster.before(verb, resource, func() error {
		if w.now().Before(end) {
			return forbidden()
		}
		return nil
	})
}

// runPastErrors runs the job to its end, retrying after an error as the engine does.
func (w *world) runPastErrors() {
	w.Helper()
	for end := w.now().Add(time.Hour); w.now().Before(end) && !w.jobs.get().Status.Phase.Finished(); {
		w.awaitOOS()
		again, _ := w.runner.Advance(w.Context(), w.jobs.get())
		w.skip(max(again, time.Second))
	}
}
