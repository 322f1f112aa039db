package incident

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/diagnosis"
	"github.com/noderepair/noderepair/internal/policy"
)

const (
	stillBroken = "check filesystem-readonly bad: / is read-only\nCollected diagnostics."
	mended      = "check filesystem-readonly ok\nCollected diagnostics."
)

// readOnly gives the world a node with a log-pattern condition, and returns the way to report it.
func (w *world) readOnly(ladder ...policy.Step) (report func(corev1.ConditionStatus)) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{UID: w.Node.UID}}
	w.machine = stillBroken
	w.sense = func() {
		node.Status.NodeInfo.BootID = w.Node.BootID
		w.Latched, w.Faults = diagnosis.Latched(node), nil
		for _, f := range diagnosis.Diagnose(w.inc.Believed(node), nil, w.now) {
			w.Faults = append(w.Faults, policy.Fault{Finding: f, Key: string(f.Cause), Rule: "rule", Ladder: ladder})
		}
	}
	report = func(status corev1.ConditionStatus) {
		w.now = w.now.Add(time.Second)
		node.Status.Conditions = []corev1.NodeCondition{{Type: "ReadonlyFilesystem", Status: status, LastTransitionTime: metav1.NewTime(w.now)}}
		w.run()
	}
	report(corev1.ConditionTrue)
	return report
}

var (
	remount = rung("remount", v1beta1.RiskLow, 0)
	reboot  = rung("reboot", v1beta1.RiskDisruptive, 1)
)

func TestRestartOfTheDetectorIsNoRecovery(t *testing.T) {
	w := newWorld(t)
	report := w.readOnly(reboot)
	asked := w.ask().ID
	report(corev1.ConditionFalse)
	w.elapse(2 * settle)
	w.want(AwaitingApproval, "approval")
	if w.ask().ID != asked || w.inc.Lead().Next == nil {
		t.Error("the probe cost the ask or its plan")
	}

	w.machine = mended
	w.elapse(w.Timing.patience())
	w.elapse(settle)
	w.want(Recovered, "recovered")
	if w.probes != 2 {
		t.Errorf("%d probes, want one at the reset and one after the wait", w.probes)
	}
}

func TestResetThatCannotBeCheckedIsBelievedOnlyLate(t *testing.T) {
	w := newWorld(t)
	report := w.readOnly(reboot)
	w.machine = "check filesystem-readonly unknown"
	report(corev1.ConditionFalse)
	w.elapse(2 * settle)
	w.want(Verifying, "unproven")
	w.elapse(w.Timing.patience())
	w.elapse(settle)
	w.want(Recovered, "recovered")
}

func TestConditionThatNeverClearsDoesNotClimbTheLadder(t *testing.T) {
	w := newWorld(t)
	report := w.readOnly(remount, rung("reboot", v1beta1.RiskDisruptive, 0))
	w.machine = mended
	w.finish(v1beta1.PhaseSucceeded)
	w.elapse(settle)
	w.elapse(2 * relapseWindow)
	w.want(Healed, "healed", "remount")

	report(corev1.ConditionFalse)
	report(corev1.ConditionTrue)
	w.want(Repairing, "running", "remount", "remount")
}

func TestLadderClimbsUnaskedOnlyIfTheMachineConfirmsTheFault(t *testing.T) {
	for machine, check := range map[string]func(*world){
		stillBroken: func(w *world) { w.want(Repairing, "running", "remount", "reboot") },
		"":          func(w *world) { w.want(AwaitingApproval, "approval", "remount") },
	} {
		w := newWorld(t)
		w.readOnly(remount, rung("reboot", v1beta1.RiskDisruptive, 0))
		w.machine = machine
		w.finish(v1beta1.PhaseSucceeded)
		w.elapse(cureTimeout)
		check(w)
	}
}

func TestRebootEndsALatchBeforeTheDetectorIsBack(t *testing.T) {
	w := newWorld(t)
	w.readOnly(reboot)
	w.vote("U1", approvals.Approve)
	w.run()
	w.Node.BootID, w.machine = "another", mended
	w.finish(v1beta1.PhaseSucceeded)
	w.elapse(settle)
	w.want(Healed, "healed", "reboot")
}

func TestStallIsProbedOnceBeforeAnyoneIsAsked(t *testing.T) {
	for name, tc := range map[string]struct {
		change func(*world)
		probes int
		state  State
		reason string
	}{
		"as a rule": {func(*world) {}, 1, AwaitingApproval, "approval"},
		"OOS away":  {func(w *world) { w.oosDown = true }, 0, AwaitingApproval, "approval"},
		"paused":    {func(w *world) { w.Faults[0].Paused = true }, 0, Held, "paused"},
		"observing": {func(w *world) { w.Faults[0].Observe = true }, 0, Held, "observing"},
		"tell only": {func(w *world) { w.Faults[0].TellOnly, w.Faults[0].Ladder = true, nil }, 0, NeedsHuman, "no-healer"},
		"storm":     {func(w *world) { w.Fleet.Sick = 9 }, 0, Held, "too-many-sick"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Faults = []policy.Fault{stall()}
			tc.change(w)
			w.run()
			w.elapse(time.Minute)
			w.want(tc.state, tc.reason)
			if w.probes != tc.probes {
				t.Errorf("%d probes, want %d", w.probes, tc.probes)
			}
		})
	}
}

func TestEventsFromBeforeARepairBecomeHistory(t *testing.T) {
	w := newWorld(t)
	f := oversized("Ready")
	f.EventReasons, f.LastEvent = []string{"ContainerGCFailed"}, w.now
	w.show(f)
	w.finish(v1beta1.PhaseSucceeded)
	w.now = w.now.Add(cureTimeout)
	w.pass(whole)
	w.want(Verifying, "rediagnosing", "prune-containers")
	if recent := w.inc.Recent([]corev1.Event{{Reason: "ContainerGCFailed", LastTimestamp: metav1.NewTime(f.LastEvent)}}); len(recent) > 0 {
		t.Errorf("recent = %v", recent)
	}
}

func TestPressureIsGivenTheTimeThatItLingers(t *testing.T) {
	w := newWorld(t)
	f := drift()
	f.Lingers = true
	w.show(f)
	w.finish(v1beta1.PhaseSucceeded)
	w.elapse(cureTimeout)
	w.want(Verifying, "curing", "restart-ntpd")
}

func TestSilenceDuringARebootIsNoNews(t *testing.T) {
	w := newWorld(t)
	w.show(stall())
	w.vote("U1", approvals.Approve)
	w.run()
	told := len(w.inc.Timeline)
	w.show(ruled(diagnosis.KubeletUnreachable, "Ready"))
	w.elapse(time.Hour)
	if news := w.inc.Timeline[told:]; len(news) > 0 {
		t.Errorf("told %+v", news)
	}
}

func TestRebootThatResetsTheDetectorAndCuresNothing(t *testing.T) {
	w := newWorld(t)
	report := w.readOnly(reboot)
	w.vote("U1", approvals.Approve)
	w.run()
	w.Node.BootID = "another"
	report(corev1.ConditionFalse)
	w.finish(v1beta1.PhaseSucceeded)
	w.elapse(2 * settle)
	w.want(NeedsHuman, "out-of-healers", "reboot")
}

func TestCleanCheckClearsOnlyWhatItLooksAt(t *testing.T) {
	w := newWorld(t)
	w.Probes["probe"] = diagnosis.ReadProbe("check hardware-fault ok\nCollected diagnostics.")
	for condition, want := range map[corev1.NodeConditionType]bool{"CperHardwareErrorFatal": true, "DiskBadBlock": false} {
		latch := Latch{Condition: corev1.NodeCondition{Type: condition}, Cause: diagnosis.HardwareFault}
		if _, checked := (&pass{Facts: w.Facts}).verdict(&Run{Job: "probe"}, &latch); checked != want {
			t.Errorf("%s: checked = %v", condition, checked)
		}
	}
}

func TestProbeRepairsNothing(t *testing.T) {
	w := newWorld(t)
	f := stall()
	f.Conditions, f.EventReasons, f.LastEvent = nil, []string{"PLEGUnhealthy"}, w.now
	w.show(f)
	w.want(AwaitingApproval, "approval")
}

func TestCancelledDrainsCountAsAttempts(t *testing.T) {
	w := newWorld(t)
	step := rung("reboot", v1beta1.RiskDisruptive, 0)
	step.Steps = []v1beta1.Step{{Action: v1beta1.ActionCordon}, {Action: v1beta1.ActionDrain}}
	w.oosDown = true // which keeps the job where it can be stopped
	for range 3 {
		w.show(ruled(diagnosis.MemoryPressure, "MemoryPressure", step))
		w.Jobs[len(w.Jobs)-1].Status.Steps = make([]v1beta1.StepStatus, 1)
		w.show()
	}
	w.show(ruled(diagnosis.MemoryPressure, "MemoryPressure", step))
	w.want(NeedsHuman, "too-many-attempts")
}
