package incident

import (
	"testing"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/policy"
)

func TestSettlingAnUnknownJobFreesItsSlotAndAsks(t *testing.T) {
	for choice, next := range map[approvals.Choice]string{Ran: "restart-kubelet", NotRun: "restart-runtime"} {
		t.Run(string(choice), func(t *testing.T) {
			w := newWorld(t)
			w.show(stall())
			w.answer("U1", approvals.Approve)
			job := w.repair()
			w.say("U1", choice, job.Name, ErrSettled) // it is still running
			w.finish(v1beta1.PhaseUnknown)
			w.say("stranger", choice, job.Name, approvals.ErrNotApprover)
			w.want(NeedsHuman, "unknown-result", "restart-runtime")

			w.say("U2", choice, job.Name, nil)
			w.say("U1", Ran, job.Name, ErrSettled)
			if s := job.Status.Settlement; s == nil || s.Ran != (choice == Ran) || s.By.ID != "U2" || policy.Disrupts(job) {
				t.Errorf("status = %+v, want it settled by U2, with its slot free", job.Status)
			}
			w.inc = Incident{} // the job remembers
			w.elapse(time.Minute)
			w.want(AwaitingApproval, "approval", "restart-runtime")
			w.answer("U1", approvals.Approve)
			w.want(Repairing, "running", "restart-runtime", next)
		})
	}
}

func (w *world) handsOver() bool { return Next(w.inc, w.Facts, w.now).HandOver }

func TestOwnNodeGetsLowRiskRepairs(t *testing.T) {
	w := newWorld(t)
	w.Own = &OwnNode{Successor: true}
	w.show(drift())
	if w.want(Repairing, "running", "restart-ntpd"); w.handsOver() {
		t.Error("it hands over for a low-risk step")
	}
}

func TestOwnNodeIsDisruptedOnlyByAnotherLeader(t *testing.T) {
	w, f := newWorld(t), stall()
	f.Ladder[0].Approvals = 0
	w.Own = &OwnNode{Expected: true}
	w.show(f)
	w.want(Held, "handing-over")
	w.Own.Expected = false
	w.run()
	if w.want(NeedsHuman, "own-node"); w.handsOver() {
		t.Error("it hands over to nobody")
	}
	w.Own.Successor = true
	w.run()
	if w.want(Held, "handing-over"); !w.handsOver() {
		t.Error("it does not hand over")
	}
	w.Own = nil
	w.run()
	w.want(Repairing, "running", "restart-runtime")
}

func TestLeaderThatInheritsAJobOnItsOwnNodeDoesNotSendIt(t *testing.T) {
	w := newWorld(t)
	w.show(stall())
	w.oosDown = true
	w.answer("U1", approvals.Approve)
	w.oosDown, w.Own = false, &OwnNode{Successor: true}
	w.run()
	w.want(Repairing, "pending")
	w.Own.Successor = false
	w.run()
	w.want(NeedsHuman, "own-node")
}

func TestStopOutlivesTheStateFile(t *testing.T) {
	w := asking(t)
	w.answer("U1", approvals.Approve)
	w.say("U2", Stop, w.repair().Name, nil)
	w.inc, w.Votes = Incident{}, nil
	w.finish(v1beta1.PhaseFailed)
	w.want(NeedsHuman, "denied", "restart-runtime")
}

func TestDeletedJobKeepsItsSlotUntilSettledOrTaken(t *testing.T) {
	for name, free := range map[string]func(w *world, job string){
		"settled": func(w *world, job string) { w.say("U1", Ran, job, nil) },
		"taken":   func(w *world, _ string) { w.Node.TakenBy = approvals.Person{Name: "kim"} },
	} {
		w := asking(t)
		w.answer("U1", approvals.Approve)
		job := w.repair().Name
		w.Jobs = nil
		w.run()
		w.wantTold(1, "described as NodeJob "+job)
		held := w.inc.HoldsSlot()
		free(w, job)
		if w.run(); !held || w.inc.HoldsSlot() {
			t.Errorf("the slot is held before it is %s: %t, and after: %t", name, held, w.inc.HoldsSlot())
		}
	}
}

func TestRemovedNodeLeavesNothingToStop(t *testing.T) {
	w := asking(t)
	w.oosDown = true
	w.answer("U1", approvals.Approve)
	w.Node = nil
	w.pass(whole)
	if last := w.inc.Runs[len(w.inc.Runs)-1]; last.Phase != v1beta1.PhaseCancelled || w.inc.Stoppable(&w.inc.Problems[0]) != "" {
		t.Errorf("run = %+v", last)
	}
}

func TestRemovedNodeSaysWhatMayStillRun(t *testing.T) {
	w := newWorld(t)
	w.show(drift())
	w.Node = nil
	w.run()
	w.wantTold(1, "restart-ntpd was under way, and may still run")
}

func TestRestoredFileAsksAfresh(t *testing.T) {
	w := asking(t)
	before := w.ask().ID
	w.Epoch = "restored"
	if w.elapse(time.Second); w.ask().ID == before {
		t.Error("the old ask, which may have been denied since, is still open")
	}
}

func TestNothingStartsWhileTheStateCannotBeWritten(t *testing.T) {
	w := newWorld(t)
	w.StoreError = "no space left on device"
	w.show(drift())
	w.want(Held, "cannot-write")
	w.StoreError = ""
	w.run()
	w.StoreError = "no space left on device"
	w.finish(v1beta1.PhaseSucceeded)
	w.show()
	w.elapse(settle)
	w.want(Healed, "healed", "restart-ntpd")
	w.wantMarks()
}

func TestOldStateFileDoesNotRepeatARequest(t *testing.T) {
	w := newWorld(t)
	w.Fleet.OpenJobs = 100
	w.request(vacuum)
	heard := w.stored()
	w.Fleet.OpenJobs = 0
	w.run()
	w.finish(v1beta1.PhaseSucceeded)
	w.want(Done, "done", "vacuum-logs")

	w.inc = heard
	w.run()
	w.want(Done, "done", "vacuum-logs")
	w.inc, w.Requests = Incident{}, []Request{*heard.Lead().Request}
	w.run()
	if len(w.sent) != 1 {
		t.Errorf("the request ran %d times", len(w.sent))
	}
}

func TestClockThatGoesBackProlongsNothing(t *testing.T) {
	w := newWorld(t)
	goBack := func() {
		w.now = w.now.Add(-24 * time.Hour)
		w.WatchedSince = w.now
		w.run()
	}
	w.show(stall())
	before := w.ask().ID
	goBack()
	if ask := w.ask(); ask.ID == before || !ask.Expires.Equal(w.now.Add(askTimeout)) {
		t.Errorf("ask = %+v, want a new one", ask)
	}
	w.show()
	goBack()
	w.want(Verifying, "settling")
	w.elapse(settle)
	w.want(Recovered, "recovered")
}
