package incident

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/impact"
	"github.com/noderepair/noderepair/internal/policy"
	"github.com/noderepair/noderepair/internal/schedule"
)

// say clicks through Admit, expects that answer, and lets the bot act on it.
func (w *world) say(user string, choice approvals.Choice, about string, want error) {
	w.t.Helper()
	vote, err := w.inc.Admit(w.Approvals, w.Votes, approvals.Vote{Request: about, By: approvals.Person{ID: user, Name: user}, Choice: choice, At: w.now, Note: "not today"})
	if !errors.Is(err, want) {
		w.t.Fatalf("%s by %s gave %v, want %v", choice, user, err, want)
	}
	if err == nil {
		w.Votes = append(w.Votes, vote)
	}
	w.run()
}

func (w *world) answer(user string, choice approvals.Choice) {
	w.t.Helper()
	w.say(user, choice, w.ask().ID, nil)
}

func (w *world) wantTold(times int, text string) {
	w.t.Helper()
	for _, e := range w.inc.Timeline {
		times -= strings.Count(e.Text, text)
	}
	if times != 0 {
		w.t.Fatalf("%q was told %d times too few in %+v", text, times, w.inc.Timeline)
	}
}

func asking(t *testing.T, edits ...func(*policy.Fault)) *world {
	w, f := newWorld(t), stall()
	for _, edit := range edits {
		edit(&f)
	}
	w.show(f)
	return w
}

func TestAskHasOneReminderAndThenRefusesALateYes(t *testing.T) {
	w := asking(t)
	if want := w.now.Add(20 * time.Minute); !w.wake.Equal(want) {
		t.Errorf("wake = %v, want %v", w.wake, want)
	}
	w.elapse(19 * time.Minute)
	w.wantTold(0, "Reminder")
	w.elapse(time.Minute)
	w.elapse(10 * time.Minute)
	w.wantTold(1, "expires in 10m")
	w.say("U1", approvals.Approve, w.ask().ID, approvals.ErrExpired)
	w.want(NeedsHuman, "ask-expired")
}

func TestTwoPeopleAndNoReplay(t *testing.T) {
	w := asking(t, func(f *policy.Fault) { f.Ladder[0].Approvals = 2 })
	id := w.ask().ID
	w.answer("U1", approvals.Approve)
	w.say("U1", approvals.Approve, id, approvals.ErrRepeated)
	w.say("stranger", approvals.Approve, id, approvals.ErrNotApprover)
	w.say("U2", approvals.Postpone, id, approvals.ErrClosed)
	w.want(AwaitingApproval, "approval")
	w.answer("U2", approvals.Approve)
	w.say("U2", approvals.Approve, id, approvals.ErrClosed)
	w.want(Repairing, "running", "restart-runtime")
}

func TestNoIsRefusedOnceTheJobIsDecided(t *testing.T) {
	w := asking(t)
	w.vote("U1", approvals.Approve)
	w.pass(afterCommit)
	w.say("U2", approvals.Deny, w.ask().ID, approvals.ErrClosed)
}

func TestYesDoesNotOutliveTheJobNameThatItWasFor(t *testing.T) {
	w := asking(t)
	w.Fleet.Disrupted = []string{"node-2"}
	w.answer("U1", approvals.Approve)
	w.show(stall(), drift())
	w.Fleet.Disrupted = nil
	w.finish(v1beta1.PhaseSucceeded)
	w.want(AwaitingApproval, "approval", "restart-ntpd")
	w.wantTold(1, "Another job has run")
}

func TestRequesterCanBeBarred(t *testing.T) {
	w := asking(t, func(f *policy.Fault) { f.BarRequester = true })
	w.elapse(askTimeout)
	w.answer("U1", approvals.Renew)
	w.say("U1", approvals.Approve, w.ask().ID, approvals.ErrRequester)
	w.answer("U2", approvals.Approve)
	w.want(Repairing, "running", "restart-runtime")
}

func TestAuthorityIsCheckedAgainAtDispatch(t *testing.T) {
	w := asking(t)
	w.vote("U1", approvals.Approve)
	delete(w.Approvals.People, "U1")
	w.run()
	w.want(Held, "cannot-read")
	w.Approvals.People["U1"] = approvals.Standing{Deactivated: true}
	w.run()
	w.want(AwaitingApproval, "approval")
	w.wantTold(1, "@U1 no longer counts")
}

func TestNewHazardVoidsAYes(t *testing.T) {
	for hazard, appear := range map[string]func(*world){
		"the only replica of db": func(w *world) { w.Costs[impact.Plan{}] = impact.Cost{Grave: []string{"the only replica of db"}} },
		"the protected pod a/b":  func(w *world) { w.Protected = []string{"a/b"} },
		"restart-runtime is suspended": func(w *world) {
			w.Fleet.Uncured = map[string][]string{"restart-runtime": {"a", "b", "c"}}
		},
	} {
		w := asking(t, func(f *policy.Fault) { f.PodsCannotStop = true })
		w.vote("U1", approvals.Approve)
		appear(w)
		w.run()
		w.want(AwaitingApproval, "approval")
		w.wantTold(1, "the card showed: "+hazard)
		w.answer("U1", approvals.Approve)
		w.want(Repairing, "running", "restart-runtime")
	}
}

func TestOnlyTheDenierGivesTheReason(t *testing.T) {
	w := asking(t)
	id := w.ask().ID
	w.answer("U1", approvals.Deny)
	w.say("U2", Explain, id, ErrNoDenial)
	w.say("U1", Explain, id, nil)
	w.say("U1", Explain, id, ErrNoDenial)
	w.want(NeedsHuman, "denied")
	w.wantTold(1, "@U1 gave a reason: not today")
}

// scheduled has a yes for a window that opens in three hours and lasts for one.
func scheduled(t *testing.T) *world {
	opens, err := schedule.Parse("0 6 * * *", time.UTC)
	if err != nil {
		t.Fatal(err)
	}
	w := asking(t, func(f *policy.Fault) { f.Windows = policy.Windows{{Opens: opens, Length: time.Hour}} })
	w.answer("U1", approvals.ApproveLater)
	w.elapse(3*time.Hour - time.Second)
	w.want(Held, ReasonScheduled)
	return w
}

func TestYesForAWindow(t *testing.T) {
	for _, tc := range []struct {
		name   string
		then   func(*world)
		state  State
		reason string
	}{
		{"missed", func(w *world) { w.elapse(time.Hour + time.Second) }, NeedsHuman, "ask-expired"},
		{"denied", func(w *world) { w.answer("U2", approvals.Deny) }, NeedsHuman, "denied"},
		{"windows edited", func(w *world) { w.Faults[0].Windows = nil }, AwaitingApproval, "approval"},
		{"lapsed for a while", func(w *world) {
			w.Approvals.People["U1"] = approvals.Standing{Deactivated: true}
			w.run()
			w.Approvals.People["U1"] = approvals.Standing{}
		}, NeedsHuman, "ask-expired"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w := scheduled(t)
			tc.then(w)
			w.elapse(time.Second)
			w.want(tc.state, tc.reason)
		})
	}
	w := scheduled(t)
	w.elapse(time.Second)
	w.want(Repairing, "running", "restart-runtime")
}

func TestStopEndsTheLadder(t *testing.T) {
	w := asking(t)
	w.answer("U1", approvals.Approve)
	job := w.repair().Name
	w.say("stranger", Stop, job, approvals.ErrNotApprover)
	w.say("U2", Stop, "another", ErrNotRunning)
	w.say("U2", Stop, job, nil)
	w.say("U1", Stop, job, ErrStopped)
	w.finish(v1beta1.PhaseFailed)
	w.want(NeedsHuman, "denied", "restart-runtime")
}

func TestTakenNodeIsWatchedAndGivenBackOnceWell(t *testing.T) {
	w := asking(t)
	id := w.ask().ID
	w.Node.TakenBy, w.Annotations[v1beta1.AnnotationTakenBy] = policy.Signer("ann (U1)"), "ann (U1)"
	w.run()
	w.say("U2", approvals.Approve, id, approvals.ErrClosed)
	w.want(Held, ReasonTaken)
	w.wantTold(1, "@ann has taken node-1")
	w.show()
	w.wantMarks(v1beta1.AnnotationTakenBy)
	w.elapse(settle)
	w.wantMarks()
}

func TestSnoozeHoldsUntilItsEndOrItsRemoval(t *testing.T) {
	w := asking(t)
	w.Node.SnoozedUntil = w.now.Add(time.Hour)
	w.Annotations[v1beta1.AnnotationSnoozedUntil] = w.Node.SnoozedUntil.Format(time.RFC3339)
	w.run()
	w.want(Held, ReasonSnoozed)
	w.Node.SnoozedUntil = time.Time{}
	w.elapse(time.Hour)
	w.want(AwaitingApproval, "approval")
	w.wantMarks()

	w.Annotations[v1beta1.AnnotationSnoozedUntil], w.Annotations[v1beta1.AnnotationSnoozedBy] = "tomorrow", "ann"
	w.run()
	w.want(Held, ReasonSnoozed)
	delete(w.Annotations, v1beta1.AnnotationSnoozedUntil)
	w.run()
	w.wantMarks()
}
