package incident

import (
	"cmp"
	"slices"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/policy"
)

// Verb is something to do to a NodeJob.
type Verb string

// The verbs.
const (
	// Accept makes a job that the bot created Pending. Only then can it run.
	Accept Verb = "accept"
	// Advance lets the runner take the job's next step.
	Advance Verb = "advance"
	// Cancel ends a job whose repair proper has not been sent.
	Cancel Verb = "cancel"
	// Close writes the job's outcome, which frees the ladder for the next spell of the fault.
	Close Verb = "close"
)

// Order is one effect on one job.
type Order struct {
	Verb Verb
	Job  *v1beta1.NodeJob
	// Why explains a Cancel.
	Why string
	// Outcome is written by Close and by Cancel, so that a cancelled job leaves no mark on the ladder.
	Outcome v1beta1.Outcome
}

const madeByHand = "The bot has no record of creating this NodeJob, so it runs nothing. Repairs start from rules and approvals."

func (p *pass) orders() []Order {
	var orders []Order
	for i := range p.Jobs {
		if order := p.orderFor(&p.Jobs[i]); order.Verb != "" {
			orders = append(orders, order)
		}
	}
	return orders
}

func (p *pass) orderFor(job *v1beta1.NodeJob) Order {
	switch phase := job.Status.Phase; {
	case p.awaitsAcceptance(job):
		return Order{Verb: Accept, Job: job}
	case phase == "":
		return cancel(job, madeByHand)
	case !phase.Finished():
		return p.advanceOrCancel(job)
	}
	if outcome := p.outcome(job); job.Status.Outcome == "" && outcome != "" {
		return Order{Verb: Close, Job: job, Outcome: outcome}
	}
	return Order{}
}

func (p *pass) advanceOrCancel(job *v1beta1.NodeJob) Order {
	if slices.Contains(p.Stoppable, job.Name) {
		if why := p.overtaken(job); why != "" {
			return cancel(job, job.Spec.Operation+" did not run. "+why)
		}
	}
	return Order{Verb: Advance, Job: job}
}

func cancel(job *v1beta1.NodeJob, why string) Order {
	return Order{Verb: Cancel, Job: job, Why: why, Outcome: v1beta1.OutcomeNotCured}
}

// overtaken says why a job that has not been sent should no longer be. A job
// can be Pending for minutes while OOS is away, and the world moves on.
func (p *pass) overtaken(job *v1beta1.NodeJob) string {
	if !p.isForThisNode(job) {
		return "The node was removed first."
	}
	if p.Node.BootID != job.Spec.BootID {
		return "The node rebooted first."
	}
	fault := p.fault(job.Spec.Problem)
	if fault == nil {
		return p.whyGone(job.Spec.Problem)
	}
	if wait := cmp.Or(switchedOff(fault, job.Spec.Operation), p.Limits.Storm(p.Fleet)); wait != nil {
		return wait.Text
	}
	if job.Spec.RequestedBy == probeRequester {
		// A message on a Pending job means that OOS is away. Evidence is not worth keeping an ask waiting.
		if job.Status.Phase == v1beta1.PhasePending && job.Status.Message != "" {
			return "OOS is not taking commands."
		}
	} else if !p.permitted(job, fault.Ladder) {
		return "The plan, the rules or the approvers changed first."
	}
	return ""
}

// whyGone tells a fault that has cleared from one that is now read as another.
func (p *pass) whyGone(key string) string {
	if pr := p.problem(key); pr != nil {
		if other := p.successor(pr); other != nil {
			return "The evidence now shows another cause: " + other.Title + "."
		}
	}
	return "The fault cleared first."
}

// permitted reports whether the ladder still has the job's step, and its yeses still suffice.
func (p *pass) permitted(job *v1beta1.NodeJob, ladder []policy.Step) bool {
	yeses := 0
	for _, by := range job.Spec.ApprovedBy {
		if p.Approvals.Authorize(approvals.Person{ID: by.ID}) == nil {
			yeses++
		}
	}
	return slices.ContainsFunc(ladder, func(step policy.Step) bool {
		return step.Name == job.Spec.Operation && slices.Equal(step.Steps, job.Spec.Steps) && step.Approvals <= yeses
	})
}

func (p *pass) outcome(job *v1beta1.NodeJob) v1beta1.Outcome {
	if run := p.run(job.Name); run != nil {
		return run.Outcome
	}
	if !p.isForThisNode(job) || job.Spec.Incident == "" {
		return v1beta1.OutcomeNotCured
	}
	return ""
}

func (p *pass) cordonIsStranded() bool {
	job := p.job(p.CordonedBy)
	return p.CordonedBy != "" && (job == nil || job.Status.Phase.Finished())
}

func (p *pass) isForThisNode(job *v1beta1.NodeJob) bool {
	return p.Node != nil && p.Node.UID == job.Spec.NodeUID
}
