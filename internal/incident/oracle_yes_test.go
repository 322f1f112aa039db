package incident_test

import (
	"slices"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/incident"
)

// shownAsk is an ask as its approvers saw it, and the clicks on it that the bot took.
type shownAsk struct {
	id, incident, problem, operation string
	instance, requester              string
	boots                            int
	steps                            []v1beta1.Step
	hazards                          []string
	at                               time.Time
	aboutDrain, spent, expired       bool
	clicks                           []click
}

type click struct {
	user   string
	choice approvals.Choice
	at     time.Time
	term   int
}

func (m *machine) shown(id string) *shownAsk {
	if i := slices.IndexFunc(m.asks, func(a *shownAsk) bool { return a.id == id }); i >= 0 {
		return m.asks[i]
	}
	return &shownAsk{}
}

func (f *fleet) noteAsk(m *machine, pr *incident.Problem, before *incident.Incident) {
	if ask := m.shown(pr.Ask.ID); ask.id != "" {
		ask.expired = ask.expired || pr.Wait.Reason == "ask-expired"
		return
	}
	ask := &shownAsk{
		id: pr.Ask.ID, incident: m.inc.ID, problem: pr.Key, operation: pr.Next.Operation, steps: pr.Next.Steps,
		instance: m.instance, boots: m.boots, at: f.now, aboutDrain: pr.Ask.Drain != nil,
	}
	if pr.Next.Cost != nil {
		ask.hazards = slices.Concat(pr.Next.Cost.Grave, m.protected)
	}
	for _, old := range before.Problems {
		if old.Key != pr.Key || old.Ask == nil {
			continue
		}
		for _, c := range m.shown(old.Ask.ID).clicks {
			if c.choice == approvals.Renew {
				ask.requester = c.user
			}
		}
	}
	m.asks = append(m.asks, ask)
}

func (f *fleet) isAmong(user string, approvers []string) bool {
	who := f.people[user]
	listed := slices.Contains(approvers, user) || len(who.Groups) > 0 && slices.Contains(approvers, "SONCALL")
	// A no from someone who is listed by id is taken even if Slack cannot say who they are.
	return listed && (f.slackDown || !who.Bot && !who.Outsider && !who.Deactivated)
}

func (f *fleet) mayApprove(user, problem string) bool {
	if own := f.setup.rules[problem].approvers; own != nil {
		return f.isAmong(user, own)
	}
	return f.isAmong(user, installApprovers)
}

// yesesNeeded is promise 1 as the rule's owner reads it. It fails the test if no rule has the operation.
func (f *fleet) yesesNeeded(job *v1beta1.NodeJob) int {
	if isShield(job) {
		return 0
	}
	for _, healer := range f.setup.rules[job.Spec.Problem].ladder {
		switch {
		case job.Spec.Operation == "force-reboot" && healer.NodeOperation == "reboot":
			return max(int(healer.Approvers), 1)
		case healer.NodeOperation != job.Spec.Operation:
		case healer.Approval == v1beta1.ApprovalNone || job.Spec.Risk == v1beta1.RiskLow:
			return 0
		default:
			return max(int(healer.Approvers), 1)
		}
	}
	f.t.Fatalf("%s runs %s, which its rule does not have", job.Name, job.Spec.Operation)
	return 0
}

// spendYeses finds the ask on which those people agreed to just this, and uses it up.
func (f *fleet) spendYeses(m *machine, job *v1beta1.NodeJob, by []v1beta1.Approver, needs int, aboutDrain bool) {
	f.require(len(by) >= needs, "%s has %d approvals and needs %d", job.Name, len(by), needs)
	if len(by) == 0 {
		return
	}
	var ask *shownAsk
	for _, a := range m.asks {
		if a.problem == job.Spec.Problem {
			ask = a
		}
	}
	f.require(ask != nil && !ask.spent && !ask.expired && ask.aboutDrain == aboutDrain, "%s has no open ask: %+v", job.Name, ask)
	f.require(ask.incident == job.Spec.Incident && ask.boots == m.boots && ask.instance == m.instance, "%s is for another machine than %+v", job.Name, ask)
	f.require(ask.operation == job.Spec.Operation && (aboutDrain || slices.Equal(ask.steps, job.Spec.Steps)), "%s is another plan than %+v", job.Name, ask)
	if job.Spec.Risk != v1beta1.RiskLow {
		f.require(!m.costUnreadable, "%s spends a yes although its cost cannot be read", job.Name)
		for _, hazard := range slices.Concat(m.grave, m.protected) {
			f.require(slices.Contains(ask.hazards, hazard), "%s hits %s, which nobody was shown", job.Name, hazard)
		}
	}
	for i, who := range by {
		f.require(!slices.ContainsFunc(by[:i], func(other v1beta1.Approver) bool { return other.ID == who.ID }), "%s counts twice", who.ID)
		f.require(!f.slackDown && f.mayApprove(who.ID, job.Spec.Problem), "%s may not approve %s, or that cannot be checked", who.ID, job.Name)
		f.require(!f.setup.barRequester || who.ID != ask.requester, "%s asked for %s, and approved it", who.ID, job.Name)
		f.require(slices.ContainsFunc(ask.clicks, func(c click) bool { return c.user == who.ID && f.isGoodNow(ask, c) }), "%s has given no yes that is good now: %+v", who.ID, ask)
	}
	if ask.spent = true; len(by) > 1 {
		f.reached["two-yeses"]++
	}
}

func (f *fleet) isGoodNow(ask *shownAsk, c click) bool {
	expires, opens := ask.at.Add(timing.AskTimeout), ask.at.Truncate(time.Hour).Add(time.Hour)
	switch {
	case c.term != f.term || !c.at.Before(expires):
		return false
	case c.choice == approvals.ApproveLater && !f.now.Before(opens) && f.now.Before(opens.Add(windowLength)):
		f.reached["window-yes"]++
		return true
	}
	return c.choice == approvals.Approve && f.now.Before(expires)
}

func (f *fleet) checkWaiver(m *machine, job *v1beta1.NodeJob) {
	f.reached["waived"]++
	f.checkStep(m, job)
	f.spendYeses(m, job, job.Status.Drain.WaivedBy, max(f.yesesNeeded(job), 1), true)
}

// checkStillApproved holds until the repair is sent: a yes that has been withdrawn with its author's authority is none.
func (f *fleet) checkStillApproved(job *v1beta1.NodeJob) {
	standing := slices.DeleteFunc(slices.Clone(job.Spec.ApprovedBy), func(who v1beta1.Approver) bool { return !f.mayApprove(who.ID, job.Spec.Problem) })
	needs := max(f.yesesNeeded(job), min(len(job.Spec.ApprovedBy), 1))
	f.require(f.slackDown || len(standing) >= needs, "%s goes on with %d of %d approvals", job.Name, len(standing), needs)
}
