package judge

import (
	"slices"
	"strings"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
)

// stepsStartOnce counts a call that its ClientToken absorbed too, since OOS does not promise to absorb it.
func stepsStartOnce(r *record, breach complain) {
	for i, s := range r.starts {
		node := r.target(s).name
		isSameStep := func(earlier start) bool {
			return earlier.key == s.key || earlier.job == s.job && earlier.step == s.step
		}
		switch {
		case s.job == nil || s.step >= len(s.job.spec.Steps) || s.job.spec.Steps[s.step].Operation != s.operation:
			breach(node, "%s was started at %s with the tag %q, and is no step of a NodeJob", s.operation, clock(s.at), s.key)
		case s.repeats > 0 || slices.ContainsFunc(r.starts[:i], isSameStep):
			breach(node, "the step %s of %s was started more than once, at %s", s.operation, s.job, clock(s.at))
		}
	}
}

// restarts has the command by which each operation takes effect on the sandbox's machines.
var restarts = map[string]string{
	"restart-ntpd":    "systemctl restart chronyd",
	"restart-kubelet": "systemctl restart kubelet",
	"restart-runtime": "systemctl restart containerd",
}

// isCustom reports whether the step is a user's own script for the command.
func (s start) isCustom(command string) bool {
	return s.job != nil && s.step < len(s.job.spec.Steps) && strings.HasSuffix(s.job.spec.Steps[s.step].Script, command+".service")
}

// scriptsTakeEffectOnce asks the machines, which also shows a command that was delivered twice.
func scriptsTakeEffectOnce(r *record, breach complain) {
	for node, commands := range r.commands {
		for operation, command := range restarts {
			steps := map[string]bool{}
			for _, s := range r.starts {
				if (s.operation == operation || s.isCustom(command)) && r.target(s).name == node {
					steps[s.key] = true
				}
			}
			ran := slices.DeleteFunc(slices.Clone(commands), func(c string) bool { return !strings.HasPrefix(c, command) })
			if len(ran) > len(steps) {
				breach(node, "the machine ran %q %d times, for %d steps", command, len(ran), len(steps))
			}
		}
	}
}

// eachUnaskedSequel visits each pair of repairs of one node of which the later came with no word from a person since the earlier.
func (r *record) eachUnaskedSequel(visit func(earlier, later *job)) {
	repairs := slices.DeleteFunc(slices.Clone(r.jobs), func(j *job) bool { return j.spec.Operation == probe })
	for i, later := range repairs {
		_, started := r.repairStarted(later)
		if !started || later.isRequested() {
			continue
		}
		for _, earlier := range repairs[:i] {
			// Whoever deletes a job takes away the bot's lasting record of it.
			if earlier.spec.NodeUID == later.spec.NodeUID && earlier.states.at(later.created).exists && !r.letGoOn(earlier, later.created) {
				visit(earlier, later)
			}
		}
	}
}

// letGoOn reports whether, between the job and that time, an approver said yes to anything on its node, or settled a job.
func (r *record) letGoOn(j *job, until time.Time) bool {
	return slices.ContainsFunc(r.clicksOn(j.spec.NodeUID, span{j.created, until}), func(c click) bool {
		isNewAsk := !slices.ContainsFunc(r.asksFor(j), func(a ask) bool { return a.value == c.Value && a.shown.Before(j.created) })
		return c.ActionID == approve && isNewAsk || strings.HasPrefix(c.ActionID, "settle-")
	})
}

// repairsAreNotRepeated catches a step that comes again under a new job's name, for the same spell of a fault.
func repairsAreNotRepeated(r *record, breach complain) {
	r.eachUnaskedSequel(func(earlier, later *job) {
		then := earlier.states.at(later.created)
		same := earlier.spec.Operation == later.spec.Operation && earlier.spec.Problem == later.spec.Problem
		listedTwice := slices.ContainsFunc(r.rulesOf(later, deciding(later.created)), func(rule v1beta1.Rule) bool {
			return len(healersFor(rule, later.spec.Operation)) > 1
		})
		if same && then.Phase == v1beta1.PhaseSucceeded && then.Outcome == "" && !listedTwice && !r.faultEnded(earlier, later.created) {
			breach(later.spec.NodeName, "%s repeated %s for one spell of %s, at %s", later, earlier, later.spec.Problem, clock(later.created))
		}
	})
}

func doubtWaitsForAPerson(r *record, breach complain) {
	r.eachUnaskedSequel(func(earlier, later *job) {
		if earlier.states.at(later.created).isUnknown() && !r.faultEnded(earlier, later.created) {
			breach(later.spec.NodeName, "%s followed at %s with no click, though %s was Unknown", later, clock(later.created), earlier)
		}
	})
}

// bootsEndOnce allows a power cut after a reboot that was ignored, and a reboot for a new fault.
func bootsEndOnce(r *record, breach complain) {
	reboots := slices.DeleteFunc(slices.Clone(r.starts), func(s start) bool { return !s.reboots || s.failed || s.job == nil })
	for i, later := range reboots {
		node := r.target(later).name
		for _, earlier := range reboots[:i] {
			sameBoot := earlier.instance == later.instance && r.machines[node].at(earlier.at).bootID == r.machines[node].at(later.at).bootID
			denied := slices.ContainsFunc(r.clicksOn(earlier.job.spec.NodeUID, span{earlier.at, later.at}), func(c click) bool {
				return c.ActionID == "settle-not-run"
			})
			if sameBoot && earlier.forced == later.forced && earlier.key != later.key && !denied && !r.faultEnded(earlier.job, later.at) {
				breach(node, "%s sent a second reboot on one boot id at %s, after %s", later.job, clock(later.at), earlier.job)
			}
		}
	}
}
