package incident

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/policy"
)

// DrainQuestion is what people are asked when a drain does not get on.
type DrainQuestion struct {
	// Obstacle names the pod, and the budget that holds it.
	Obstacle string `json:"obstacle"`
	// CanWaive is false if the drain is all that the job does.
	CanWaive bool `json:"canWaive,omitempty"`
}

func (q *DrainQuestion) choices(needs int) string {
	if !q.CanWaive {
		return "Keep waiting, or give up. With no answer the bot gives up and uncordons"
	}
	return fmt.Sprintf("Keep waiting, go on without the drain (needs %s), or give up. With no answer the bot gives up and uncordons", Count(needs, "new approval"))
}

// followDrain turns a drain that does not get on into a question, and reports whether that is open.
func (p *pass) followDrain(pr *Problem, job *v1beta1.NodeJob) bool {
	f := p.fault(pr.Key)
	if f == nil || pr.Veto != nil || p.standsBack(pr) != nil {
		return false
	}
	if pr.Ask != nil && pr.Ask.Outcome == approvals.Expired {
		return true // it stays for gaveUpDraining
	}
	if !p.isBlocked(job) {
		p.withdraw(pr, "The drain is no longer blocked.")
		return false
	}

	rest := withoutDrain(job)
	p.show(pr, f, rest)
	for _, step := range f.Ladder {
		if step.Name == rest.Name {
			rest.Approvals = max(rest.Approvals, step.Approvals)
		}
	}
	waiver := digest(job.Name, &job.Spec, "without the drain", job.Status.Drain.Deadline.UTC().String())
	want := Ask{Operation: rest.Name, Plan: waiver, Request: approvals.Request{Digest: waiver, Needs: rest.Approvals},
		Drain: &DrainQuestion{Obstacle: obstacle(job.Status.Drain), CanWaive: policy.Plans(rest.Steps, v1beta1.ActionReboot)}}
	if p.dropOutdated(pr, f, &want); pr.Ask == nil {
		p.price(pr, rest.Operation)
		p.ask(pr, want, p.now.Add(p.Timing.AskTimeout), fmt.Sprintf(
			"The drain of %s is blocked. %s %s.", p.inc.Node.Name, want.Drain.Obstacle, want.Drain.choices(want.Needs)))
	}
	p.answerDrain(pr, job, rest.Operation, p.tally(pr, f, waiver))
	return true
}

func (p *pass) isBlocked(job *v1beta1.NodeJob) bool {
	drain, step := job.Status.Drain, begun(job, v1beta1.ActionDrain)
	if drain == nil || step == nil || step.Phase.Finished() || len(drain.WaivedBy) > 0 || job.Status.Ending != "" {
		return false
	}
	due := drain.Deadline.Time
	if drain.BlockedSince != nil && !drain.Extended {
		due = slices.MinFunc([]time.Time{due, drain.BlockedSince.Add(p.Timing.DrainPatience)}, time.Time.Compare)
	}
	p.wakeAt(due)
	return !p.now.Before(due)
}

// withoutDrain is the step that a yes to the question allows. It needs as many people as the job did.
func withoutDrain(job *v1beta1.NodeJob) policy.Step {
	op := policy.Operation{Name: job.Spec.Operation, Risk: job.Spec.Risk, Steps: job.Spec.Steps, Description: "Evicts the pods that are left, and leaves the node cordoned."}
	if policy.Plans(op.Steps, v1beta1.ActionReboot) {
		op.Steps = slices.DeleteFunc(slices.Clone(op.Steps), func(s v1beta1.Step) bool { return s.Action == v1beta1.ActionDrain })
		op.Description = "Without the drain, the pods that are left go down with the reboot, whatever their budgets allow."
	}
	return policy.Step{Operation: op, Approvals: max(len(job.Spec.ApprovedBy), 1)}
}

func obstacle(drain *v1beta1.DrainStatus) string {
	text := "Its pods have not left in time."
	if len(drain.Obstacles) > 0 {
		text = drain.Obstacles[0].Message
	}
	if drain.Left > 1 {
		text += fmt.Sprintf(" %d pods are left in all.", drain.Left)
	}
	return text
}

func (p *pass) answerDrain(pr *Problem, job *v1beta1.NodeJob, rest policy.Operation, verdict approvals.Verdict) {
	key := "answer/" + pr.Ask.ID
	switch {
	case verdict.Outcome == approvals.Postponed:
		vote := verdict.Votes[0]
		p.answer = amend(Amend, job, func(s *v1beta1.NodeJobStatus) {
			s.Drain.Deadline, s.Drain.Extended = metav1.NewTime(vote.At.Add(p.Timing.DrainTimeout)), true
		})
		p.note(Entry{Key: key, Kind: EntryProgress, Text: fmt.Sprintf("@%s chose to keep waiting. The drain gets %s more.", vote.By.Name, Span(p.Timing.DrainTimeout))})
	case verdict.Outcome == approvals.Approved && p.costStands(pr, rest):
		p.answer = amend(Waive, job, func(s *v1beta1.NodeJobStatus) { s.Drain.WaivedBy = approversOf(verdict.Votes) })
		p.note(Entry{Key: key, Kind: EntryStarted, Text: fmt.Sprintf("Going on without the drain, approved by %s.", handles(approversOf(verdict.Votes)))})
	default:
		if pr.Ask != nil {
			p.remind(pr, rest)
		}
		return
	}
	pr.Ask.Answered = true
	pr.State, pr.Wait = Repairing, policy.Wait{Reason: "running", Text: "Running " + rest.Name + "."}
}

// gaveUpDraining keeps a repair whose drain nobody answered for from starting over, until someone asks for it.
func (p *pass) gaveUpDraining(pr *Problem) bool {
	if pr.Ask == nil || pr.Ask.Drain == nil {
		return false
	}
	renewal := p.vote(pr.Ask.ID, approvals.Renew)
	if pr.Ask.Outcome == approvals.Expired && renewal == nil {
		pr.State, pr.Wait = NeedsHuman, pr.Ask.expiry()
		return true
	}
	if renewal != nil {
		pr.Requester = renewal.By
	}
	p.withdraw(pr, "The drain has ended.")
	return false
}

// tellProgress keeps the thread up with a drain and a reboot. The card has the count as it stands.
func (p *pass) tellProgress(job *v1beta1.NodeJob) {
	tell := func(stage, text string) {
		p.note(Entry{Key: "progress/" + job.Name + "/" + stage, Kind: EntryProgress, Text: text})
	}
	const manyPods = 10
	switch drain, step := job.Status.Drain, begun(job, v1beta1.ActionDrain); {
	case drain == nil || step == nil:
	case step.Phase == v1beta1.PhaseSucceeded:
		tell("drained", step.Message)
	case !step.Phase.Finished():
		tell("draining", fmt.Sprintf("The node is cordoned, and its drain has begun: %s to move.", Count(int(drain.Pods), "pod")))
		if drain.Pods >= manyPods && drain.Left <= drain.Pods/2 {
			tell("half", fmt.Sprintf("Draining: %d of %d pods have left.", drain.Pods-drain.Left, drain.Pods))
		}
	}
	if step := begun(job, v1beta1.ActionReboot); step != nil && step.ExecutionID != "" {
		tell("rebooting", "ECS has been told to reboot the machine. Waiting for a new boot id and Ready.")
	}
}
