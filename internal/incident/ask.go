package incident

import (
	"fmt"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/policy"
)

// approved keeps an ask open for exactly this intent, and reports whether it
// has its yeses. If it has, they are written into the intent.
func (p *pass) approved(pr *Problem, step policy.Step, intent *Intent) bool {
	if have := len(p.Approvals.Approvers); have < step.Approvals {
		p.giveUp(pr, policy.Wait{Reason: "no-approvers", Text: fmt.Sprintf(
			"%s needs %s, and the bot has %s. Add Slack user ids to --approvers.",
			step.Name, count(step.Approvals, "approval"), count(have, "approver"))})
		return false
	}
	digest := intent.digest()
	if pr.Ask != nil && (pr.Ask.Digest != digest || pr.Ask.Needs != step.Approvals) {
		p.withdraw(pr, "The node or the plan has changed.")
	}
	if pr.Ask == nil {
		p.ask(pr, step, digest)
	}

	verdict := p.Approvals.Tally(pr.Ask.Request, p.Votes, p.now)
	if verdict.Outcome == approvals.Void {
		p.askAgain(pr, step, verdict)
		verdict = approvals.Verdict{Outcome: approvals.Pending}
	}
	p.record(pr, step, verdict)
	if verdict.Outcome != approvals.Approved {
		return false
	}
	for _, v := range verdict.Votes {
		// The API keeps whole seconds, and the created job must equal the intent.
		at := metav1.NewTime(v.At.Truncate(time.Second))
		intent.Spec.ApprovedBy = append(intent.Spec.ApprovedBy, v1beta1.Approver{ID: v.By.ID, Name: v.By.Name, At: at})
	}
	return true
}

func (p *pass) ask(pr *Problem, step policy.Step, digest string) {
	// The time keeps ids apart across a lost state file, and the position within one moment.
	id := fmt.Sprintf("%s-%d", strconv.FormatInt(p.now.UnixMilli(), 36), len(p.inc.Timeline))
	pr.Ask = &Ask{Operation: step.Name, Request: approvals.Request{
		ID: id, Digest: digest, Needs: step.Approvals, Expires: p.now.Add(p.Timing.AskTimeout),
	}}
	p.note(Entry{Key: "ask/" + id, Kind: EntryAsk, Ask: id, Text: fmt.Sprintf(
		"Run %s on %s? Cause: %s. Approve or deny on the card.", step.Name, p.inc.Node.Name, pr.Title)})
}

func (p *pass) askAgain(pr *Problem, step policy.Step, void approvals.Verdict) {
	digest := pr.Ask.Digest
	if void.Votes[0].Choice == approvals.Approve {
		p.withdraw(pr, "The bot's leader changed before the approval was used.")
	}
	p.ask(pr, step, digest)
}

// record shows the verdict in the problem's state.
func (p *pass) record(pr *Problem, step policy.Step, verdict approvals.Verdict) {
	ask := Ask{Request: pr.Ask.Request, Operation: step.Name}
	pr.Ask = &ask
	if verdict.Outcome == approvals.Expired {
		ask.Expired = true
		pr.State, pr.Wait = NeedsHuman, policy.Wait{Reason: "ask-expired", Text: fmt.Sprintf("The ask for %s expired, and nothing was run.", step.Name)}
		p.note(Entry{Key: "expired/" + ask.ID, Kind: EntryWithdrawn, Text: pr.Wait.Text})
		return
	}
	for _, v := range verdict.Votes {
		ask.ApprovedBy = append(ask.ApprovedBy, v.By)
	}
	pr.State, pr.Wait = AwaitingApproval, policy.Wait{Reason: "approval", Text: "Needs " + count(ask.Needs, "approval") + ".", Until: ask.Expires}
}

// hearDenial comes before all else, so that a no sticks even if its ask was about to be withdrawn.
func (p *pass) hearDenial(pr *Problem) {
	if pr.Ask == nil {
		return
	}
	verdict := p.Approvals.Tally(pr.Ask.Request, p.Votes, p.now)
	if verdict.Outcome != approvals.Denied {
		return
	}
	by := verdict.Votes[0].By
	p.note(Entry{Key: "denied/" + pr.Ask.ID, Kind: EntryDenied, Text: fmt.Sprintf("@%s denied %s. It was not run.", by.Name, pr.Ask.Operation)})
	pr.Ask, pr.Next, pr.DeniedBy = nil, nil, &by
}

// withdraw ends the problem's ask, if it has one.
func (p *pass) withdraw(pr *Problem, why string) {
	if pr.Ask == nil {
		return
	}
	if !pr.Ask.Expired {
		p.note(Entry{Key: "withdrawn/" + pr.Ask.ID, Kind: EntryWithdrawn, Text: "The ask is withdrawn. " + why})
	}
	pr.Ask = nil
}

func (i *Intent) digest() string {
	plan := []string{i.Spec.Incident, i.Spec.Problem, i.Spec.Operation, string(i.Spec.Risk)}
	for _, s := range i.Spec.Steps {
		plan = append(plan, fmt.Sprintf("%+v", s))
	}
	return approvals.Subject{
		NodeUID: string(i.Spec.NodeUID), ProviderID: i.Spec.ProviderID, BootID: i.Spec.BootID, Job: i.Job, Plan: plan,
	}.Digest()
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
