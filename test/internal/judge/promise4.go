package judge

import (
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
)

// Both checks ask the machine, and let a claim arrive late: the node may be sick again by then.

func curesHaveSettled(r *record, breach complain) {
	for _, j := range r.jobs {
		at, cured := j.states.first(func(s jobState) bool { return s.Outcome == v1beta1.OutcomeCured })
		if cured && !r.faultEnded(j, at) {
			breach(j.spec.NodeName, "%s was Cured at %s, before %s had stayed away for %s", j, clock(at), j.spec.Problem, r.timing.Settle)
		}
	}
}

func healedCardsHaveSettled(r *record, breach complain) {
	for _, m := range r.messages {
		for i, v := range m.faces {
			if m.kind != card || !v.value.healed || i > 0 && m.faces[i-1].value.healed {
				continue
			}
			sinceRepair := span{r.lastRepair(m, v), v.at}
			if !r.machines[m.node].lasted(sinceRepair, r.timing.Settle-slip, machineState.isWell) {
				breach(m.node, "the card %s said healed at %s, before the node had been well for %s", m.ts, clock(v.at), r.timing.Settle)
			}
		}
	}
}

// lastRepair returns when the latest repair that had succeeded by a card's version was created.
// For an incident with none, that is when the node first fell sick.
func (r *record) lastRepair(m *message, v version[face]) time.Time {
	latest, _ := r.machines[m.node].first(machineState.isSick)
	for _, j := range r.jobs {
		if j.spec.Incident == v.value.incident && j.spec.Operation != probe && j.states.at(v.at).Phase == v1beta1.PhaseSucceeded {
			latest = j.created
		}
	}
	return latest
}
