package incident

import (
	"testing"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/diagnosis"
	"github.com/noderepair/noderepair/internal/policy"
)

var unaskedReboot = plan("reboot", v1beta1.RiskDisruptive, 0, v1beta1.ActionReboot)

func silence(ladder ...policy.Step) policy.Fault {
	return ruled(diagnosis.KubeletUnreachable, "Ready", ladder...)
}

func TestRebootThatHangsIsNotSentAgainUnderAnotherCause(t *testing.T) {
	for want, forced := range map[string]*policy.Step{"reboot-sent": nil, "approval": new(rung("force-reboot", v1beta1.RiskDisruptive, 1))} {
		w, silent := newWorld(t), silence(unaskedReboot)
		silent.Forced = forced
		w.show(ruled(diagnosis.RuntimeDown, "Ready", unaskedReboot))
		w.repair().Status.Reason = v1beta1.ReasonNoNewBoot
		w.Faults = []policy.Fault{silent}
		w.finish(v1beta1.PhaseFailed)
		w.want(w.inc.State(), want, "reboot")
		if forced != nil {
			w.wantTold(1, "Run force-reboot")
		}
	}
}

func TestNoHoldsWhenTheCauseChanges(t *testing.T) {
	w := newWorld(t)
	w.show(stall())
	w.answer("U1", approvals.Deny)
	w.show(silence(unaskedReboot))
	w.want(NeedsHuman, "denied")

	w = newWorld(t)
	w.show(stall())
	w.answer("U1", approvals.Deny)
	w.show(oversized("Ready"))
	w.want(Repairing, "running", "prune-containers")

	w = newWorld(t)
	w.show(stall())
	w.answer("U1", approvals.Approve)
	w.say("U2", Stop, w.repair().Name, nil)
	w.Faults = []policy.Fault{oversized("Ready")}
	w.finish(v1beta1.PhaseSucceeded)
	w.want(NeedsHuman, "denied", "restart-runtime")
}

func TestRepairThatOnlyChangesTheFaultHasFailed(t *testing.T) {
	w := newWorld(t)
	w.show(stall())
	w.answer("U1", approvals.Approve)
	w.Faults = []policy.Fault{silence()}
	w.finish(v1beta1.PhaseSucceeded)
	if !policy.AwaitsCure(w.repair()) {
		t.Error("the slot was given up at once")
	}
	w.elapse(cureTimeout)
	if job := w.repair(); policy.AwaitsCure(job) || !job.Status.Outlasted {
		t.Errorf("status = %+v, want it outlasted", job.Status)
	}
}

func TestStoppedStepNeedsAClickOnceTheStateIsLost(t *testing.T) {
	w, step := newWorld(t), drainedReboot
	step.Approvals = 0
	w.show(pressure(step))
	w.say("U1", Stop, w.repair().Name, nil)
	w.inc, w.Votes = Incident{}, nil
	w.run()
	w.want(AwaitingApproval, "approval")
	w.wantCordon(false)
}

func TestTakingTheNodeFreesTheSlotOfAnUnknownJob(t *testing.T) {
	w := asking(t)
	w.answer("U1", approvals.Approve)
	w.finish(v1beta1.PhaseUnknown)
	w.wantTold(1, "unless the node is well or someone takes it")
	w.Node.TakenBy = approvals.Person{Name: "kim"}
	w.run()
	if policy.Disrupts(w.repair()) {
		t.Error("it still holds its slot")
	}
	w.Node.TakenBy = approvals.Person{}
	w.run()
	w.want(NeedsHuman, "unknown-result", "restart-runtime")
}

func TestParkedNodeIsCordonedAgainAfterAnotherFaultsReboot(t *testing.T) {
	w, step := newWorld(t), drainedReboot
	step.Approvals = 0
	w.show(pressure(parking))
	w.show(pressure(parking), ruled(diagnosis.RuntimeDown, "Ready", step))
	w.lift(w.Jobs[1].Name)
	w.finish(v1beta1.PhaseSucceeded)
	w.wantCordon(true)
}

func TestExpiredAskGivesTheShieldBack(t *testing.T) {
	w := protecting(t)
	w.elapse(w.Protection.MaxWait)
	w.elapse(askTimeout)
	w.want(NeedsHuman, "ask-expired")
	w.wantCordon(false)
	w.wantMarks()
}
