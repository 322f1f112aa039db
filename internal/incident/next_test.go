package incident

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/diagnosis"
)

// heal takes a drifting clock through one whole spell.
func (w *world) heal() {
	w.show(drift())
	w.finish(v1beta1.PhaseSucceeded)
	w.show()
	w.elapse(settle)
}

func TestHealedNeedsTheFaultToStayAwayWithoutAGap(t *testing.T) {
	w := newWorld(t)
	w.show(drift())
	w.want(Repairing, "running", "restart-ntpd")
	w.finish(v1beta1.PhaseSucceeded)
	w.want(Verifying, "curing", "restart-ntpd")

	w.show()
	w.elapse(time.Minute)
	w.show(drift())
	w.show()
	w.elapse(settle - time.Second)
	w.want(Verifying, "settling", "restart-ntpd")

	w.WatchedSince = w.now
	w.elapse(settle - time.Second)
	w.want(Verifying, "settling", "restart-ntpd")
	if !w.wake.Equal(w.now.Add(time.Second)) {
		t.Errorf("wake = %v, want the end of the settling time", w.wake)
	}
	w.elapse(time.Second)
	w.want(Healed, "healed", "restart-ntpd")
	if got := w.Jobs[0].Status.Outcome; got != v1beta1.OutcomeCured {
		t.Errorf("outcome = %q", got)
	}
}

func TestBlipGetsNoCard(t *testing.T) {
	w := newWorld(t)
	f := drift()
	f.Wait = time.Minute
	w.show(f)
	w.elapse(59 * time.Second)
	w.want(Watching, "watching")
	w.show()
	if w.inc.Active() || w.inc.Announced() {
		t.Errorf("incident = %+v", w.inc)
	}
	w.show(f)
	w.elapse(59 * time.Second)
	w.want(Watching, "watching")
}

func TestJoiningNodeIsLeftAlone(t *testing.T) {
	w := newWorld(t)
	w.Node.CreatedAt = w.now
	w.show(drift())
	w.want(Watching, "joining")
	w.elapse(10 * time.Minute)
	w.want(Repairing, "running", "restart-ntpd")
}

func TestRelapseReopensTheCardUntilAttemptsRunOut(t *testing.T) {
	w := newWorld(t)
	w.heal()
	id := w.inc.ID
	w.heal()
	w.heal()
	w.show(drift())
	w.want(NeedsHuman, "too-many-attempts", "restart-ntpd", "restart-ntpd", "restart-ntpd")
	if w.inc.ID != id || len(w.inc.Problems) != 1 {
		t.Errorf("incident = %+v, want %s with one problem", w.inc, id)
	}
}

func TestLaterFaultGetsANewCard(t *testing.T) {
	w := newWorld(t)
	w.heal()
	id := w.inc.ID
	w.elapse(relapseWindow)
	w.show(drift())
	if w.inc.ID == id {
		t.Error("an old card was reopened")
	}
}

func TestLadderClimbsOnlyAfterTheCureTimeout(t *testing.T) {
	w := newWorld(t)
	w.show(stall())
	w.want(AwaitingApproval, "approval")
	w.vote("U1", approvals.Approve)
	w.run()
	w.finish(v1beta1.PhaseSucceeded)
	w.elapse(cureTimeout - time.Second)
	w.want(Verifying, "curing", "restart-runtime")
	w.elapse(time.Second)
	w.finish(v1beta1.PhaseFailed)
	w.want(NeedsHuman, "out-of-healers", "restart-runtime", "restart-kubelet")

	w.show()
	w.elapse(settle)
	w.want(Recovered, "recovered", "restart-runtime", "restart-kubelet")
}

func TestYesIsVoidWhenItsSubjectChanges(t *testing.T) {
	for name, change := range map[string]func(*world){
		"reboot":           func(w *world) { w.Node.BootID = "another" },
		"another instance": func(w *world) { w.Node.ProviderID = "another" },
		"replaced node":    func(w *world) { w.Node.UID = "another" },
		"edited script":    func(w *world) { w.Faults[0].Ladder[0].Steps[0].Script = "another" },
		"more approvers":   func(w *world) { w.Faults[0].Ladder[0].Approvals = 2 },
		"another leader":   func(w *world) { w.Approvals.Term = "second" },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.show(stall())
			old := w.ask().ID
			w.vote("U1", approvals.Approve)
			change(w)
			w.elapse(time.Second)
			w.want(AwaitingApproval, "approval")
			if w.ask().ID == old {
				t.Error("the old ask is still open")
			}
		})
	}
}

func TestDenialSticksThroughAChangeOfPlanAndABlip(t *testing.T) {
	w := newWorld(t)
	w.show(stall())
	w.vote("U2", approvals.Deny)
	w.Node.BootID = "another"
	w.run()
	w.show()
	w.elapse(time.Minute)
	w.show(stall())
	w.elapse(24 * time.Hour)
	w.want(NeedsHuman, "denied")
}

func TestExpiredAskWaitsToBeRenewed(t *testing.T) {
	w := newWorld(t)
	w.show(stall())
	w.elapse(askTimeout)
	w.want(NeedsHuman, "ask-expired")
	w.vote("U1", approvals.Renew)
	w.run()
	w.want(AwaitingApproval, "approval")
}

func TestGuardsHoldAnApprovedStep(t *testing.T) {
	w := newWorld(t)
	w.Fleet.Sick = 3
	w.show(stall())
	w.want(Held, "too-many-sick")

	w.Fleet.Sick, w.Fleet.Disrupted = 1, []string{"node-2"}
	w.run()
	w.vote("U1", approvals.Approve)
	w.run()
	w.want(Held, "too-many-disrupted")
	w.Fleet.Sick, w.Fleet.Disrupted = 3, nil
	w.run()
	w.want(Held, "too-many-sick")
	w.Fleet.Sick = 1
	w.run()
	w.want(Repairing, "running", "restart-runtime")
}

func TestWhatKeepsAnyStepFromStarting(t *testing.T) {
	for _, tc := range []struct {
		reason string
		state  State
		change func(*world)
	}{
		{"paused", Held, func(w *world) { w.Faults[0].Paused = true }},
		{"observing", Held, func(w *world) { w.Faults[0].Observe = true }},
		{"cannot-repair", NeedsHuman, func(w *world) { w.CannotRepair = "No credentials." }},
		{"no-approvers", NeedsHuman, func(w *world) { w.Approvals.Approvers = nil }},
		{"no-healer", NeedsHuman, func(w *world) { w.Faults[0].Ladder = nil }},
		{"settling", Verifying, func(w *world) { w.Faults = nil }},
		{"gone", Gone, func(w *world) { w.Node, w.Faults = nil, nil }},
	} {
		t.Run(tc.reason, func(t *testing.T) {
			w := newWorld(t)
			w.show(stall())
			w.vote("U1", approvals.Approve)
			tc.change(w)
			w.run()
			w.want(tc.state, tc.reason)
			if w.ask() != nil {
				t.Error("the ask is still open")
			}
		})
	}
}

func TestProblemThatWaitsForAPersonBlocksNoOther(t *testing.T) {
	w := newWorld(t)
	w.show(stall())
	asked := w.ask().ID
	w.show(stall(), drift())
	w.finish(v1beta1.PhaseSucceeded)
	w.want(AwaitingApproval, "approval", "restart-ntpd")
	if w.ask().ID != asked {
		t.Error("the approvers were asked a second time")
	}
	w.vote("U1", approvals.Approve)
	w.run()
	w.want(Repairing, "running", "restart-ntpd", "restart-runtime")
}

func TestSymptomFoldsUnderACauseThatShowsLater(t *testing.T) {
	w := newWorld(t)
	w.show(stall())
	w.vote("U1", approvals.Approve)
	w.show(oversized("Ready"))
	w.want(Repairing, "running", "prune-containers")
	if len(w.inc.Problems) != 1 {
		t.Errorf("problems = %+v, want only the cause", w.inc.Problems)
	}
}

func TestAnotherKindOfNotReadyIsNoRecovery(t *testing.T) {
	w := newWorld(t)
	w.show(oversized("Ready"))
	w.finish(v1beta1.PhaseSucceeded)
	w.show(ruled(diagnosis.KubeletUnreachable, "Ready"))
	w.elapse(settle)
	if got := w.Jobs[0].Status.Outcome; got != "" {
		t.Errorf("outcome = %q while the node is NotReady", got)
	}
}

func TestFaultThatOnlyEventsShow(t *testing.T) {
	w := newWorld(t)
	f := oversized("")
	f.EventReasons, f.LastEvent = []string{"ContainerGCFailed"}, w.now
	w.show(f)
	w.finish(v1beta1.PhaseFailed)
	w.want(NeedsHuman, "out-of-healers", "prune-containers")

	w = newWorld(t)
	w.show(f)
	w.finish(v1beta1.PhaseSucceeded)
	w.want(Verifying, "settling", "prune-containers")
	old := corev1.Event{Reason: "ContainerGCFailed", LastTimestamp: metav1.NewTime(w.now)}
	again := corev1.Event{Reason: "ContainerGCFailed", LastTimestamp: metav1.NewTime(w.now.Add(time.Minute))}
	if recent := w.inc.Recent([]corev1.Event{old, again}); len(recent) != 1 || recent[0].LastTimestamp != again.LastTimestamp {
		t.Errorf("recent = %v, want only the later event", recent)
	}

	f.LastEvent = again.LastTimestamp.Time
	w.Faults[0] = f
	w.elapse(settle)
	w.want(NeedsHuman, "out-of-healers", "prune-containers")
}

func TestAfterAnUnknownResultNothingRunsUnasked(t *testing.T) {
	w := newWorld(t)
	w.show(oversized("Ready"))
	w.finish(v1beta1.PhaseUnknown)
	w.elapse(time.Hour)
	w.want(NeedsHuman, "unknown-result", "prune-containers")
	w.show(oversized("Ready"), drift())
	w.want(AwaitingApproval, "approval", "prune-containers")

	w.show(drift())
	w.elapse(settle)
	w.want(Repairing, "running", "prune-containers", "restart-ntpd")
}

func TestDeletedJobIsNotRepeated(t *testing.T) {
	w := newWorld(t)
	w.show(drift())
	w.Jobs = nil
	w.elapse(time.Hour)
	w.want(NeedsHuman, "unknown-result", "restart-ntpd")
}

func TestLostStateRepeatsNothing(t *testing.T) {
	w := newWorld(t)
	w.show(drift())
	w.finish(v1beta1.PhaseSucceeded)
	id := w.inc.ID
	w.inc = Incident{}
	w.elapse(24 * time.Hour)
	w.want(NeedsHuman, "out-of-healers", "restart-ntpd")
	if w.inc.ID != id {
		t.Errorf("id = %s, want the job's %s", w.inc.ID, id)
	}
}

func TestCrashAroundTheCreationOfAJob(t *testing.T) {
	for _, until := range []int{afterCommit, afterCreate} {
		w := newWorld(t)
		w.show(stall())
		w.vote("U1", approvals.Approve)
		w.pass(until)
		w.run()
		w.want(Repairing, "running", "restart-runtime")
		if len(w.Jobs) != 1+w.probes {
			t.Errorf("%d jobs, want 1 besides the probes", len(w.Jobs))
		}
	}
}

func TestJobThatDiffersFromTheIntentIsNotAccepted(t *testing.T) {
	w := newWorld(t)
	w.Faults = append(w.Faults, drift())
	w.pass(afterCreate)
	w.Jobs[0].Spec.Steps = []v1beta1.Step{{Script: "made by hand"}}
	w.run()
	if w.Jobs[0].Status.Phase != v1beta1.PhaseCancelled || len(w.sent) != 1 || w.sent[0].Spec.Steps[0].Script != "restart-ntpd" {
		t.Errorf("jobs = %+v", w.Jobs)
	}
}

func TestPendingJobIsCancelledWhenTheWorldMovesOn(t *testing.T) {
	for name, change := range map[string]func(*world){
		"recovered":     func(w *world) { w.Faults = nil },
		"paused":        func(w *world) { w.Faults[0].Paused = true },
		"rebooted":      func(w *world) { w.Node.BootID = "another" },
		"rule emptied":  func(w *world) { w.Faults[0].Ladder = nil },
		"rule now asks": func(w *world) { w.Faults[0].Ladder[0].Approvals = 1 },
		"storm":         func(w *world) { w.Fleet.Sick = 9 },
		"deleted":       func(w *world) { w.Node, w.Faults = nil, nil },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.oosDown = true
			w.show(drift())
			change(w)
			w.oosDown = false
			w.run()
			// After a reboot a fault that is still there gets a job of its own.
			if w.Jobs[0].Status.Phase != v1beta1.PhaseCancelled || len(w.sent) > 0 && w.sent[0].Spec.BootID != "another" {
				t.Errorf("phase = %s, sent = %d", w.Jobs[0].Status.Phase, len(w.sent))
			}
		})
	}
}

func TestJobThatCouldNotRunIsOfferedAgain(t *testing.T) {
	w := newWorld(t)
	w.show(drift())
	w.finish(v1beta1.PhaseCancelled)
	w.want(AwaitingApproval, "approval", "restart-ntpd")
}

func TestTickingMessageChangesNothing(t *testing.T) {
	w := newWorld(t)
	f := stall()
	f.Evidence = []string{"last seen active 3m1.2s ago"}
	w.show(f)
	before := w.inc
	f.Evidence = []string{"last seen active 3m11.25s ago"}
	w.now = w.now.Add(10 * time.Second)
	w.show(f)
	if !w.inc.Equal(&before) {
		t.Error("the incident changed, which costs a write and an edit")
	}
}

func TestClockIsRepairedFirst(t *testing.T) {
	w := newWorld(t)
	w.show(oversized("Ready"), drift())
	w.want(Repairing, "running", "restart-ntpd")
}

func TestNotHealedWhileAnotherFaultIsBeingWatched(t *testing.T) {
	w := newWorld(t)
	w.show(drift())
	w.finish(v1beta1.PhaseSucceeded)
	f := stall()
	f.Wait = 2 * settle
	w.show(f)
	w.elapse(settle)
	w.want(Verifying, "another-fault", "restart-ntpd")
	w.show()
	w.want(Healed, "healed", "restart-ntpd")
}

func TestJobThatTheFaultOutlastedGetsNoCredit(t *testing.T) {
	w := newWorld(t)
	w.show(drift())
	w.finish(v1beta1.PhaseSucceeded)
	w.elapse(cureTimeout)
	w.show()
	w.elapse(settle)
	w.want(Recovered, "recovered", "restart-ntpd")
}

func TestJobThatAGuardCancelledResumesByItself(t *testing.T) {
	w := newWorld(t)
	w.oosDown = true
	w.show(drift())
	w.Fleet.Sick = 9
	w.run()
	w.Fleet.Sick, w.oosDown = 1, false
	w.run()
	w.want(Repairing, "running", "restart-ntpd")
}

func TestNextStepAsksIfTheLastMayNotHaveRun(t *testing.T) {
	w := newWorld(t)
	w.show(stall())
	w.vote("U1", approvals.Approve)
	w.run()
	w.repair().Status.Phase = v1beta1.PhaseFailed
	w.run()
	w.want(AwaitingApproval, "approval", "restart-runtime")
}
