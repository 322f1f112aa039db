package incident

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/noderepair/noderepair/internal/policy"
)

// treat decides what to do about a fault that shows.
func (p *pass) treat(pr *Problem, f *policy.Fault) {
	p.markOutlasted(pr)
	if p.hasJob(pr) || pr.Request == nil && (p.investigates(pr, f) || p.awaitsResult(pr, f)) || p.handsOff(pr) {
		return
	}
	step, ok := p.chooseStep(pr, f)
	if !ok || p.inheritsVeto(pr, step) {
		return
	}
	p.show(pr, f, step)
	if p.switchedOff(pr, f, step) || p.unable(pr, step) || p.sparesBot(pr, step) || p.gaveUpDraining(pr) {
		return
	}
	// Nobody is woken for a step that is held anyway. An ask that is already out stays.
	hold := cmp.Or(p.unreadable(step.Risk), p.Limits.Storm(p.Fleet), p.nodeIsBusy(), p.waitsAgain(pr, f))
	if hold != nil && pr.Ask == nil {
		pr.State, pr.Wait = Held, *hold
		return
	}
	if p.shields(pr, f, step, hold) {
		return
	}

	intent := p.intend(pr, step)
	if step.Approvals == 0 {
		p.withdraw(pr, "The step no longer needs an approval.")
	} else if !p.approved(pr, f, step, intent) {
		return
	}
	if wait := cmp.Or(hold, p.Limits.Room(p.Fleet, step.Operation), p.pace(pr)); wait != nil {
		pr.State, pr.Wait = Held, *wait
		return
	}
	if step.Approvals == 0 || p.costStands(pr, step.Operation) {
		p.start(pr, intent)
	}
}

func (p *pass) start(pr *Problem, intent *Intent) {
	p.inc.Intent, p.create = intent, true
	pr.State, pr.Wait = Repairing, starting(intent.Spec.Operation)
}

func starting(operation string) policy.Wait {
	return policy.Wait{Reason: "starting", Text: "Starting " + operation + "."}
}

// show puts the step on the card.
func (p *pass) show(pr *Problem, f *policy.Fault, step policy.Step) {
	pr.Next = &Plan{
		Operation: step.Name, Description: step.Description, Risk: step.Risk, Steps: step.Steps,
		Then: unaskedAfter(f.Ladder, step), Caution: p.Limits.Suspended(p.Fleet, step.Name),
	}
	if p.shown != nil && p.shown.Operation == step.Name && slices.Equal(p.shown.Steps, step.Steps) {
		pr.Next.Cost, pr.Next.Company = p.shown.Cost, p.shown.Company
	}
}

// switchedOff holds the step of a rule that is paused or only observes, and every step during the emergency pause.
func (p *pass) switchedOff(pr *Problem, f *policy.Fault, step policy.Step) bool {
	switch {
	case p.Pause.On && !f.Observe:
		p.halt(pr, Held, *p.Pause.Wait())
	case f.Paused:
		p.halt(pr, Held, policy.Wait{Reason: "paused", Text: fmt.Sprintf(
			"The rule for this fault is paused. Set its detector's paused to false to let %s run.", step.Name)})
	case f.Observe:
		pr.WouldRun = step.Name
		if pr.Next.Cost == nil {
			p.price(pr, step.Operation)
		}
		p.halt(pr, Held, policy.Wait{Reason: ReasonObserving, Text: p.whyObserving() + p.wouldDo(f, step)})
	}
	return p.Pause.On || f.Paused || f.Observe
}

// ReasonObserving is the reason of the wait of a step that would be taken, were the mode not observe.
const ReasonObserving = "observing"

func (p *pass) whyObserving() string {
	if p.Rival != "" {
		return p.Rival + " Otherwise"
	}
	return "The mode is observe, so nothing is touched. With mode: repair,"
}

func (p *pass) wouldDo(f *policy.Fault, step policy.Step) string {
	const would = " the bot would "
	switch wait := cmp.Or(p.unreadable(step.Risk), p.Limits.Storm(p.Fleet)); {
	case p.CannotRepair != "":
		return would + "be unable to run " + step.Name + ". " + p.CannotRepair
	case wait != nil:
		return would + "hold " + step.Name + ". " + wait.Text
	case step.Disruptive() && len(p.Protected) > 0 && !f.PodsCannotStop:
		return would + "cordon the node, and wait for its protected pods before " + step.Name + "."
	case step.Approvals > 0:
		return would + "ask for " + Count(step.Approvals, "approval") + " to run " + step.Name + "."
	}
	return would + "run " + step.Name + " without asking."
}

// unable gives up on a step that the set-up cannot carry out.
func (p *pass) unable(pr *Problem, step policy.Step) bool {
	switch {
	case p.CannotRepair != "":
		p.giveUp(pr, policy.Wait{Reason: "cannot-repair", Text: p.CannotRepair})
	case step.Disruptive() && p.Protection.Mistake != "":
		p.giveUp(pr, policy.Wait{Reason: "bad-protection", Text: "Which pods are protected is not known. " + p.Protection.Mistake})
	default:
		return false
	}
	return true
}

// halt puts a problem in a state in which no ask can stay open.
func (p *pass) halt(pr *Problem, state State, wait policy.Wait) {
	p.withdraw(pr, wait.Text)
	pr.State, pr.Wait = state, wait
}

// giveUp hands the problem to a person, and tells them once in each spell. In a
// storm it waits, so that they are not woken for every node.
func (p *pass) giveUp(pr *Problem, wait policy.Wait) {
	if with := p.withAPerson(pr); with != nil {
		p.halt(pr, Held, *with)
		return
	}
	p.halt(pr, NeedsHuman, wait)
	if p.wasRepaired(pr.Key) || p.Limits.Storm(p.Fleet) == nil {
		p.callForHelp(pr, entryKey("stuck/"+wait.Reason, pr.Key, pr.FirstSeen))
	}
}

func (p *pass) callForHelp(pr *Problem, key string) {
	p.note(Entry{Key: key, Kind: EntryStuck, Problem: pr.Key, Text: fmt.Sprintf("%s needs a person: %s. %s", p.inc.Node.Name, pr.Title, pr.Wait.Text)})
}
