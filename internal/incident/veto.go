package incident

import (
	"fmt"
	"slices"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/policy"
)

// Veto is a person's no. It holds until the fault has ended.
type Veto struct {
	// Verb is one of the constants below.
	Verb string `json:"verb"`
	// By is empty for an uncordon, which does not say who did it.
	By approvals.Person `json:"by,omitzero"`
	// Operation is what was refused.
	Operation string `json:"operation,omitempty"`
	// Ask is the id of the request that was denied, and Reason what the person wrote about that.
	Ask    string `json:"ask,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// The ways of saying no.
const (
	Denied     = "denied"
	GivenUp    = "given up"
	Stopped    = "stopped"
	Uncordoned = "uncordoned"
)

// hearVeto comes before all else, so that a no sticks even if its ask was about to be withdrawn.
func (p *pass) hearVeto(pr *Problem) {
	if pr.Veto == nil {
		p.hearDenial(pr)
	}
	for i := range p.inc.Runs {
		// A job that was cancelled in the meantime has its outcome, and the no is still meant.
		run := &p.inc.Runs[i]
		setAside := pr.Request != nil && (p.told("stopped/"+run.Job) || p.told("uncordoned/"+run.Job))
		if pr.Veto == nil && run.Problem == pr.Key && !run.predates(pr) && !setAside {
			p.hearStop(pr, run)
		}
	}
	if pr.Veto == nil || pr.Veto.Reason != "" {
		return
	}
	if vote := p.vote(pr.Veto.Ask, Explain); vote != nil {
		veto := *pr.Veto
		veto.Reason, pr.Veto = vote.Note, &veto
		p.note(Entry{Key: "reason/" + veto.Ask, Kind: EntryDenied, Text: fmt.Sprintf("@%s gave a reason: %s", vote.By.Name, vote.Note)})
	}
}

// inheritsVeto keeps a no in force when the same signal is read as another cause. A denial does not extend to a low-risk step.
func (p *pass) inheritsVeto(pr *Problem, step policy.Step) bool {
	for _, other := range p.inc.Problems {
		if other.Veto != nil && pr.Request == nil && !other.State.Ended() && p.related(pr, other.Key) && (other.Veto.Verb != Denied || step.Disruptive()) {
			pr.Veto = other.Veto
			return p.handsOff(pr)
		}
	}
	return false
}

// predates reports whether the run belongs to an earlier spell of the problem.
func (r *Run) predates(pr *Problem) bool {
	return r.Outcome != "" && r.FinishedAt.Before(pr.FirstSeen)
}

func (p *pass) hearDenial(pr *Problem) {
	if pr.Ask == nil {
		return
	}
	verdict := p.Approvals.Tally(pr.Ask.Request, p.Votes, p.now)
	if verdict.Outcome != approvals.Denied {
		return
	}
	veto := Veto{Verb: Denied, By: verdict.Votes[0].By, Ask: pr.Ask.ID, Operation: pr.Ask.Operation}
	text := fmt.Sprintf("@%s denied %s. It was not run.", veto.By.Name, pr.Ask.Operation)
	if pr.Ask.Drain != nil {
		veto.Verb, text = GivenUp, fmt.Sprintf("@%s gave up on the drain, so %s is called off.", veto.By.Name, pr.Ask.Operation)
	}
	p.veto(pr, veto, "denied/"+veto.Ask, text)
}

func (p *pass) hearStop(pr *Problem, run *Run) {
	job := p.job(run.Job)
	vote := p.vote(run.Job, Stop)
	if job != nil && job.Status.StoppedBy != nil {
		vote = &approvals.Vote{By: approvals.Person{ID: job.Status.StoppedBy.ID, Name: job.Status.StoppedBy.Name}}
	}
	if vote != nil {
		text := fmt.Sprintf("@%s stopped %s. Nothing more will be sent to the node. What has been sent cannot be called back.", vote.By.Name, run.Operation)
		if pr.Wait.Reason == ReasonParked {
			text = fmt.Sprintf("@%s had the bot lift its cordon.", vote.By.Name)
		}
		p.veto(pr, Veto{Verb: Stopped, By: vote.By, Operation: run.Operation}, "stopped/"+run.Job, text)
	} else if run.Reason == v1beta1.ReasonUncordoned || job != nil && p.unparked(job) == v1beta1.ReasonUncordoned {
		p.veto(pr, Veto{Verb: Uncordoned}, "uncordoned/"+run.Job, "Somebody uncordoned the node, which cancels the repair. The bot will not cordon it again for this fault.")
	}
}

func (p *pass) veto(pr *Problem, veto Veto, key, text string) {
	p.note(Entry{Key: key, Kind: EntryDenied, Text: text})
	pr.Ask, pr.Veto = nil, &veto
}

func (p *pass) vote(request string, choice approvals.Choice) *approvals.Vote {
	return findVote(p.Votes, request, choice)
}

func findVote(votes []approvals.Vote, request string, choice approvals.Choice) *approvals.Vote {
	if i := slices.IndexFunc(votes, func(v approvals.Vote) bool { return v.Request == request && v.Choice == choice }); i >= 0 {
		return &votes[i]
	}
	return nil
}
