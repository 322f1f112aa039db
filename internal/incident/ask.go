package incident

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/policy"
)

// Ask is a request for approval and where it stands.
type Ask struct {
	approvals.Request
	Operation string `json:"operation"`
	// Plan is the digest without the job's name, which a low-risk job on the same node can use up.
	Plan string `json:"plan"`
	// Epoch is that of Facts when the ask was made.
	Epoch string `json:"epoch,omitempty"`
	// Hazards are what the card showed to be at stake. One more voids a yes.
	Hazards []string `json:"hazards,omitempty"`
	// Drain is set for the question about a blocked drain.
	Drain *DrainQuestion `json:"drain,omitempty"`

	Outcome approvals.Outcome `json:"outcome"`
	Yeses   []approvals.Vote  `json:"yeses,omitempty"`
	// Answered is set once its answer is being carried out.
	Answered bool `json:"answered,omitempty"`
}

// GoodUntil is when the yeses that it has run out.
func (a *Ask) GoodUntil() time.Time {
	if len(a.Yeses) > 0 && a.Yeses[0].Choice == approvals.ApproveLater {
		return a.Window.End
	}
	return a.Expires
}

// Asking returns the keys of the problems that have an ask out.
func (inc *Incident) Asking() []string {
	var keys []string
	for _, pr := range inc.Problems {
		if pr.Ask != nil {
			keys = append(keys, pr.Key)
		}
	}
	return keys
}

func (a *Ask) offers(choice approvals.Choice) bool {
	switch choice {
	case approvals.Deny, approvals.Renew:
		return true
	case approvals.Approve, approvals.ApproveLater:
		return a.Drain == nil || a.Drain.CanWaive
	case approvals.Postpone:
		return a.Drain != nil
	}
	return false
}

// approved keeps an ask open for exactly this intent, and reports whether it
// has its yeses. If it has, they are written into the intent.
func (p *pass) approved(pr *Problem, f *policy.Fault, step policy.Step, intent *Intent) bool {
	if wait := p.tooFewApprovers(pr, f, step); wait != nil {
		p.giveUp(pr, *wait)
		return false
	}
	want := Ask{Operation: step.Name, Plan: digest("", &intent.Spec), Request: approvals.Request{
		Digest: digest(intent.Job, &intent.Spec), Needs: step.Approvals, Window: f.Windows.Next(p.now),
	}}
	p.dropOutdated(pr, f, &want)
	if pr.Ask == nil {
		if wait := p.Limits.Asks(p.Fleet, pr.Key); wait != nil && pr.Requester.ID == "" {
			pr.State, pr.Wait = Held, *wait
			return false
		}
		if !p.price(pr, step.Operation) {
			pr.State, pr.Wait = Held, *p.unpricedWait()
			return false
		}
		p.ask(pr, want, p.now.Add(p.Timing.AskTimeout), fmt.Sprintf("Run %s on %s? %s Approve or deny on the card.", step.Name, p.inc.Node.Name, stakes(pr)))
	}
	verdict := p.tally(pr, f, want.Digest)
	p.remind(pr, step.Operation)
	intent.Spec.ApprovedBy = approversOf(verdict.Votes)
	return verdict.Outcome == approvals.Approved
}

func (p *pass) tooFewApprovers(pr *Problem, f *policy.Fault, step policy.Step) *policy.Wait {
	have := p.Approvals.ApproversOf(approvals.Request{Approvers: f.Approvers})
	if len(have) >= step.Approvals || slices.ContainsFunc(have, approvals.IsGroup) {
		return nil
	}
	fix := "Add Slack user ids or user group ids to --approvers, and restart the bot."
	if len(f.Approvers) > 0 {
		fix = "Add Slack user ids or user group ids to allowedApprovers in rule " + pr.Rule + "."
	}
	return &policy.Wait{Reason: "no-approvers", Text: fmt.Sprintf(
		"%s needs %s, and the bot has %s. %s", step.Name, Count(step.Approvals, "approval"), Count(len(have), "approver"), fix)}
}

// dropOutdated withdraws an ask that no longer says what would happen, or that is to be made afresh.
func (p *pass) dropOutdated(pr *Problem, f *policy.Fault, want *Ask) {
	ask := pr.Ask
	if ask == nil {
		return
	}
	verdict := p.Approvals.Tally(ask.Request, p.Votes, p.now)
	staleYes := slices.ContainsFunc(p.Votes, func(v approvals.Vote) bool { return v.Request == ask.ID && v.Choice.IsYes() && v.Digest != want.Digest })
	switch {
	case verdict.Outcome == approvals.Void && verdict.Votes[0].Choice == approvals.Renew:
		pr.Requester, pr.Ask = verdict.Votes[0].By, nil
	case ask.Plan != want.Plan || ask.Needs != want.Needs:
		p.withdraw(pr, "The node or the plan has changed.")
	case verdict.Outcome == approvals.Expired:
	case ask.Epoch != p.Epoch:
		p.withdraw(pr, "The bot's state file or clock has changed, so an answer may have been lost.")
	case verdict.Outcome == approvals.Void:
		p.withdraw(pr, "The bot's leader changed before the approval was used.")
	case ask.Expires.Sub(p.now) > p.Timing.AskTimeout+clockSlack:
		p.withdraw(pr, "The clock has gone back, or --ask-timeout is shorter now.")
	case staleYes:
		p.withdraw(pr, "Another job has run on the node since the approval.")
	case !ask.Window.Start.IsZero() && !sameness.DeepEqual(f.Windows.Next(ask.Window.Start.Add(-time.Second)), ask.Window):
		p.withdraw(pr, "The maintenance windows have changed.")
	default:
		p.dropIfMoreAtStake(pr)
	}
}

func (p *pass) ask(pr *Problem, ask Ask, expires time.Time, text string) {
	// The time keeps ids apart across a lost state file, and the position within one moment.
	ask.ID = fmt.Sprintf("%s-%d", strconv.FormatInt(p.now.UnixMilli(), 36), len(p.inc.Timeline))
	ask.Expires, ask.Hazards, ask.Epoch = expires, p.hazards(pr), p.Epoch
	pr.Ask = &ask
	p.note(Entry{Key: "ask/" + ask.ID, Kind: EntryAsk, Ask: ask.ID, Text: text})
}

// withdraw ends the problem's ask, if it has one.
func (p *pass) withdraw(pr *Problem, why string) {
	if pr.Ask == nil {
		return
	}
	if pr.Ask.Outcome != approvals.Expired && !pr.Ask.Answered {
		p.note(Entry{Key: "withdrawn/" + pr.Ask.ID, Kind: EntryWithdrawn, Text: "The ask is withdrawn. " + why})
	}
	pr.Ask = nil
}

func approversOf(yeses []approvals.Vote) []v1beta1.Approver {
	var approvers []v1beta1.Approver
	for _, v := range yeses {
		approvers = append(approvers, approverOf(v))
	}
	return approvers
}

// approverOf keeps whole seconds as the API does, since the created job must equal the intent.
func approverOf(v approvals.Vote) v1beta1.Approver {
	return v1beta1.Approver{ID: v.By.ID, Name: v.By.Name, At: metav1.NewTime(v.At.Truncate(time.Second))}
}

// Count writes "1 pod" or "2 pods".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
