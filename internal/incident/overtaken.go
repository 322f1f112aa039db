package incident

import (
	"cmp"
	"errors"
	"slices"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/policy"
)

const removedFirst = "The node was removed first."

// overtaken says why a job that has not been sent should no longer be. A job can
// wait for minutes, for OOS or for its drain, and the world moves on.
func (p *pass) overtaken(job *v1beta1.NodeJob) string {
	if !p.isForThisNode(job) {
		return removedFirst
	}
	if p.Node.BootID != job.Spec.BootID {
		return "The node rebooted first."
	}
	if p.Node.ProviderID != job.Spec.ProviderID {
		return "The node now names another instance."
	}
	f, pr := p.fault(job.Spec.Problem), p.problem(job.Spec.Problem)
	if f == nil || pr == nil {
		return p.whyGone(pr)
	}
	switch wait := cmp.Or(p.Pause.Wait(), p.standsBack(pr)); {
	case wait != nil:
		return wait.Text
	case f.Paused:
		return "The rule for this fault is paused."
	case f.Observe:
		return "The mode is observe."
	case p.wasBlindTooLong(job):
		return p.unreadable(job.Spec.Risk).Text
	case p.endangersBot(job.Spec.Risk) && !p.makesWay(job.Spec.Risk):
		return noSuccessor.Text
	case job.Spec.RequestedBy != probeRequester:
		return p.repairOvertaken(job, pr, f)
	case job.Status.Phase == v1beta1.PhasePending && job.Status.Message != "":
		// Evidence is not worth keeping an ask waiting.
		return "OOS is not taking commands."
	}
	return ""
}

func (p *pass) repairOvertaken(job *v1beta1.NodeJob, pr *Problem, f *policy.Fault) string {
	op := policy.Operation{Name: job.Spec.Operation, Risk: job.Spec.Risk, Steps: job.Spec.Steps}
	// The job holds its slots, but nodes can fail while it drains.
	switch outage := cmp.Or(p.Limits.Storm(p.Fleet), p.Limits.ControlPlane(p.Fleet, op)); {
	case pr.Veto != nil && pr.Veto.Verb == Uncordoned:
		return "Somebody uncordoned the node."
	case pr.Veto != nil:
		return "It was " + pr.Veto.Verb + by(pr.Veto.By) + "."
	case pr.Ask != nil && pr.Ask.Drain != nil && pr.Ask.Outcome == approvals.Expired:
		return "Its drain was blocked, and nobody answered."
	case outage != nil:
		return outage.Text
	case job.Spec.RequestedBy == shieldRequester:
		return ""
	case op.Disruptive() && p.Protection.Mistake != "":
		return p.Protection.Mistake
	case len(job.Spec.ApprovedBy) == 0 && p.suspended(policy.Step{Operation: op}):
		return "It has been suspended, for failing to cure other nodes."
	case op.Disruptive() && len(p.Protected) > 0 && !job.Spec.OverridesProtection:
		return "A protected pod has come onto the node: " + policy.Some(p.Protected) + "."
	case !p.permitted(job, pr, f):
		return "The plan, the rules or the approvers changed first."
	}
	return ""
}

func (p *pass) wasBlindTooLong(job *v1beta1.NodeJob) bool {
	run := p.run(job.Name)
	return run != nil && !run.BlindSince.IsZero() && p.now.Sub(run.BlindSince) >= p.Timing.DrainTimeout
}

// whyGone tells a fault that has cleared from one that is now read as another.
func (p *pass) whyGone(pr *Problem) string {
	if pr != nil {
		if other := p.successor(pr); other != nil {
			return "The evidence now shows another cause: " + other.Title + "."
		}
	}
	return "The fault cleared first."
}

// permitted reports whether the ladder still has the job's step, and its yeses still
// suffice. They were checked at dispatch, so now only a known loss of authority counts.
func (p *pass) permitted(job *v1beta1.NodeJob, pr *Problem, f *policy.Fault) bool {
	yeses := 0
	for _, by := range job.Spec.ApprovedBy {
		err := p.Approvals.MayApprove(approvals.Request{Approvers: f.Approvers}, approvals.Person{ID: by.ID})
		if err == nil || errors.Is(err, approvals.ErrUnchecked) {
			yeses++
		}
	}
	// A step that asked only because of a doubt or a protected pod needs its yes all the same.
	if yeses == 0 && len(job.Spec.ApprovedBy) > 0 {
		return false
	}
	steps := append(slices.Clone(f.Ladder), *cmp.Or(f.Forced, &policy.Step{}))
	if pr.Request != nil && pr.Request.Job == job.Name {
		requested, _ := p.requestedStep(pr, f) // the job itself may be the attempt that reaches the limit
		steps = []policy.Step{requested}
	}
	return slices.ContainsFunc(steps, func(step policy.Step) bool {
		riskier := step.Disruptive() && job.Spec.Risk == v1beta1.RiskLow
		return step.Name == job.Spec.Operation && slices.Equal(step.Steps, job.Spec.Steps) && !riskier && step.Approvals <= yeses
	})
}
