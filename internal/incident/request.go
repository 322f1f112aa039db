package incident

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/policy"
)

// Request is a repair that a person has asked for. It is the next step of one of the
// node's problems, so that the problem's rule decides who must approve. On a node with
// no fault it is a problem of its own.
type Request struct {
	ID        string           `json:"id"`
	Operation string           `json:"operation"`
	By        approvals.Person `json:"by"`
	At        time.Time        `json:"at"`
	// Job is set once there is one.
	Job string `json:"job,omitempty"`
	// SetAside is the no that the request overrides, and that holds again after it.
	SetAside *Veto `json:"setAside,omitempty"`
}

func (r *Request) requestedBy() string { return "@" + policy.Signature(r.By) }

// Requester returns the person who asked for the job, or the zero value if the bot did.
func Requester(job *v1beta1.NodeJob) approvals.Person {
	if signature, byPerson := strings.CutPrefix(job.Spec.RequestedBy, "@"); byPerson {
		return policy.Signer(signature)
	}
	return approvals.Person{}
}

// ReasonParked is the reason of the wait of a well node that a person has had cordoned.
const ReasonParked = "parked"

// HasOpenRequest reports whether a request has yet to be carried out.
func (inc *Incident) HasOpenRequest() bool {
	return slices.ContainsFunc(inc.Problems, func(pr Problem) bool {
		return pr.Request != nil && !slices.ContainsFunc(inc.Runs, func(r Run) bool { return r.Job == pr.Request.Job && r.Phase.Finished() })
	})
}

// RequestedOperations names those of the requests that are in hand.
func (inc *Incident) RequestedOperations() []string {
	var operations []string
	for _, pr := range inc.Problems {
		if pr.Request != nil {
			operations = append(operations, pr.Request.Operation)
		}
	}
	return operations
}

// hearRequests gives each new request to a problem.
func (p *pass) hearRequests() {
	for _, request := range p.Requests {
		key := "request/" + request.ID
		if p.told(key) || p.jobFor(&request) != nil {
			continue
		}
		if p.inc.HasOpenRequest() {
			p.note(Entry{Key: key, Kind: EntryWithdrawn, Text: fmt.Sprintf(
				"@%s asked for %s, which is dropped: another request for this node is still open.", request.By.Name, request.Operation)})
			continue
		}
		pr := p.problemFor(&request)
		request.SetAside, pr.Veto = pr.Veto, nil
		pr.Request, pr.Requester, pr.State = &request, request.By, Held
		p.note(Entry{Key: key, Kind: EntryProgress, Text: fmt.Sprintf("@%s asked for %s on %s.", request.By.Name, request.Operation, p.Node.Name)})
		if pr.Ask != nil && pr.Ask.Outcome == approvals.Expired {
			pr.Ask = nil
		}
	}
}

// jobFor finds the request's job even if the state file is too old to know of it.
func (p *pass) jobFor(request *Request) *v1beta1.NodeJob {
	if i := slices.IndexFunc(p.Jobs, func(job v1beta1.NodeJob) bool { return job.Spec.RequestID == request.ID }); i >= 0 {
		return &p.Jobs[i]
	}
	return nil
}

// problemFor prefers the fault whose ladder has the operation.
func (p *pass) problemFor(request *Request) *Problem {
	showing := slices.DeleteFunc(slices.Clone(p.Faults), func(f policy.Fault) bool { return p.fault(f.Key) == nil })
	if len(showing) > 0 {
		i := slices.IndexFunc(showing, func(f policy.Fault) bool { return rungOf(&f, request.Operation) != nil })
		pr := p.problem(showing[max(i, 0)].Key)
		if pr.State == Watching {
			p.announce(pr)
			pr = p.problem(showing[max(i, 0)].Key)
		}
		return pr
	}
	title, summary := request.Operation+", on request", fmt.Sprintf("@%s asked for %s. The node shows no fault.", request.By.Name, request.Operation)
	if parked := p.problem(policy.KeyRequested); parked != nil {
		parked.Title, parked.Summary = title, summary
		return parked
	}
	p.inc.Problems = slices.DeleteFunc(p.inc.Problems, func(old Problem) bool { return old.Key == policy.KeyRequested })
	return p.addProblem(Problem{Key: policy.KeyRequested, FirstSeen: p.now, Title: title, Summary: summary})
}

func rungOf(f *policy.Fault, operation string) *policy.Step {
	if i := slices.IndexFunc(f.Ladder, func(s policy.Step) bool { return s.Name == operation }); i >= 0 {
		return &f.Ladder[i]
	}
	return nil
}

// requestedStep needs the approvals that its risk calls for, or more if the rule of any of the node's
// faults says so. Asking for another disruptive operation is no way round a rule that wants two people.
func (p *pass) requestedStep(pr *Problem, f *policy.Fault) (policy.Step, *policy.Wait) {
	asked, known := p.Requested[pr.Request.Operation]
	if !known {
		return policy.Step{}, &policy.Wait{Reason: "no-operation", Text: "The operation " + pr.Request.Operation + " is no longer there."}
	}
	step := asked.Ladder[0]
	if rung := rungOf(f, step.Name); rung != nil {
		step.Steps = rung.Steps
	}
	for _, fault := range p.Faults {
		for _, rung := range fault.Ladder {
			if fault.Rule != "" && (rung.Name == step.Name || rung.Disruptive() && step.Disruptive()) {
				step.Approvals = max(step.Approvals, rung.Approvals)
			}
		}
	}
	if !canCure(step.Name) {
		return step, nil
	}
	if wait := p.rebootOnce(step); wait != nil {
		return step, wait
	}
	return step, p.Limits.Attempts(p.attempts(pr.Key))
}

// followRequest ends a request whose job has ended, or that has waited too long to be what the person meant.
func (p *pass) followRequest(pr *Problem) {
	request := pr.Request
	if request == nil {
		return
	}
	switch run := p.run(request.Job); {
	case run != nil && run.Phase.Finished():
		if !p.outlivesItsJob(pr, run) {
			p.closeRequest(pr, run.Message)
		}
	case run != nil, p.inc.Intent != nil:
	case p.jobFor(request) != nil:
		p.closeRequest(pr, cmp.Or(p.jobFor(request).Status.Message, request.Operation+" was not run."))
	case pr.Veto != nil:
		p.closeRequest(pr, request.Operation+" was not run.")
	case pr.Ask == nil && pr.Wait.Reason != ReasonProtected && p.now.Sub(request.At) >= p.Timing.AskTimeout:
		p.dropRequest(pr, "It could not start within "+Span(p.Timing.AskTimeout)+". "+pr.Wait.Text)
	case pr.Key != policy.KeyRequested && p.fault(pr.Key) == nil:
		p.dropRequest(pr, "The fault has cleared.")
	}
}

// outlivesItsJob keeps the problem of a request open while the node is parked, or sick after a job that may have made it so.
func (p *pass) outlivesItsJob(pr *Problem, run *Run) bool {
	parked := slices.ContainsFunc(p.spell(pr.Key), func(r *Run) bool { return !r.Shield && p.job(r.Job) != nil && policy.Parks(p.job(r.Job)) })
	switch {
	case pr.Key != policy.KeyRequested:
		return false
	case parked && pr.Veto == nil && p.now.Before(run.FinishedAt.Add(p.Protection.MaxWait)):
		p.halt(pr, Held, policy.Wait{Reason: ReasonParked, Until: run.FinishedAt.Add(p.Protection.MaxWait), Text: "The node stays cordoned, unless someone uncordons it."})
	case len(p.Faults) > 0 && (run.Phase == v1beta1.PhaseFailed || run.isUnsettled()):
		p.giveUp(pr, policy.Wait{Reason: "request-failed", Text: run.Message})
	default:
		return false
	}
	return true
}

// isSpent reports whether the problem's request has had its job.
func (p *pass) isSpent(pr *Problem) bool {
	run := p.run(pr.Request.Job)
	return run != nil && run.Phase.Finished()
}

func (p *pass) dropRequest(pr *Problem, why string) {
	text := fmt.Sprintf("The request for %s is dropped. %s", pr.Request.Operation, why)
	if pr.Key != policy.KeyRequested {
		p.note(Entry{Key: "dropped/" + pr.Request.ID, Kind: EntryWithdrawn, Text: text})
	}
	p.closeRequest(pr, text)
}

func (p *pass) closeRequest(pr *Problem, text string) {
	if pr.Veto == nil {
		pr.Veto = pr.Request.SetAside
	}
	pr.Request, pr.Requester = nil, approvals.Person{}
	if pr.Key == policy.KeyRequested {
		p.end(pr, Done, text)
	}
}
