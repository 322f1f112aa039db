package healers

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
)

// step is a step of a job's plan, in its place.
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
	// reason is set only by progress that ends the job.
	reason v1beta1.Reason
	// drain is nil if there is no news of one.
	drain *v1beta1.DrainStatus
}

func (p progress) because(reason v1beta1.Reason) progress {
	p.reason = reason
	return p
}

// stepAt returns an empty script for a place that the plan does not have.
func stepAt(job *v1beta1.NodeJob, index int) step {
	s := step{job: job, index: index, Step: v1beta1.Step{Operation: job.Spec.Operation}}
	if index < len(job.Spec.Steps) {
		s.Step = job.Spec.Steps[index]
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%s/%d", job.UID, index))
	s.key = hex.EncodeToString(sum[:16])
	return s
}

// currentStep returns the first step that the job has not got past.
func currentStep(job *v1beta1.NodeJob) step {
	s := stepAt(job, 0)
	for s.letsJobGoOn(s.mark().Phase) {
		s = stepAt(job, s.index+1)
	}
	return s
}

func (s step) letsJobGoOn(phase v1beta1.Phase) bool {
	switch {
	case s.BestEffort:
		return phase.Finished()
	case s.Action == v1beta1.ActionReboot && phase == v1beta1.PhaseUnknown:
		// The node's boot id will tell.
		return plans(s.job, v1beta1.ActionAwaitBoot)
	}
	return phase == v1beta1.PhaseSucceeded
}

func (s step) usesOOS() bool {
	return s.Action == v1beta1.ActionScript || s.Action == v1beta1.ActionTemplate || s.Action == v1beta1.ActionReboot
}

// isRepair tells the repair itself from the steps that prepare it or clean up.
func (s step) isRepair() bool { return s.usesOOS() && !s.BestEffort }

// marked reports whether the step may have had an effect.
func (s step) marked() bool { return s.index < len(s.job.Status.Steps) }

// mark returns the step's status, which is empty until it is marked.
func (s step) mark() v1beta1.StepStatus {
	if !s.marked() {
		return v1beta1.StepStatus{}
	}
	return s.job.Status.Steps[s.index]
}

// dueAt is when the step's turn came. Evidence delays that only by the time that it
// may take, so that a job does not outlive a long absence of the bot by starting with it.
func (s step) dueAt() time.Time {
	if s.index == 0 {
		return s.job.CreationTimestamp.Time
	}
	previous := stepAt(s.job, s.index-1)
	due := cmp.Or(previous.mark().FinishedAt, &s.job.CreationTimestamp).Time
	if latest := previous.dueAt().Add(previous.timeout() + 2*bestEffortSlack); previous.BestEffort && due.After(latest) {
		return latest
	}
	return due
}

func (s step) timeout() time.Duration {
	return time.Duration(cmp.Or(max(s.TimeoutSeconds, 0), defaultTimeoutSeconds)) * time.Second
}

// report returns progress that keeps what is already known of the step's execution.
func (s step) report(phase v1beta1.Phase, format string, args ...any) progress {
	return progress{phase: phase, message: fmt.Sprintf(format, args...), result: s.mark().StepResult}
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
