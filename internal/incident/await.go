package incident

import (
	"fmt"
	"slices"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/policy"
)

// hasJob reports whether a job for the problem is on its way or under way.
func (p *pass) hasJob(pr *Problem) bool {
	if intent := p.inc.Intent; intent != nil && intent.Spec.Problem == pr.Key {
		if intent.Spec.RequestedBy == probeRequester {
			pr.showProbing()
		} else {
			pr.State, pr.Wait = Repairing, starting(intent.Spec.Operation)
		}
		return true
	}
	i := slices.IndexFunc(p.inc.Runs, func(r Run) bool { return r.Problem == pr.Key && !r.Phase.Finished() })
	if i < 0 {
		return false
	}
	switch run := p.inc.Runs[i]; {
	case run.Probe:
		pr.showProbing()
	case p.followDrain(pr, p.job(run.Job)):
	case !run.BlindSince.IsZero():
		p.halt(pr, Repairing, *p.unreadable(p.job(run.Job).Spec.Risk))
	case pr.Veto != nil:
		p.halt(pr, Repairing, policy.Wait{Reason: "stopping", Text: "What " + run.Operation + " has sent is being seen through, and nothing will follow."})
	case run.Phase == v1beta1.PhasePending && run.Message != "":
		p.halt(pr, Repairing, policy.Wait{Reason: "pending", Text: "Waiting for OOS to take " + run.Operation + "."})
	default:
		p.halt(pr, Repairing, policy.Wait{Reason: "running", Text: "Running " + run.Operation + "."})
	}
	return true
}

// cureBy is when a fault that still shows has outlasted the run.
func (p *pass) cureBy(run *Run) time.Time {
	return p.since(run.FinishedAt, p.WatchedSince).Add(p.Timing.CureTimeout)
}

// markOutlasted judges the repairs that a person's request has overtaken, which awaitsResult no longer looks at.
func (p *pass) markOutlasted(pr *Problem) {
	runs := p.openRuns(pr.Key)
	if pr.Request == nil && len(runs) > 0 {
		runs = runs[:len(runs)-1]
	}
	for _, run := range runs {
		if run.Phase == v1beta1.PhaseSucceeded && canCure(run.Operation) && !run.Outlasted && pr.Key != policy.KeyRequested {
			run.Outlasted = !p.now.Before(p.cureBy(run))
			p.wakeAt(p.cureBy(run))
		}
	}
}

// ReasonUnknown is the reason of the wait for a person to settle a job.
const ReasonUnknown = "unknown-result"

// awaitsResult reports whether it is too early, or impossible, to judge the last repair.
func (p *pass) awaitsResult(pr *Problem, f *policy.Fault) bool {
	last := p.lastRepair(pr.Key)
	if last == nil {
		return false
	}
	if last.isUnsettled() {
		text := fmt.Sprintf("It is not known whether %s ran, so the bot will not try again by itself. Find out, and say so on the card.", last.Operation)
		if last.Disruptive && last.Reason == "" {
			text += " Meanwhile it counts against limits.maxDisrupted, unless the node is well or someone takes it."
		}
		p.giveUp(pr, policy.Wait{Reason: ReasonUnknown, Text: text})
		return true
	}
	if last.Phase != v1beta1.PhaseSucceeded || last.Outlasted || last.Operation == policy.OpCordon {
		return false
	}

	deadline := p.cureBy(last)
	if f.Lingers {
		deadline = deadline.Add(p.Timing.CureTimeout)
	}
	if p.now.Before(deadline) {
		p.halt(pr, Verifying, policy.Wait{Reason: "curing", Text: "Waiting for the fault to clear.", Until: deadline})
		return true
	}
	last.Outlasted = true
	// If its events have not come again, the repair did its part and what is left may have another cause.
	if len(f.EventReasons) > 0 && !f.LastEvent.After(last.FinishedAt) {
		p.retireEvents(pr, last.FinishedAt)
		p.rediagnose(pr, "Looking again, without the events from before the repair.")
		return true
	}
	return false
}
