package incident_test

import (
	"slices"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/incident"
)

// move is something that happens to the fleet, or to one of its machines.
type move struct {
	name string
	do   func(*fleet, *machine)
}

// everyday moves carry repairs forward.
var everyday = []move{
	{"fault", func(f *fleet, _ *machine) {
		m := oneOf(f, f.nodes...)
		m.faults[oneOf(f, faultKeys[0], faultKeys[0], faultKeys[0], faultKeys[1], silent)] = true
		f.report(m)
	}},
	{"click", (*fleet).clickAsk},
	{"the same click by two people", func(f *fleet, m *machine) {
		choice := f.anyChoice()
		for _, ask := range m.openAsks() {
			f.answer(m, ask, choice, "UBOB")
			f.answer(m, ask, choice, f.anyone())
		}
	}},
	{"the node's timer", func(f *fleet, m *machine) {
		if m.wake.After(f.now) && m.wake.Sub(f.now) < time.Hour && (m.inc.State() != incident.AwaitingApproval || f.oneIn(4)) {
			f.now = m.wake
		}
	}},
	{"result", func(f *fleet, m *machine) {
		f.finishSent(m, oneOf(f, v1beta1.PhaseSucceeded, v1beta1.PhaseSucceeded, v1beta1.PhaseSucceeded, v1beta1.PhaseFailed, v1beta1.PhaseFailed, v1beta1.PhaseUnknown), f.oneIn(2))
	}},
	{"time", func(f *fleet, _ *machine) {
		f.now = f.now.Add(oneOf(f, 20*time.Second, 20*time.Second, time.Minute, time.Minute, 2*time.Minute, 3*time.Minute, 6*time.Minute, 12*time.Minute))
	}},
}

// upsets get in their way. Most are undone by the next of their kind.
var upsets = []move{
	{"recovery", func(_ *fleet, m *machine) { clear(m.faults) }},
	{"a day passes", func(f *fleet, _ *machine) { f.now = f.now.Add(25 * time.Hour) }},
	{"stop or ask now", (*fleet).clickOther},
	{"replayed click", func(f *fleet, m *machine) {
		if len(m.asks) > 0 {
			f.answer(m, oneOf(f, m.asks...), f.anyChoice(), f.anyone())
		}
	}},
	{"rule edit", func(f *fleet, _ *machine) { f.setup.rules[oneOf(f, faultKeys...)] = f.drawRule(); f.recompile() }},
	{"script edit", func(f *fleet, _ *machine) { f.setup.script += "+"; f.recompile() }},
	{"limits", func(f *fleet, _ *machine) { f.drawLimits(); f.recompile() }},
	{"switch", func(f *fleet, _ *machine) {
		s, r := &f.setup, f.setup.rules[faultKeys[0]]
		if s.observe || s.badSelector || r.paused || r.observe {
			s.observe, s.badSelector, r.paused, r.observe = false, false, false, false
		} else {
			*oneOf(f, &s.observe, &s.badSelector, &r.paused, &r.observe) = true
		}
		f.recompile()
	}},
	{"membership", func(f *fleet, _ *machine) {
		f.people[oneOf(f, "UANN", "UBOB", "UCAT")] = oneOf(f, approvals.Standing{}, approvals.Standing{Deactivated: true}, approvals.Standing{Groups: []string{"SONCALL"}})
	}},
	{"protected pod", func(f *fleet, m *machine) { m.protected = oneOf(f, []string{"ml/a"}, []string{"ml/a", "ml/b"}, nil) }},
	{"only replica", func(f *fleet, m *machine) { m.grave = oneOf(f, []string{"db"}, []string{"db", "queue"}, nil) }},
	{"budget", func(_ *fleet, m *machine) { m.drainBlocks = !m.drainBlocks }},
	{"cordon or uncordon", (*fleet).toggleCordon},
	{"autoscaler", func(_ *fleet, m *machine) {
		if m.annotations[v1beta1.AnnotationScaleDownDisabled] == "" {
			m.annotations[v1beta1.AnnotationScaleDownDisabled], m.theirPin = "true", true
		}
	}},
	{"take", func(_ *fleet, m *machine) { m.toggle(v1beta1.AnnotationTakenBy, "ann (UANN)") }},
	{"snooze", func(f *fleet, m *machine) {
		m.annotations[v1beta1.AnnotationSnoozedBy] = "ann (UANN)"
		m.toggle(v1beta1.AnnotationSnoozedUntil, f.now.Add(20*time.Minute).Format(time.RFC3339))
	}},
	{"opt-out", func(_ *fleet, m *machine) { m.toggle(v1beta1.LabelExclude, "true") }},
	{"taint", func(f *fleet, m *machine) { m.taint = oneOf(f, "ToBeDeletedByClusterAutoscaler", "") }},
	{"instance", func(f *fleet, m *machine) { m.instance = oneOf(f, "i-node-1", "i-"+m.name, "i-another") }},
	{"reboot", func(_ *fleet, m *machine) { m.boots++ }},
	{"replacement", func(f *fleet, m *machine) {
		f.finishSent(m, v1beta1.PhaseUnknown, false)
		m.join(f.now)
	}},
	{"watch", func(f *fleet, _ *machine) {
		if f.blind = !f.blind; !f.blind {
			f.watchedSince = f.now
		}
	}},
	{"pods unreadable", func(_ *fleet, m *machine) { m.podsUnreadable = !m.podsUnreadable }},
	{"cost unreadable", func(_ *fleet, m *machine) { m.costUnreadable = !m.costUnreadable }},
	{"Slack", func(f *fleet, _ *machine) { f.slackDown = !f.slackDown }},
	{"OOS", func(f *fleet, _ *machine) { f.oosDown = !f.oosDown }},
	{"crash", func(f *fleet, m *machine) { f.pass(m, true) }},
	{"leader", func(f *fleet, _ *machine) { f.term, f.watchedSince = f.term+1, f.now }},
	{"lost state", func(f *fleet, _ *machine) {
		f.term, f.watchedSince = f.term+1, f.now
		for _, m := range f.nodes {
			m.inc, m.blips, m.asks = incident.Incident{}, nil, nil
			clear(m.votes)
			clear(m.refused)
		}
	}},
}

// mix gives each run a few upsets of its own. With all of them at once, few repairs would get far.
func (f *fleet) mix() []move {
	mix := slices.Clone(upsets[:1])
	for range 4 {
		mix = append(mix, oneOf(f, upsets...))
	}
	return mix
}

// play makes an everyday move, and at times an upset before the bot has caught up with it:
// between a click and its pass, or between two steps of a job.
func (f *fleet) play(mix []move) {
	m := f.busyMachine()
	f.apply(oneOf(f, everyday...), m)
	if f.oneIn(3) {
		for range oneOf(f, 0, 0, 1, 1, 2, 4) {
			f.pass(m, false)
		}
		upset := oneOf(f, mix...)
		f.apply(upset, m)
		if f.catchUp(); f.oneIn(2) {
			f.apply(upset, m)
		}
	}
	f.catchUp()
}

// busyMachine prefers those with an ask or a job.
func (f *fleet) busyMachine() *machine {
	weighted := slices.Clone(f.nodes)
	for _, m := range f.nodes {
		if m.inc.Active() {
			weighted = append(weighted, m, m)
		}
		if len(m.openAsks()) > 0 || m.inc.State() == incident.Repairing {
			weighted = append(weighted, slices.Repeat([]*machine{m}, 12)...)
		}
	}
	return oneOf(f, weighted...)
}

func (f *fleet) apply(next move, m *machine) {
	f.now = f.now.Add(time.Second)
	f.t.Logf("%s %s: %s", f.now.Format(time.Stamp), m.name, next.name)
	next.do(f, m)
	f.report(m)
}

func (m *machine) toggle(key, value string) {
	if m.annotations[key] == "" {
		m.annotations[key] = value
	} else {
		delete(m.annotations, key)
	}
}

func (f *fleet) toggleCordon(m *machine) {
	switch {
	case m.cordoned:
		m.cordoned, m.theirCordon = false, false
		for _, job := range f.jobsOf(m) {
			if job.Name == m.mark && parked(job) && job.Status.Phase.Finished() && m.faults[job.Spec.Problem] {
				m.refused[job.Spec.Problem] = true
			}
		}
	case m.mark == "": // under the bot's mark, nobody could tell whose cordon it is
		m.cordoned, m.theirCordon = true, true
	}
}

func (f *fleet) anyone() string {
	return oneOf(f, "UANN", "UANN", "UBOB", "UBOB", "UBOB", "UCAT", "UCAT", "UVIEWER", "UBOT", "UGUEST")
}

func (f *fleet) clickAsk(m *machine) {
	for _, ask := range m.openAsks() {
		choice := f.anyChoice()
		switch {
		case ask.expired && !f.oneIn(4):
			choice = approvals.Renew
		case ask.aboutDrain && f.oneIn(3):
			choice = approvals.Postpone
		case f.oneIn(8):
			choice = approvals.Deny
		}
		f.answer(m, ask, choice, f.anyone())
	}
}

func (m *machine) openAsks() []*shownAsk {
	var asks []*shownAsk
	for _, pr := range m.inc.Problems {
		if pr.Ask != nil {
			asks = append(asks, m.shown(pr.Ask.ID))
		}
	}
	return asks
}

func (f *fleet) anyChoice() approvals.Choice {
	const yes = approvals.Approve
	return oneOf(f, yes, yes, yes, yes, yes, approvals.ApproveLater, approvals.ApproveLater, approvals.Renew)
}

func (f *fleet) answer(m *machine, ask *shownAsk, choice approvals.Choice, user string) {
	if ask.incident == m.inc.ID && f.click(m, ask.id, choice, user) {
		ask.clicks = append(ask.clicks, click{user, choice, f.now, f.term})
		m.refused[ask.problem] = m.refused[ask.problem] || choice == approvals.Deny
	}
}

func (f *fleet) clickOther(m *machine) {
	for _, pr := range m.inc.Problems {
		f.click(m, pr.ProtectionID(), incident.AskNow, f.anyone())
	}
	for _, run := range m.inc.Runs {
		if f.click(m, run.Job, incident.Stop, f.anyone()) && m.inc.Node.UID == m.uid {
			m.refused[run.Problem] = true
		}
	}
}

func (f *fleet) click(m *machine, about string, choice approvals.Choice, user string) bool {
	vote, err := m.inc.Admit(f.approvals(), m.votes[m.inc.ID], approvals.Vote{Request: about, By: approvals.Person{ID: user, Name: user}, Choice: choice, At: f.now})
	f.t.Logf("  %s %s %s: %v", user, choice, about, err)
	if err != nil {
		f.reached["refused-click"]++
		return false
	}
	f.require(f.isAmong(user, installApprovers), "%s has no say, and was heard", user)
	m.votes[m.inc.ID] = append(m.votes[m.inc.ID], vote)
	return true
}

// mendEverything cures every fault and lets time pass. It leaves the guards as they are, since none may stop the cleaning up.
func (f *fleet) mendEverything() {
	f.blind, f.watchedSince = false, f.now
	for range 4 {
		for _, m := range f.nodes {
			clear(m.faults)
			f.finishSent(m, v1beta1.PhaseSucceeded, true)
			f.report(m)
		}
		f.catchUp()
		f.now = f.now.Add(2 * time.Hour)
	}
}
