package incident

import (
	"strings"
	"testing"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/policy"
)

func TestCheckThatFailsHoldsTheStepAndIsNamed(t *testing.T) {
	for named, fail := range map[string]func(*world){
		"watch of the cluster": func(w *world) { w.Blind = true },
		"protected pods":       func(w *world) { w.PodsError = "Forbidden." },
		"would cost":           func(w *world) { w.Costs, w.CostError = nil, "Forbidden." },
	} {
		w := asking(t)
		w.vote("U1", approvals.Approve)
		fail(w)
		w.run()
		if lead := w.inc.Lead(); lead.State != Held || !strings.Contains(lead.Wait.Text, named) || len(w.Jobs) > w.probes {
			t.Errorf("%s: %s, %+v", named, lead.State, lead.Wait)
		}
	}
}

func TestWaitsStartAgainAndRepairsResumeGradually(t *testing.T) {
	for name, hold := range map[string]func(w *world, on bool){
		"storm": func(w *world, on bool) { w.Fleet.Sick = map[bool]int{true: 9}[on] },
		"gap":   func(w *world, on bool) { w.Blind, w.WatchedSince = on, w.now },
	} {
		t.Run(name, func(t *testing.T) {
			w, f := newWorld(t), drift()
			f.Wait = time.Minute
			w.show(f)
			hold(w, true)
			w.elapse(time.Hour)
			hold(w, false)
			w.run()
			w.elapse(59 * time.Second)
			w.want(Held, "waiting-again")
			w.Fleet.LastRepair = w.now
			w.elapse(29 * time.Second)
			w.want(Held, "resuming")
			w.elapse(time.Second)
			w.want(Repairing, "running", "restart-ntpd")
		})
	}
}

func TestAttemptsCountAcrossIncidentsAndLostStateForADay(t *testing.T) {
	w := newWorld(t)
	for range 3 {
		w.heal()
		w.inc = Incident{}
		w.elapse(2 * time.Hour)
	}
	w.show(drift())
	w.want(NeedsHuman, "too-many-attempts", "restart-ntpd", "restart-ntpd", "restart-ntpd")
	w.elapse(18 * time.Hour)
	if len(w.sent) != 4 {
		t.Errorf("sent %d, want a fourth once the first is a day old", len(w.sent))
	}
}

func TestFlappingIsReportedThoughEachBlipIsShort(t *testing.T) {
	w, f := newWorld(t), drift()
	f.Wait = time.Minute
	for range 5 {
		w.wantTold(0, "flapping")
		w.show(f)
		w.elapse(10 * time.Second)
		w.show()
	}
	w.want(NeedsHuman, flapping)
	if got := w.inc.Lead().Summary; !strings.Contains(got, "5 times in 40s, and limits.maxBlips is 4") {
		t.Errorf("summary = %q", got)
	}
	w.elapse(FlapWindow)
	w.want(Recovered, "recovered")
}

func TestSuspendedOperationAsksOrGivesWayToAHarmlessOne(t *testing.T) {
	w := newWorld(t)
	w.Fleet.Uncured = map[string][]string{"remount": {"a", "b", "c"}}
	w.show(pressure(remount))
	w.want(AwaitingApproval, "approval")
	w.show(pressure(remount, rung("tidy", v1beta1.RiskLow, 0)))
	w.want(Repairing, "running", "tidy")
}

func TestJobThatIsNotSentYetMeetsNewGuards(t *testing.T) {
	for name, change := range map[string]func(*world){
		"suspended":        func(w *world) { w.Fleet.Uncured = map[string][]string{"remount": {"a", "b", "c"}} },
		"now disruptive":   func(w *world) { w.Faults[0].Ladder[0].Risk = v1beta1.RiskDisruptive },
		"another instance": func(w *world) { w.Node.ProviderID = "another" },
		"observing":        func(w *world) { w.Faults[0].Observe = true },
		"left alone":       func(w *world) { w.LeftAlone = &policy.Wait{Reason: "other-repairer", Text: "Left alone."} },
	} {
		w := newWorld(t)
		w.oosDown = true
		w.show(pressure(remount))
		change(w)
		w.run()
		if phase := w.Jobs[0].Status.Phase; phase != v1beta1.PhaseCancelled {
			t.Errorf("%s: phase = %s", name, phase)
		}
	}
}

func TestYesThatOnlyAProtectedPodCalledForCanLapseToo(t *testing.T) {
	w := protecting(t)
	w.elapse(w.Protection.MaxWait)
	w.oosDown = true
	w.answer("U1", approvals.Approve)
	w.Approvals.People["U1"], w.oosDown = approvals.Standing{Deactivated: true}, false
	w.run()
	w.want(AwaitingApproval, "approval")
}

func TestNodeThatIsLeftAloneIsNotEvenProbed(t *testing.T) {
	for reason, state := range map[string]State{"being-removed": Held, policy.ReasonTwins: NeedsHuman} {
		w := newWorld(t)
		w.LeftAlone = &policy.Wait{Reason: reason, Text: "Left alone."}
		w.show(stall(), drift())
		w.want(state, reason)
		if len(w.Jobs) > 0 {
			t.Errorf("%s: jobs = %+v", reason, w.Jobs)
		}
	}
}

func TestObserveSaysWhatItWouldDoAndTouchesNothing(t *testing.T) {
	for would, tc := range map[string]struct {
		fault     policy.Fault
		protected []string
	}{
		"run restart-ntpd without asking":           {drift(), nil},
		"ask for 1 approval to run restart-runtime": {stall(), nil},
		"cordon the node, and wait":                 {stall(), []string{"ml/train"}},
	} {
		w := newWorld(t)
		tc.fault.Observe, w.Protected = true, tc.protected
		w.show(tc.fault)
		w.want(Held, ReasonObserving)
		w.wantMarks()
		if text := w.inc.Lead().Wait.Text; len(w.Jobs) > 0 || w.ask() != nil || !strings.Contains(text, would) {
			t.Errorf("%d jobs, and %q; want %q", len(w.Jobs), text, would)
		}
	}
}

func TestNodeThatDisappearsFreesItsSlot(t *testing.T) {
	w := asking(t)
	w.answer("U1", approvals.Approve)
	w.finish(v1beta1.PhaseUnknown)
	held := policy.Disrupts(w.repair())
	w.Node = nil
	w.show()
	w.want(Gone, "gone", "restart-runtime")
	if !held || policy.Disrupts(w.repair()) {
		t.Errorf("held before = %v, status now = %+v", held, w.repair().Status)
	}
}

func TestBesideARivalTheBotObservesAndLeavesItsJobsAlone(t *testing.T) {
	w, f := newWorld(t), drift()
	w.Rival, f.Observe = "ACK's Node Repairer is running, so the bot only observes.", true
	w.Jobs = []v1beta1.NodeJob{{Spec: v1beta1.NodeJobSpec{NodeName: w.Node.Name}}}
	w.show(f)
	w.want(Held, ReasonObserving)
	if text := w.inc.Lead().Wait.Text; text != w.Rival+" Otherwise the bot would run restart-ntpd without asking." || w.Jobs[0].Status.Phase != "" {
		t.Errorf("text = %q, the rival's job = %+v", text, w.Jobs[0].Status)
	}
}
