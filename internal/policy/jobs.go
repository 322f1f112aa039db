package policy

import "github.com/noderepair/noderepair/api/v1beta1"

// IsOpen reports whether a job still needs the engine: it is unfinished, or its fault has not ended.
func IsOpen(job *v1beta1.NodeJob) bool {
	return !job.Status.Phase.Finished() || job.Status.Outcome == ""
}

// Disrupts reports whether a job counts against the limit of disrupted nodes.
func Disrupts(job *v1beta1.NodeJob) bool {
	status := &job.Status
	return job.Spec.Risk != v1beta1.RiskLow && (!status.Phase.Finished() || status.Phase == v1beta1.PhaseUnknown && status.Outcome == "" && status.Reason == "")
}

// AwaitsCure reports whether a disruptive job has ended, and it is too early to say that it has not helped.
// It keeps its slot while its node is sick, so that a harmful repair does not run through a pool.
func AwaitsCure(job *v1beta1.NodeJob) bool {
	status := &job.Status
	return job.Spec.Risk != v1beta1.RiskLow && status.Phase == v1beta1.PhaseSucceeded && status.Outcome == "" && !status.Outlasted && !parks(job.Spec.Steps)
}

// Parks reports whether a job keeps its node cordoned, or is about to.
func Parks(job *v1beta1.NodeJob) bool {
	status := &job.Status
	return parks(job.Spec.Steps) && status.Outcome == "" && status.Reason == "" &&
		(!status.Phase.Finished() || status.Phase == v1beta1.PhaseSucceeded)
}

// failedToCure leaves out a script that never reached its node, which says nothing
// of the operation, and a cordon or a drain, which is not expected to cure.
func failedToCure(job *v1beta1.NodeJob) bool {
	status := &job.Status
	ran := status.ExitCode != nil || Plans(job.Spec.Steps, v1beta1.ActionReboot)
	return !parks(job.Spec.Steps) && (status.Outlasted || status.Phase == v1beta1.PhaseFailed && ran)
}
