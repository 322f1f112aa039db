package incident

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
)

// isUnsettled reports whether nobody knows if the job ran, and that still matters.
func (r *Run) isUnsettled() bool {
	return r.Phase == v1beta1.PhaseUnknown && r.Outcome == "" && r.Settlement == nil
}

func neverRan(s *v1beta1.Settlement) bool { return s != nil && !s.Ran }

// Unsettled names the job that a Ran or NotRun for the problem would be about, if there is one.
func (inc *Incident) Unsettled(pr *Problem) string {
	i := slices.IndexFunc(inc.Runs, func(r Run) bool { return r.Problem == pr.Key && r.isUnsettled() })
	if i < 0 || pr.State.Ended() {
		return ""
	}
	return inc.Runs[i].Job
}

func settlingVote(votes []approvals.Vote, job string) *approvals.Vote {
	return cmp.Or(findVote(votes, job, Ran), findVote(votes, job, NotRun))
}

// hearSettlement takes a person's word on a job of unknown result. Whatever follows still needs a click: see inDoubt.
func (p *pass) hearSettlement(pr *Problem) {
	run := p.run(p.inc.Unsettled(pr))
	if run == nil {
		return
	}
	vote := settlingVote(p.Votes, run.Job)
	if vote == nil {
		return
	}
	run.Settlement = &v1beta1.Settlement{Ran: vote.Choice == Ran, By: approverOf(*vote)}
	text := fmt.Sprintf("@%s says that %s ran, so it is not sent again.", vote.By.Name, run.Operation)
	if !run.Settlement.Ran {
		text = fmt.Sprintf("@%s says that %s did not run, so it can be approved again.", vote.By.Name, run.Operation)
	}
	run.Message = text
	p.note(Entry{Key: "settled/" + run.Job, Kind: EntryWithdrawn, Text: text})
}
