package incident

import (
	"errors"
	"slices"

	"github.com/noderepair/noderepair/approvals"
)

// What a person can say besides answering an ask. A vote's Request names what it is about.
const (
	// Stop is about a job.
	Stop approvals.Choice = "stop"
	// AskNow is about a ProtectionID.
	AskNow approvals.Choice = "ask-now"
	// Explain is about an ask that the same person has denied.
	Explain approvals.Choice = "explain"
	// Ran and NotRun are about a job of unknown result.
	Ran    approvals.Choice = "ran"
	NotRun approvals.Choice = "not-run"
)

// The reasons for which those are refused.
var (
	ErrNotRunning = errors.New("that repair is no longer running")
	ErrStopped    = errors.New("that repair has already been stopped")
	ErrNotWaiting = errors.New("the bot is no longer waiting for protected pods")
	ErrSettled    = errors.New("that job has already been settled, or its fault is over")
	ErrNoDenial   = errors.New("only whoever denied a repair can give a reason, and only once")
)

// Admit returns the vote as it is to be stored beside the earlier ones, or why it is refused.
func (inc *Incident) Admit(policy approvals.Policy, earlier []approvals.Vote, vote approvals.Vote) (approvals.Vote, error) {
	vote.Term = policy.Term
	if ask := inc.OpenAsk(vote.Request); ask != nil && ask.offers(vote.Choice) {
		vote.Digest = ask.Digest
		return vote, policy.Admit(ask.Request, earlier, vote)
	}
	may := policy.MayRestrain
	if vote.Choice == AskNow || vote.Choice == Ran || vote.Choice == NotRun {
		may = policy.MayDirect
	}
	if err := may(inc.Approvers(), vote.By); err != nil {
		return vote, err
	}
	return vote, inc.allows(earlier, vote)
}

func (inc *Incident) allows(earlier []approvals.Vote, vote approvals.Vote) error {
	repeated := findVote(earlier, vote.Request, vote.Choice) != nil
	switch vote.Choice {
	case Stop:
		if repeated {
			return ErrStopped
		}
		return unless(ErrNotRunning, slices.ContainsFunc(inc.Problems, func(pr Problem) bool { return vote.Request != "" && inc.Stoppable(&pr) == vote.Request }))
	case AskNow:
		return unless(ErrNotWaiting, !repeated && slices.ContainsFunc(inc.Problems, func(pr Problem) bool {
			return pr.Wait.Reason == ReasonProtected && pr.ProtectionID() == vote.Request
		}))
	case Ran, NotRun:
		return unless(ErrSettled, settlingVote(earlier, vote.Request) == nil && slices.ContainsFunc(inc.Problems, func(pr Problem) bool {
			return vote.Request != "" && inc.Unsettled(&pr) == vote.Request
		}))
	case Explain:
		denial := findVote(earlier, vote.Request, approvals.Deny)
		return unless(ErrNoDenial, !repeated && denial != nil && denial.By.ID == vote.By.ID)
	}
	return approvals.ErrClosed
}

// Stoppable names the job that a Stop for the problem would be about, if there is one.
func (inc *Incident) Stoppable(pr *Problem) string {
	if pr.State.Ended() {
		return ""
	}
	if pr.Wait.Reason == ReasonParked && pr.Request != nil {
		return pr.Request.Job
	}
	if i := slices.IndexFunc(inc.Runs, func(r Run) bool { return r.Problem == pr.Key && !r.Probe && !r.Phase.Finished() }); i >= 0 {
		return inc.Runs[i].Job
	}
	return ""
}

func unless(err error, allowed bool) error {
	if allowed {
		return nil
	}
	return err
}

// OpenAsk returns the ask with that id, if it can still be answered.
func (inc *Incident) OpenAsk(id string) *Ask {
	for _, p := range inc.Problems {
		dispatched := inc.Intent != nil && inc.Intent.Spec.Problem == p.Key && inc.Intent.Spec.RequestedBy != probeRequester
		if p.Ask != nil && p.Ask.ID == id && !dispatched && !p.Ask.Answered {
			return p.Ask
		}
	}
	return nil
}

// Approvers returns those whom the rules of the incident's problems name.
func (inc *Incident) Approvers() []string {
	var ids []string
	for _, p := range inc.Problems {
		ids = append(ids, p.Approvers...)
	}
	return ids
}
