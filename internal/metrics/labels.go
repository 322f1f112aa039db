package metrics

import (
	"slices"
	"sync"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers"
	"github.com/noderepair/noderepair/internal/incident"
)

var (
	openStates      = []incident.State{incident.Held, incident.AwaitingApproval, incident.Repairing, incident.Verifying, incident.NeedsHuman}
	endedStates     = []incident.State{incident.Healed, incident.Recovered, incident.Gone, incident.Done}
	recoveredStates = []incident.State{incident.Healed, incident.Recovered}
	openPhases      = []v1beta1.Phase{v1beta1.PhasePending, v1beta1.PhaseRunning}
	finishedPhases  = []v1beta1.Phase{v1beta1.PhaseSucceeded, v1beta1.PhaseFailed, v1beta1.PhaseCancelled, v1beta1.PhaseUnknown}
)

// customOperation stands for every NodeOperation, whose names are up to users.
const customOperation = "custom"

var operations = sync.OnceValue(func() []string {
	names := []string{customOperation}
	for _, operation := range healers.Builtins() {
		names = append(names, operation.Name)
	}
	return names
})

func operationLabel(run *incident.Run) string {
	if slices.Contains(operations(), run.Operation) {
		return run.Operation
	}
	return customOperation
}
