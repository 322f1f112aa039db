package healers

import (
	"slices"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
)

// CanStop reports whether Cancel takes an accepted job: its repair has not been
// sent, and OOS is running nothing for it. Evidence, a cordon and a drain only prepare.
func CanStop(job *v1beta1.NodeJob) bool {
	if job.Status.Phase == "" || job.Status.Phase.Finished() {
		return false
	}
	for _, s := range begunSteps(job) {
		if (s.isRepair() && s.mark().Phase != v1beta1.PhaseCancelled) || (s.usesOOS() && !s.mark().Phase.Finished()) {
			return false
		}
	}
	return true
}

// Evidence returns what the job's latest finished collect-diagnostics step printed, and
// when it finished. A step that printed nothing, as on a node that was not reached, is no evidence.
func Evidence(job *v1beta1.NodeJob) (output string, at time.Time, ok bool) {
	for _, entry := range slices.Backward(job.Status.Steps) {
		if entry.Operation == collectDiagnostics && entry.FinishedAt != nil && entry.Output != "" {
			return entry.Output, entry.FinishedAt.Time, true
		}
	}
	return "", time.Time{}, false
}

// begunSteps returns the steps that have an entry in the job's status.
func begunSteps(job *v1beta1.NodeJob) []step {
	steps := make([]step, len(job.Status.Steps))
	for i := range steps {
		steps[i] = stepAt(job, i)
	}
	return steps
}

// plans reports whether the job has a step with the action.
func plans(job *v1beta1.NodeJob, action v1beta1.Action) bool {
	return slices.ContainsFunc(job.Spec.Steps, func(s v1beta1.Step) bool { return s.Action == action })
}

// entryOf returns the status of the job's step with the action, which is empty until it has begun.
func entryOf(job *v1beta1.NodeJob, action v1beta1.Action) v1beta1.StepStatus {
	for _, s := range begunSteps(job) {
		if s.Action == action {
			return s.mark()
		}
	}
	return v1beta1.StepStatus{}
}
