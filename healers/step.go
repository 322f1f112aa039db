package healers

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
)

// step is the first step of a job that has not succeeded.
type step struct {
	v1beta1.Step
	job   *v1beta1.NodeJob
	index int
	// key is the step's ClientToken, its tag in OOS and its marker on the node.
	key string
}

// progress is what has become of a step.
type progress struct {
	phase   v1beta1.Phase
	message string
	result  v1beta1.StepResult
}

func currentStep(job *v1beta1.NodeJob) step {
	s := step{job: job, Step: v1beta1.Step{Operation: job.Spec.Operation}}
	for s.index < len(job.Status.Steps) && job.Status.Steps[s.index].Phase == v1beta1.PhaseSucceeded {
		s.index++
	}
	if s.index < len(job.Spec.Steps) {
		s.Step = job.Spec.Steps[s.index]
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%d", job.UID, s.index))
	s.key = hex.EncodeToString(sum[:16])
	return s
}

// marked reports whether OOS may have been asked to start the step.
func (s step) marked() bool { return s.index < len(s.job.Status.Steps) }

// mark returns the step's status, which is empty until it is marked.
func (s step) mark() v1beta1.StepStatus {
	if !s.marked() {
		return v1beta1.StepStatus{}
	}
	return s.job.Status.Steps[s.index]
}

// dueAt is when the step's turn came.
func (s step) dueAt() time.Time {
	if s.index > 0 && s.job.Status.Steps[s.index-1].FinishedAt != nil {
		return s.job.Status.Steps[s.index-1].FinishedAt.Time
	}
	return s.job.CreationTimestamp.Time
}

func (s step) timeout() time.Duration {
	return time.Duration(cmp.Or(max(s.TimeoutSeconds, 0), defaultTimeoutSeconds)) * time.Second
}

// report returns progress that keeps what is already known of the step's execution.
func (s step) report(phase v1beta1.Phase, format string, args ...any) progress {
	return progress{phase: phase, message: fmt.Sprintf(format, args...), result: s.mark().StepResult}
}

// apply puts the step's progress into a copy of its job's status.
func (s step) apply(status *v1beta1.NodeJobStatus, p progress, now metav1.Time) {
	status.Steps = status.Steps[:s.index]
	if neverSent := p.phase == v1beta1.PhasePending || (p.phase == v1beta1.PhaseCancelled && p.result.ExecutionID == ""); !neverSent {
		entry := v1beta1.StepStatus{Operation: s.Operation, Phase: p.phase, Key: s.key, StepResult: p.result, StartedAt: cmp.Or(s.mark().StartedAt, &now)}
		if p.phase.Finished() {
			entry.FinishedAt = &now
		}
		status.Steps = append(status.Steps, entry)
	}

	status.StepResult, status.StartedAt = v1beta1.StepResult{}, nil
	if begun := len(status.Steps); begun > 0 {
		status.StepResult, status.StartedAt = status.Steps[begun-1].StepResult, status.Steps[0].StartedAt
	}
	status.Phase, status.Message = s.jobPhase(p.phase), p.message
	if total := len(s.job.Spec.Steps); total > 1 && len(status.Steps) > 0 {
		status.Message = fmt.Sprintf("Step %d of %d: %s", s.index+1, total, p.message)
	}
	if status.Phase.Finished() {
		status.FinishedAt = &now
	}
}

// jobPhase differs from the step's because Pending and Cancelled promise that nothing of the job has run.
func (s step) jobPhase(phase v1beta1.Phase) v1beta1.Phase {
	switch {
	case phase == v1beta1.PhaseSucceeded && s.index+1 < len(s.job.Spec.Steps), phase == v1beta1.PhasePending && s.index > 0:
		return v1beta1.PhaseRunning
	case phase == v1beta1.PhaseCancelled && s.index > 0:
		return v1beta1.PhaseFailed
	}
	return phase
}

// clock writes a deadline for a message.
func clock(t time.Time) string { return t.UTC().Format("15:04 MST") }

// span writes a duration for a message.
func span(d time.Duration) string {
	if d > time.Minute && d%time.Minute == 0 {
		return fmt.Sprintf("%d minutes", d/time.Minute)
	}
	return fmt.Sprintf("%g seconds", d.Seconds())
}
