package digest

import (
	"fmt"
	"slices"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/incident"
	"github.com/noderepair/noderepair/internal/policy"
)

func (r *report) done() []bot.Line {
	return slices.Concat(r.outcomes(), r.recovery(), r.jobs())
}

// outcomes counts each incident once, as its card now stands.
func (r *report) outcomes() []bot.Line {
	states := map[incident.State]int{}
	total, open, approved := 0, 0, 0
	for _, inc := range r.history {
		inc.Problems = slices.DeleteFunc(slices.Clone(inc.Problems), func(p incident.Problem) bool { return !isAfter(&p, r.from) })
		if len(inc.Problems) == 0 {
			continue
		}
		total++
		states[inc.State()]++
		if inc.Active() {
			open++
		}
		if inc.State() == incident.Healed && slices.ContainsFunc(inc.Runs, func(run incident.Run) bool {
			return run.Outcome == v1beta1.OutcomeCured && len(run.ApprovedBy) > 0 && run.FinishedAt.After(inc.Lead().FirstSeen)
		}) {
			approved++
		}
	}
	if total == 0 {
		return nil
	}
	healed := states[incident.Healed]
	return []bot.Line{say("%s: %s.", incident.Count(total, "incident"), shares(
		share{healed, "healed (" + shares(share{healed - approved, "automatic"}, share{approved, "approved"}) + ")"},
		share{states[incident.Recovered], "recovered alone"},
		share{states[incident.Done], "done on request"},
		share{states[incident.Gone], "ended by the node's removal"},
		share{open, "open"}))}
}

func (r *report) recovery() []bot.Line {
	now, found := r.medianRecovery(r.from, r.now)
	if !found {
		return nil
	}
	text := "Median recovery " + roughly(now)
	if then, found := r.medianRecovery(r.before(), r.from); found {
		text += fmt.Sprintf(" (%s in the %s before)", roughly(then), roughly(r.now.Sub(r.from)))
	}
	return []bot.Line{say("%s.", text)}
}

// medianRecovery times the faults that ended between from and to, without their settling time.
func (r *report) medianRecovery(from, to time.Time) (time.Duration, bool) {
	var took []time.Duration
	for _, s := range r.spells(from) {
		if (s.State == incident.Healed || s.State == incident.Recovered) && !s.ClearSince.IsZero() && !s.EndedAt.After(to) {
			took = append(took, s.ClearSince.Sub(s.FirstSeen))
		}
	}
	if len(took) == 0 {
		return 0, false
	}
	slices.Sort(took)
	return (took[(len(took)-1)/2] + took[len(took)/2]) / 2, true
}

// scriptless lists the operations that work through Kubernetes and ECS.
var scriptless = []string{policy.OpCordon, "drain", policy.OpReboot, policy.OpForceReboot}

// ran reports whether the job has ended, and was not called off.
func ran(run *incident.Run) bool { return run.Phase.Finished() && run.Phase != v1beta1.PhaseCancelled }

func (r *report) jobs() []bot.Line {
	var scripts, others []v1beta1.Phase
	for _, inc := range r.history {
		for _, run := range inc.Runs {
			switch {
			case !ran(&run) || !run.FinishedAt.After(r.from):
			case slices.Contains(scriptless, run.Operation):
				others = append(others, run.Phase)
			default:
				scripts = append(scripts, run.Phase)
			}
		}
	}
	return slices.Concat(results("Scripts run as root", scripts), results("Reboots, drains and cordons", others))
}

func results(what string, phases []v1beta1.Phase) []bot.Line {
	if len(phases) == 0 {
		return nil
	}
	in := func(phase v1beta1.Phase) int { return count(phases, func(p v1beta1.Phase) bool { return p == phase }) }
	return []bot.Line{say("%s: %d, %d failed, %d unknown.", what, len(phases), in(v1beta1.PhaseFailed), in(v1beta1.PhaseUnknown))}
}

// observed says what observe mode held back, and how those faults ended.
func (r *report) observed() []bot.Line {
	return shortList(groups(r.spells(r.from), func(s spell) string { return s.WouldRun }), func(spells []spell) bot.Line {
		in := func(state incident.State) int { return count(spells, func(s spell) bool { return s.State == state }) }
		ends := shares(
			share{in(incident.Recovered), "recovered without it"},
			share{in(incident.Healed), "healed by a later repair"},
			share{in(incident.Gone), "ended by the node's removal"},
			share{count(spells, func(s spell) bool { return !s.State.Ended() }), "still open"})
		if n := len(spells); n > 1 && in(incident.Recovered) == n {
			ends = "all " + ends
		}
		return say("Would have run %s %s; %s.", spells[0].WouldRun, incident.Count(len(spells), "time"), ends)
	})
}
