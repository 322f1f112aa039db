package incident

import (
	"testing"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/policy"
)

// request has U1 ask for the step, and the engine drop the request once it is heard.
func (w *world) request(step policy.Step) {
	w.now = w.now.Add(time.Second)
	w.Requested = map[string]policy.Fault{step.Name: {Key: policy.KeyRequested, Rule: policy.KeyRequested, Ladder: []policy.Step{step}}}
	w.Requests = []Request{{ID: w.now.String(), Operation: step.Name, By: approvals.Person{ID: "U1", Name: "ann"}, At: w.now}}
	w.pass(afterCommit)
	w.pass(whole) // as if the bot had died before it dropped the request
	w.Requests = nil
	w.run()
}

var (
	vacuum  = rung("vacuum-logs", v1beta1.RiskLow, 0)
	restart = rung("restart-runtime", v1beta1.RiskDisruptive, 1)
)

func TestRequestOnAWellNodeRunsOnce(t *testing.T) {
	w := newWorld(t)
	w.request(vacuum)
	w.want(Repairing, "running", "vacuum-logs")
	w.finish(v1beta1.PhaseSucceeded)
	w.elapse(time.Hour)
	w.want(Done, "done", "vacuum-logs")
	w.wantMarks()
	if job := w.repair(); job.Spec.RequestedBy != "@ann (U1)" || policy.IsOpen(job) {
		t.Errorf("job = %+v, want it closed and in ann's name", job)
	}
}

func TestDisruptiveRequestAsks(t *testing.T) {
	for name, end := range map[string]func(*world){
		"denied":  func(w *world) { w.answer("U2", approvals.Deny) },
		"expired": func(w *world) { w.elapse(askTimeout) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.request(restart)
			w.want(AwaitingApproval, "approval")
			end(w)
			w.want(Done, "done")
		})
	}
}

func TestRequestGoesByTheRuleOfTheFault(t *testing.T) {
	w, f := newWorld(t), stall()
	f.Ladder[0].Approvals, f.BarRequester = 2, true
	w.show(f)
	w.request(restart)
	w.say("U1", approvals.Approve, w.ask().ID, approvals.ErrRequester)
	w.answer("U2", approvals.Approve)
	w.want(AwaitingApproval, "approval")
}

func TestRequestedRepairGetsTheCredit(t *testing.T) {
	w := newWorld(t)
	w.show(pressure())
	w.request(vacuum)
	w.finish(v1beta1.PhaseSucceeded)
	w.show()
	w.elapse(settle)
	w.want(Healed, "healed", "vacuum-logs")
}

func TestRequestSetsANoAsideForOneStep(t *testing.T) {
	w := asking(t)
	w.answer("U2", approvals.Deny)
	w.request(restart)
	w.answer("U1", approvals.Approve)
	w.finish(v1beta1.PhaseFailed)
	w.want(NeedsHuman, "denied", "restart-runtime")
}

func TestRequestMeetsTheGuardsAndDoesNotWaitForEver(t *testing.T) {
	w := newWorld(t)
	w.Fleet.Sick = 9
	w.request(vacuum)
	w.want(Held, policy.ReasonStorm)
	w.elapse(askTimeout)
	w.Fleet.Sick = 0
	w.run()
	w.want(Done, "done")
}

func TestWhoeverHasTakenANodeCanAskForARepair(t *testing.T) {
	w := newWorld(t)
	w.Node.TakenBy = approvals.Person{ID: "U1", Name: "ann"}
	w.show(drift())
	w.request(vacuum)
	w.finish(v1beta1.PhaseFailed)
	w.want(Held, ReasonTaken, "vacuum-logs")
}

func TestRequestedCordonStaysUntilAPersonLiftsIt(t *testing.T) {
	w := newWorld(t)
	w.request(parking)
	w.elapse(time.Hour)
	w.want(Held, "parked")
	w.wantCordon(true)
	w.Node.Cordoned = false
	w.run()
	w.want(Done, "done")
	w.wantCordon(false)
}

func TestPauseStopsEverythingThatHasNotBeenSent(t *testing.T) {
	w := blocked(t, drainedReboot)
	w.Pause = policy.Pause{On: true, By: approvals.Person{Name: "ann"}, Reason: "upgrade"}
	w.show(pressure(drainedReboot), drift(), stall())
	w.want(Held, policy.ReasonPaused)
	w.wantCordon(false)
	if w.ask() != nil || w.probes > 0 || w.inc.Lead().Wait.Text != "All repairs are paused by @ann (upgrade)." {
		t.Errorf("probes = %d, incident = %+v", w.probes, w.inc)
	}
	w.Pause = policy.Pause{}
	w.show(drift())
	w.want(Repairing, "running", "restart-ntpd")
}

func TestAnotherDisruptiveOperationIsNoWayRoundTwoPeople(t *testing.T) {
	w, two := newWorld(t), reboot
	two.Approvals = 2
	w.show(pressure(two))
	w.request(rung("force-reboot", v1beta1.RiskDisruptive, 1))
	w.answer("U1", approvals.Approve)
	w.want(AwaitingApproval, "approval")
}

func TestRequestedEvidenceIsNoRepair(t *testing.T) {
	w := asking(t)
	w.request(policy.Step{Operation: w.Probe})
	w.finish(v1beta1.PhaseSucceeded)
	w.want(AwaitingApproval, "approval", "collect-diagnostics")
}

func TestRepairThatARequestOvertookGivesUpItsSlot(t *testing.T) {
	w := asking(t)
	w.answer("U1", approvals.Approve)
	w.finish(v1beta1.PhaseSucceeded)
	w.request(vacuum)
	w.finish(v1beta1.PhaseSucceeded)
	w.elapse(cureTimeout)
	if policy.AwaitsCure(w.repair()) {
		t.Error("it holds its slot for as long as the node is sick")
	}
}

func TestParkedNodeTakesMoreRequestsAndCanBeUncordoned(t *testing.T) {
	w := newWorld(t)
	w.request(parking)
	w.request(vacuum)
	w.finish(v1beta1.PhaseSucceeded)
	w.want(Held, ReasonParked, "vacuum-logs")
	w.wantCordon(true)
	w.say("U2", Stop, w.inc.Stoppable(&w.inc.Problems[0]), nil)
	w.want(Done, "done", "vacuum-logs")
	w.wantCordon(false)
}

func TestAsksAboutOneFaultAreCappedAndBuryNoOther(t *testing.T) {
	w := newWorld(t)
	w.Fleet.Asks = map[string]int{stall().Key: 20}
	w.show(stall())
	w.want(Held, "too-many-asks")
	w.show(stall(), pressure(reboot))
	w.want(AwaitingApproval, "approval")
}
