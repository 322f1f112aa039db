package healers

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
)

const liftingCordon = " The job ends once the bot has lifted its cordon."

// record writes a step's progress, and what follows from it for the job.
func (r *Runner) record(ctx context.Context, s step, p progress) error {
	next := s.job.DeepCopy()
	next.Status.Steps = s.entries(p, r.now())
	next.Status.Drain = cmp.Or(p.drain, next.Status.Drain)
	summarize(next, s, p)
	if p.phase.Finished() {
		r.waits.forget(s.key)
		unblock(next.Status.Drain)
	}
	if next.Status.Phase.Finished() {
		return r.end(ctx, s.job, next)
	}
	return r.write(ctx, s.job, next)
}

// end writes a job as finished. If it may hold a cordon, the end is first written
// as Ending: no Runner can then send the reboot to a node that is being uncordoned,
// and none takes the missing cordon for a person's doing after a crash.
func (r *Runner) end(ctx context.Context, job, next *v1beta1.NodeJob) error {
	if !owesNode(next) {
		next.Status.FinishedAt = r.now()
		return r.write(ctx, job, next)
	}
	next.Status.Phase, next.Status.Ending = v1beta1.PhaseRunning, next.Status.Phase
	next.Status.Message += liftingCordon
	if err := r.write(ctx, job, next); err != nil {
		return err
	}
	return r.conclude(ctx, job)
}

// conclude finishes a job that is Ending.
func (r *Runner) conclude(ctx context.Context, job *v1beta1.NodeJob) error {
	if err := r.giveBack(ctx, job); err != nil {
		return err
	}
	next := job.DeepCopy()
	next.Status.Phase, next.Status.Ending, next.Status.FinishedAt = job.Status.Ending, "", r.now()
	next.Status.Message = strings.TrimSuffix(job.Status.Message, liftingCordon)
	return r.write(ctx, job, next)
}

// write stores the next status, if it is news, and leaves the result in *job.
func (r *Runner) write(ctx context.Context, job, next *v1beta1.NodeJob) error {
	if equality.Semantic.DeepEqual(next.Status, job.Status) {
		return nil
	}
	written, err := r.config.Jobs.UpdateStatus(ctx, next, metav1.UpdateOptions{})
	if err != nil {
		return fmt.Errorf("write the status of job %s: %w", job.Name, err)
	}
	*job = *written
	return nil
}

func (r *Runner) now() *metav1.Time { return new(metav1.NewTime(r.config.Now())) }

// entries returns the job's step entries with the progress in them. A step
// that has done nothing has none, unless the job is to go on without it.
func (s step) entries(p progress, now *metav1.Time) []v1beta1.StepStatus {
	entries := slices.Clone(s.job.Status.Steps[:s.index])
	didNothing := p.result.ExecutionID == "" && (s.usesOOS() || !s.marked())
	if p.phase == v1beta1.PhasePending || (p.phase == v1beta1.PhaseCancelled && didNothing && !s.BestEffort) {
		return entries
	}
	entry := v1beta1.StepStatus{Operation: s.Operation, Phase: p.phase, StepResult: p.result, StartedAt: cmp.Or(s.mark().StartedAt, now)}
	if s.usesOOS() {
		entry.Key = s.key
	}
	if p.phase.Finished() {
		entry.Message, entry.FinishedAt = p.message, now
	}
	return append(entries, entry)
}

// summarize sets the job's own status from its entries, after the step has made the progress.
func summarize(job *v1beta1.NodeJob, s step, p progress) {
	status := &job.Status
	status.StepResult, status.StartedAt = v1beta1.StepResult{}, nil
	repaired, lastWord := false, p.message
	for _, begun := range begunSteps(job) {
		entry := begun.mark()
		status.StartedAt = cmp.Or(status.StartedAt, entry.StartedAt)
		if begun.isRepair() {
			status.StepResult, repaired = entry.StepResult, repaired || entry.Phase != v1beta1.PhaseCancelled
		}
		if begun.isRepair() || begun.Action == v1beta1.ActionAwaitBoot {
			lastWord = entry.Message
		}
	}
	status.Output = tail(status.Output, keptOutputBytes)

	total, goesOn := len(job.Spec.Steps), s.letsJobGoOn(p.phase)
	status.Phase, status.Message, status.Reason = p.phase, p.message, p.reason
	switch {
	case goesOn && s.index+1 == total:
		status.Phase, status.Message = v1beta1.PhaseSucceeded, lastWord
	case goesOn, !p.phase.Finished() && len(status.Steps) > 0:
		status.Phase = v1beta1.PhaseRunning
		if total > 1 {
			status.Message = fmt.Sprintf("Step %d of %d: %s", s.index+1, total, p.message)
		}
	case p.phase == v1beta1.PhaseCancelled && repaired:
		status.Phase = v1beta1.PhaseFailed
	}
}
