package incident

import (
	"slices"

	"github.com/noderepair/noderepair/api/v1beta1"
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
	// Amend writes the status that the order's copy of the job has.
	Amend Verb = "amend"
	// Waive is an Amend that lets a job go on without its drain, and so spends a yes.
	Waive Verb = "waive"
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
	case p.Rival != "" && job.Spec.Incident == "":
		return Order{}
	case phase == "":
		return cancel(job, madeByHand)
	case !phase.Finished():
		return p.advanceOrCancel(job)
	}
	if run := p.run(job.Name); run != nil && run.Outlasted && !job.Status.Outlasted {
		return amend(Amend, job, func(s *v1beta1.NodeJobStatus) { s.Outlasted = true })
	}
	if run := p.run(job.Name); run != nil && run.Settlement != nil && job.Status.Settlement == nil {
		return amend(Amend, job, func(s *v1beta1.NodeJobStatus) { s.Settlement = run.Settlement })
	}
	if reason := p.unparked(job); reason != "" {
		return amend(Amend, job, func(s *v1beta1.NodeJobStatus) { s.Reason = reason })
	}
	if outcome := p.outcome(job); job.Status.Outcome == "" && outcome != "" {
		return Order{Verb: Close, Job: job, Outcome: outcome}
	}
	return Order{}
}

func (p *pass) advanceOrCancel(job *v1beta1.NodeJob) Order {
	if !slices.Contains(p.Stoppable, job.Name) || job.Status.Ending != "" {
		// The job remembers, so that a state file which is lost meanwhile does not let it go on.
		if vote := p.vote(job.Name, Stop); vote != nil && job.Status.StoppedBy == nil {
			return amend(Amend, job, func(s *v1beta1.NodeJobStatus) { s.StoppedBy = new(approverOf(*vote)) })
		}
		return Order{Verb: Advance, Job: job}
	}
	if why := p.overtaken(job); why != "" {
		order := cancel(job, job.Spec.Operation+" did not run. "+why)
		if pr := p.problem(job.Spec.Problem); pr != nil && pr.Veto != nil && job.Spec.RequestedBy != probeRequester {
			order.Outcome = "" // it stays on the ladder, so that with the state file lost the step needs a click
		}
		return order
	}
	if run := p.run(job.Name); run != nil && !run.BlindSince.IsZero() || p.makesWay(job.Spec.Risk) {
		return Order{}
	}
	if p.answer.Job != nil && p.answer.Job.Name == job.Name {
		return p.answer
	}
	return Order{Verb: Advance, Job: job}
}

func amend(verb Verb, job *v1beta1.NodeJob, change func(*v1beta1.NodeJobStatus)) Order {
	job = job.DeepCopy()
	change(&job.Status)
	return Order{Verb: verb, Job: job}
}

func cancel(job *v1beta1.NodeJob, why string) Order {
	return Order{Verb: Cancel, Job: job, Why: why, Outcome: v1beta1.OutcomeNotCured}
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

func (p *pass) isForThisNode(job *v1beta1.NodeJob) bool {
	return p.Node != nil && p.Node.UID == job.Spec.NodeUID
}
