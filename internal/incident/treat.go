package incident

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/policy"
)

// treat decides what to do about a fault that shows.
func (p *pass) treat(pr *Problem, f *policy.Fault) {
	step, ok := p.chooseStep(pr, f)
	if !ok {
		return
	}
	pr.Next = &Plan{Operation: step.Name, Description: step.Description, Risk: step.Risk, Then: unaskedAfter(f.Ladder, step)}

	if wait := switchedOff(f, step.Name); wait != nil {
		p.halt(pr, Held, *wait)
		return
	}
	if p.CannotRepair != "" {
		p.giveUp(pr, policy.Wait{Reason: "cannot-repair", Text: p.CannotRepair})
		return
	}
	if wait := p.nodeIsBusy(); wait != nil {
		p.halt(pr, Held, *wait)
		return
	}
	// Nobody is woken for a step that a storm would hold anyway. An ask that is already out stays.
	storm := p.Limits.Storm(p.Fleet)
	if storm != nil && pr.Ask == nil {
		p.halt(pr, Held, *storm)
		return
	}

	intent := p.intend(pr, step)
	if step.Approvals == 0 {
		p.withdraw(pr, "The rule no longer needs an approval.")
	} else if !p.approved(pr, step, intent) {
		return
	}
	if wait := cmp.Or(storm, p.Limits.Slot(p.Fleet, step.Risk)); wait != nil {
		pr.State, pr.Wait = Held, *wait
		return
	}
	p.inc.Intent, p.create = intent, true
	pr.State, pr.Wait = Repairing, starting(step.Name)
}

// chooseStep returns the next rung of the ladder. If it is not time for one,
// or none is left, it sets the problem's state instead.
func (p *pass) chooseStep(pr *Problem, f *policy.Fault) (policy.Step, bool) {
	if p.hasJob(pr) || p.investigates(pr, f) || p.awaitsResult(pr, f) {
		return policy.Step{}, false
	}
	if pr.DeniedBy != nil {
		p.halt(pr, NeedsHuman, policy.Wait{Reason: "denied", Text: "The bot will do nothing more about this fault."})
		return policy.Step{}, false
	}
	if len(f.Ladder) == 0 {
		p.giveUp(pr, noHealer(f))
		return policy.Step{}, false
	}
	step, left := untried(f.Ladder, p.openRuns(pr.Key))
	if !left {
		p.giveUp(pr, policy.Wait{Reason: "out-of-healers", Text: "The fault is still there, and no healer is left to try."})
		return policy.Step{}, false
	}
	if wait := p.Limits.Attempts(p.attempts(pr.Key)); wait != nil {
		p.giveUp(pr, *wait)
		return policy.Step{}, false
	}
	if p.inDoubt(pr) || p.unconfirmed(pr, f) {
		step.Approvals = max(step.Approvals, 1)
	}
	return step, true
}

// inDoubt reports whether a person should say when to go on: the last job did
// not get as far as an exit code, or one of unknown result may still be at work.
func (p *pass) inDoubt(pr *Problem) bool {
	last := p.lastRepair(pr.Key)
	return last != nil && last.Phase != v1beta1.PhaseSucceeded && !last.Exited ||
		slices.ContainsFunc(p.inc.Runs, func(r Run) bool { return r.Phase == v1beta1.PhaseUnknown && r.Outcome == "" })
}

func unaskedAfter(ladder []policy.Step, step policy.Step) string {
	next := slices.IndexFunc(ladder, func(s policy.Step) bool { return s.Name == step.Name }) + 1
	if next < len(ladder) && ladder[next].Approvals == 0 {
		return ladder[next].Name
	}
	return ""
}

// untried goes by operation and not by position, so that editing a rule in
// mid-repair neither repeats a step nor skips one.
func untried(ladder []policy.Step, runs []*Run) (policy.Step, bool) {
	tried := map[string]int{}
	for _, run := range runs {
		if run.Phase != v1beta1.PhaseCancelled {
			tried[run.Operation]++
		}
	}
	for _, step := range ladder {
		if tried[step.Name] == 0 {
			return step, true
		}
		tried[step.Name]--
	}
	return policy.Step{}, false
}

// attemptWindow keeps old repairs from counting in an incident that a chronic fault holds open.
const attemptWindow = 24 * time.Hour

func (p *pass) attempts(key string) int {
	made := 0
	for _, run := range p.inc.Runs {
		if run.Problem == key && !run.Probe && (run.Phase != v1beta1.PhaseCancelled || run.Cordoned) && (run.Outcome == "" || p.now.Sub(run.CreatedAt) < attemptWindow) {
			made++
		}
	}
	return made
}

// nodeIsBusy keeps to one job at a time.
func (p *pass) nodeIsBusy() *policy.Wait {
	busy := slices.ContainsFunc(p.inc.Runs, func(r Run) bool { return !r.Phase.Finished() })
	if !busy && p.inc.Intent == nil {
		return nil
	}
	return &policy.Wait{Reason: "node-busy", Text: "Another job is open on this node, and only one runs at a time."}
}

func switchedOff(f *policy.Fault, operation string) *policy.Wait {
	switch {
	case f.Paused:
		return &policy.Wait{Reason: "paused", Text: fmt.Sprintf(
			"The rule for this fault is paused. Set its detector's paused to false to let %s run.", operation)}
	case f.Observe:
		return &policy.Wait{Reason: "observing", Text: fmt.Sprintf(
			"The mode is observe, so nothing is touched. With mode: repair, %s would be next.", operation)}
	}
	return nil
}

func noHealer(f *policy.Fault) policy.Wait {
	if f.TellOnly {
		return policy.Wait{Reason: "no-healer", Text: fmt.Sprintf("Rule %s has no healers, so the bot only tells.", f.Rule)}
	}
	return policy.Wait{Reason: "no-healer", Text: "No healer can help with this fault."}
}

func starting(operation string) policy.Wait {
	return policy.Wait{Reason: "starting", Text: "Starting " + operation + "."}
}

// halt puts a problem in a state in which no ask can stay open.
func (p *pass) halt(pr *Problem, state State, wait policy.Wait) {
	p.withdraw(pr, wait.Text)
	pr.State, pr.Wait = state, wait
}

// giveUp hands the problem to a person, and tells them once in each spell. In a
// storm it waits, so that they are not woken for every node.
func (p *pass) giveUp(pr *Problem, wait policy.Wait) {
	p.halt(pr, NeedsHuman, wait)
	if !p.wasRepaired(pr.Key) && p.Limits.Storm(p.Fleet) != nil {
		return
	}
	p.note(Entry{
		Key:  entryKey("stuck/"+wait.Reason, pr.Key, pr.FirstSeen),
		Kind: EntryStuck,
		Text: fmt.Sprintf("%s needs a person: %s. %s", p.inc.Node.Name, pr.Title, wait.Text),
	})
}
