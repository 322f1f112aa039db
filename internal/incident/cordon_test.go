package incident

import (
	"maps"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/diagnosis"
	"github.com/noderepair/noderepair/internal/policy"
)

func plan(name string, risk v1beta1.Risk, approvals int, actions ...v1beta1.Action) policy.Step {
	step := policy.Step{Operation: policy.Operation{Name: name, Risk: risk}, Approvals: approvals}
	for _, action := range actions {
		step.Steps = append(step.Steps, v1beta1.Step{Action: action})
	}
	return step
}

var (
	parking       = plan("cordon", v1beta1.RiskLow, 0, v1beta1.ActionCordon)
	drainedReboot = plan("reboot", v1beta1.RiskDisruptive, 1, v1beta1.ActionCordon, v1beta1.ActionDrain, v1beta1.ActionReboot, v1beta1.ActionUncordon)
)

func pressure(ladder ...policy.Step) policy.Fault {
	return ruled(diagnosis.MemoryPressure, "MemoryPressure", ladder...)
}

// cordon takes a job as far as its drain, which a budget blocks.
func (w *world) cordon(job *v1beta1.NodeJob) {
	if !w.Node.Cordoned || w.CordonedBy != "" {
		w.Node.Cordoned, w.CordonedBy = true, job.Name
	}
	status, now := &job.Status, metav1.NewTime(w.now)
	status.Phase, status.Steps = v1beta1.PhaseSucceeded, []v1beta1.StepStatus{{Phase: v1beta1.PhaseSucceeded}}
	if len(job.Spec.Steps) > 1 {
		status.Phase, status.Steps = v1beta1.PhaseRunning, append(status.Steps, v1beta1.StepStatus{Phase: v1beta1.PhaseRunning})
		status.Drain = &v1beta1.DrainStatus{Pods: 3, Left: 1, BlockedSince: &now, Deadline: metav1.NewTime(w.now.Add(drainTimeout)),
			Obstacles: []v1beta1.Obstacle{{Message: "shop/cart-1 is held by the budget shop/cart."}}}
	}
}

func isDraining(job *v1beta1.NodeJob) bool {
	return job.Status.Phase == v1beta1.PhaseRunning && job.Status.Drain != nil
}

func (w *world) lift(job string) {
	if w.CordonedBy == job {
		w.Node.Cordoned, w.CordonedBy = false, ""
	}
}

func (w *world) wantCordon(want bool) {
	w.t.Helper()
	if w.Node.Cordoned != want || !want && w.CordonedBy != "" {
		w.t.Fatalf("cordoned = %v by %q, want %v", w.Node.Cordoned, w.CordonedBy, want)
	}
}

func (w *world) wantMarks(keys ...string) {
	w.t.Helper()
	if got := slices.Sorted(maps.Keys(w.Annotations)); !slices.Equal(got, keys) {
		w.t.Fatalf("annotations = %v, want %v", got, keys)
	}
}

func blocked(t *testing.T, step policy.Step) *world {
	w := newWorld(t)
	w.show(pressure(step))
	for _, user := range []string{"U1", "U2"}[:step.Approvals] {
		w.answer(user, approvals.Approve)
	}
	w.elapse(patience - time.Second)
	w.want(Repairing, "running")
	w.elapse(time.Second)
	w.want(AwaitingApproval, "approval")
	w.wantTold(1, "blocked. shop/cart-1 is held by the budget shop/cart.")
	return w
}

func TestBlockedDrainIsKeptWaitingAndAsksAgain(t *testing.T) {
	w := blocked(t, drainedReboot)
	w.answer("U2", approvals.Postpone)
	w.elapse(drainTimeout - time.Second)
	w.want(Repairing, "running")
	w.elapse(time.Second)
	w.wantTold(2, "is blocked")
}

func TestGoingOnWithoutTheDrainNeedsAsManyNewYeses(t *testing.T) {
	step := drainedReboot
	step.Approvals = 2
	w := blocked(t, step)
	w.answer("U1", approvals.Approve)
	w.want(AwaitingApproval, "approval")
	w.answer("U2", approvals.Approve)
	if by := w.repair().Status.Drain.WaivedBy; len(by) != 2 {
		t.Errorf("waived by %v", by)
	}
}

func TestDrainThatIsTheWholeJobCannotBeWaived(t *testing.T) {
	w := blocked(t, plan("drain", v1beta1.RiskDisruptive, 0, v1beta1.ActionCordon, v1beta1.ActionDrain))
	w.say("U1", approvals.Approve, w.ask().ID, approvals.ErrClosed)
}

func TestEveryWayOutOfABlockedDrainUncordons(t *testing.T) {
	for _, tc := range []struct {
		name, reason string
		out          func(*world)
	}{
		{"give up", "denied", func(w *world) { w.answer("U2", approvals.Deny) }},
		{"stop", "denied", func(w *world) { w.say("U2", Stop, w.repair().Name, nil) }},
		{"no answer", "ask-expired", func(w *world) { w.elapse(askTimeout) }},
		{"recovery", "settling", func(w *world) { w.Faults = nil }},
		{"taken", ReasonTaken, func(w *world) { w.Node.TakenBy.Name = "ann" }},
		{"storm", policy.ReasonStorm, func(w *world) { w.Fleet.Sick = 9 }},
		{"bad selector", "bad-protection", func(w *world) { w.Protection.Mistake = "It has a mistake." }},
		{"blind for long", "blind", func(w *world) { w.Blind = true; w.run(); w.elapse(drainTimeout) }},
		{"deleted job", "unknown-result", func(w *world) { w.Jobs = nil }},
		{"another control-plane node fails", "approval", func(w *world) { w.Fleet.IsControlPlane, w.Fleet.ControlPlaneOut = true, []string{"a"} }},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w := blocked(t, drainedReboot)
			tc.out(w)
			w.run()
			w.wantCordon(false)
			if got := w.inc.Lead().Wait.Reason; got != tc.reason {
				t.Errorf("reason = %s, want %s", got, tc.reason)
			}
		})
	}
}

func protecting(t *testing.T) *world {
	w, unasked := newWorld(t), reboot
	w.Protected, unasked.Approvals = []string{"ml/train"}, 0
	w.show(pressure(unasked))
	w.want(Held, ReasonProtected)
	w.wantCordon(true)
	return w
}

func TestProtectedPodsAreWaitedForBehindACordon(t *testing.T) {
	w := protecting(t)
	w.Protected = nil
	w.run()
	w.want(Repairing, "running", "reboot")

	w = protecting(t)
	w.elapse(w.Protection.MaxWait)
	w.want(AwaitingApproval, "approval")
	w.answer("U1", approvals.Deny)
	w.wantCordon(false)

	w = protecting(t)
	lead := w.inc.Lead()
	w.say("U1", AskNow, lead.ProtectionID(), nil)
	w.say("U2", AskNow, lead.ProtectionID(), ErrNotWaiting)
	w.answer("U1", approvals.Approve)
	w.want(Repairing, "running", "reboot")
}

func TestShieldEndsWithASymptomThatFoldsUnderItsCause(t *testing.T) {
	w := protecting(t)
	w.show(ruled(diagnosis.PIDExhausted, "MemoryPressure"))
	w.wantCordon(false)
	if policy.IsOpen(&w.Jobs[0]) {
		t.Error("the cordon's job is open for ever")
	}
}

func TestParkingHasABudgetAndEndsWithTheFault(t *testing.T) {
	w := newWorld(t)
	w.Fleet.Parked = []string{"node-2"}
	w.show(pressure(parking))
	w.want(Held, "too-many-parked")
	w.Fleet.Parked = nil
	w.run()
	w.wantCordon(true)
	w.Fleet.Sick, w.Fleet.OpenJobs = 9, 99 // no guard stops the cleaning up
	w.show()
	w.elapse(settle)
	w.want(Recovered, "recovered")
	w.wantCordon(false)
	w.wantMarks()
}

func TestPersonsCordonHoldsNothingAndStays(t *testing.T) {
	w := newWorld(t)
	w.Node.Cordoned = true
	w.show(pressure(parking, remount))
	w.want(Repairing, "running", "remount")
	w.finish(v1beta1.PhaseSucceeded)
	w.show()
	w.elapse(settle)
	w.wantCordon(true)
}

func TestPersonsUncordonCancelsTheRepair(t *testing.T) {
	w := protecting(t)
	w.Node.Cordoned = false
	w.elapse(time.Hour)
	w.want(NeedsHuman, "denied")
	w.wantCordon(false)
	w.wantMarks()
}

func TestForcedRebootIsASeparateAskAndOnlyIfNoBootCame(t *testing.T) {
	w, f := newWorld(t), pressure(reboot)
	f.Forced = new(rung("force-reboot", v1beta1.RiskDisruptive, 1))
	w.show(f)
	w.answer("U1", approvals.Approve)
	w.repair().Status.Reason = v1beta1.ReasonNoNewBoot
	w.finish(v1beta1.PhaseFailed)
	w.want(AwaitingApproval, "approval", "reboot")
	w.wantTold(1, "Run force-reboot")
	w.Node.BootID = "late"
	w.run()
	w.want(NeedsHuman, "out-of-healers", "reboot")
}

func TestAutoscalerIsKeptOffAndAPersonsAnnotationStays(t *testing.T) {
	w := newWorld(t)
	w.show(drift())
	w.wantMarks(v1beta1.AnnotationScaleDownDisabled, v1beta1.AnnotationPinned)
	w.heal()
	w.wantMarks()
	w.Annotations[v1beta1.AnnotationScaleDownDisabled] = "true"
	w.heal()
	w.wantMarks(v1beta1.AnnotationScaleDownDisabled)
}
