package incident

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/policy"
)

// chooseStep returns the next rung of the ladder, with the approvals that it
// needs this time. If none is left, it sets the problem's state instead.
func (p *pass) chooseStep(pr *Problem, f *policy.Fault) (policy.Step, bool) {
	step, stuck := p.nextRung(pr, f)
	if stuck != nil {
		p.giveUp(pr, *stuck)
		return step, false
	}
	if p.inDoubt(pr) || p.unconfirmed(pr, f) || p.suspended(step) || step.Disruptive() && len(p.Protected) > 0 {
		step.Approvals = max(step.Approvals, 1)
	}
	return step, true
}

func (p *pass) nextRung(pr *Problem, f *policy.Fault) (policy.Step, *policy.Wait) {
	if pr.Request != nil {
		return p.requestedStep(pr, f)
	}
	left := untried(f.Ladder, slices.DeleteFunc(p.openRuns(pr.Key), p.lostItsCordon))
	// A forced reboot finishes the attempt that the ordinary one began, so the limit on attempts does not keep it from being offered.
	if f.Forced != nil && p.needsForce(pr, left) {
		return *f.Forced, nil
	}
	switch {
	case f.TellOnly:
		return policy.Step{}, &policy.Wait{Reason: "no-healer", Text: fmt.Sprintf("Rule %s has no healers, so the bot only tells.", f.Rule)}
	case len(f.Ladder) == 0:
		return policy.Step{}, &policy.Wait{Reason: "no-healer", Text: "No healer can help with this fault."}
	case len(left) == 0:
		return policy.Step{}, &policy.Wait{Reason: "out-of-healers", Text: "The fault is still there, and no healer is left to try."}
	}
	step := left[0]
	// Nobody is woken for a suspended step while the next is harmless and can run by itself.
	if p.suspended(step) && len(left) > 1 && !left[1].Disruptive() && left[1].Approvals == 0 && !p.suspended(left[1]) && step.Approvals == 0 {
		step = left[1]
	}
	if step.Name == policy.OpCordon {
		return step, nil
	}
	return step, cmp.Or(p.rebootOnce(step), p.Limits.Attempts(p.attempts(pr.Key)))
}

func (p *pass) rebootOnce(step policy.Step) *policy.Wait {
	if !policy.Plans(step.Steps, v1beta1.ActionReboot) || p.ignoredReboot(step.Name) == nil {
		return nil
	}
	return &policy.Wait{Reason: "reboot-sent", Text: "A reboot has been sent and has shown no new boot id, and it is never sent twice."}
}

// ignoredReboot returns a reboot that was sent on this boot and has not happened, not even late. It goes
// by the node and not by the problem, because a machine that hangs on its way down shows another fault.
func (p *pass) ignoredReboot(operation string) *v1beta1.NodeJob {
	for i := range p.Jobs {
		job := &p.Jobs[i]
		ignored := job.Status.Reason == v1beta1.ReasonNoNewBoot || job.Status.Phase == v1beta1.PhaseUnknown && !neverRan(job.Status.Settlement)
		if ignored && job.Spec.Operation == operation && p.isForThisNode(job) && job.Spec.BootID == p.Node.BootID && job.Status.Outcome == "" {
			return job
		}
	}
	return nil
}

// needsForce reports whether a power cut is what is left for the problem.
func (p *pass) needsForce(pr *Problem, left []policy.Step) bool {
	job := p.ignoredReboot(policy.OpReboot)
	return job != nil && job.Status.Reason == v1beta1.ReasonNoNewBoot && p.ignoredReboot(policy.OpForceReboot) == nil &&
		(p.related(pr, job.Spec.Problem) || len(left) > 0 && left[0].Name == policy.OpReboot)
}

func (p *pass) suspended(step policy.Step) bool { return p.Limits.Suspended(p.Fleet, step.Name) != "" }

// inDoubt reports whether a person should say when to go on: the last job did
// not get as far as an exit code, or one of unknown result may still be at work.
func (p *pass) inDoubt(pr *Problem) bool {
	last := p.lastRepair(pr.Key)
	return last != nil && last.Phase != v1beta1.PhaseSucceeded && !last.Exited || p.ignoredReboot(policy.OpReboot) != nil ||
		slices.ContainsFunc(p.inc.Runs, func(r Run) bool { return r.isUnsettled() })
}

// lostItsCordon tells a run that parked the node before a reboot uncordoned it. Its step is due again.
func (p *pass) lostItsCordon(run *Run) bool {
	return run.Phase == v1beta1.PhaseSucceeded && run.Reason == v1beta1.ReasonReleased && !p.Node.Cordoned
}

func unaskedAfter(ladder []policy.Step, step policy.Step) string {
	i := slices.IndexFunc(ladder, func(s policy.Step) bool { return s.Name == step.Name })
	if i >= 0 && i+1 < len(ladder) && ladder[i+1].Approvals == 0 {
		return ladder[i+1].Name
	}
	return ""
}

// untried goes by operation and not by position, so that editing a rule in
// mid-repair neither repeats a step nor skips one.
func untried(ladder []policy.Step, runs []*Run) []policy.Step {
	tried := map[string]int{}
	for _, run := range runs {
		if run.Phase != v1beta1.PhaseCancelled && !neverRan(run.Settlement) {
			tried[run.Operation]++
		}
	}
	return slices.DeleteFunc(slices.Clone(ladder), func(step policy.Step) bool {
		tried[step.Name]--
		return tried[step.Name] >= 0
	})
}

// attempts counts from the NodeJobs too, so that neither a new incident nor a lost state file starts it again.
func (p *pass) attempts(key string) (ofFault, ofNode int) {
	runs := slices.Clone(p.inc.Runs)
	for i := range p.Jobs {
		if job := &p.Jobs[i]; p.isForThisNode(job) && job.Spec.Incident != "" && job.Status.Phase != "" && p.run(job.Name) == nil {
			run := runOf(job)
			run.Phase, run.Outcome, run.Cordoned = job.Status.Phase, job.Status.Outcome, begun(job, v1beta1.ActionCordon) != nil
			runs = append(runs, run)
		}
	}
	for _, run := range runs {
		touched := run.Phase != v1beta1.PhaseCancelled || run.Cordoned
		if !canCure(run.Operation) || !touched || run.Outcome != "" && p.now.Sub(run.CreatedAt) >= policy.Memory {
			continue
		}
		if ofNode++; run.Problem == key {
			ofFault++
		}
	}
	return ofFault, ofNode
}
