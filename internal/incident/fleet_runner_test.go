package incident_test

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/incident"
)

func isRepair(step v1beta1.Step) bool {
	return step.Action == v1beta1.ActionScript || step.Action == v1beta1.ActionReboot
}

func wasSent(job *v1beta1.NodeJob) bool {
	return slices.ContainsFunc(job.Spec.Steps[:len(job.Status.Steps)], isRepair)
}

func canStop(job *v1beta1.NodeJob) bool { return !job.Status.Phase.Finished() && !wasSent(job) }

func has(job *v1beta1.NodeJob, action v1beta1.Action) bool {
	return slices.ContainsFunc(job.Spec.Steps, func(s v1beta1.Step) bool { return s.Action == action })
}

// carryOut reports whether the job has changed.
func (f *fleet) carryOut(m *machine, order incident.Order) bool {
	job := f.jobs[slices.IndexFunc(f.jobs, func(job *v1beta1.NodeJob) bool { return job.Name == order.Job.Name })]
	switch order.Verb {
	case incident.Advance:
		return f.advance(m, job)
	case incident.Cancel:
		f.require(canStop(job), "%s was cancelled after it was sent", job.Name)
		f.reached["called-off"]++
		f.end(m, job, v1beta1.PhaseCancelled)
		job.Status.Outcome = order.Outcome
	case incident.Close:
		job.Status.Outcome = order.Outcome
	case incident.Waive:
		f.checkWaiver(m, order.Job)
		job.Status = order.Job.Status
	default:
		job.Status = order.Job.Status
	}
	return true
}

// advance takes one step, as the runner does. It has no guards but the runner's own: a person's uncordon and the drain's deadline.
func (f *fleet) advance(m *machine, job *v1beta1.NodeJob) bool {
	status := &job.Status
	begun := len(status.Steps)
	waiting := begun > 0 && !status.Steps[begun-1].Phase.Finished()
	switch {
	case waiting && wasSent(job):
		return false
	case !wasSent(job) && has(job, v1beta1.ActionCordon) && !m.cordoned && (begun > 0 || m.mark != ""):
		status.Reason, m.mark, m.refused[job.Spec.Problem] = v1beta1.ReasonUncordoned, "", true
		f.reached["uncordoned"]++
		f.end(m, job, v1beta1.PhaseCancelled)
	case waiting:
		return f.drain(m, job)
	case begun == len(job.Spec.Steps):
		f.end(m, job, v1beta1.PhaseSucceeded)
	case f.oosDown && !wasSent(job) && (begun == 0 || isRepair(job.Spec.Steps[begun])):
		return false
	default:
		f.begin(m, job, job.Spec.Steps[begun])
	}
	return true
}

func (f *fleet) begin(m *machine, job *v1beta1.NodeJob, step v1beta1.Step) {
	phase := v1beta1.PhaseSucceeded
	if step.Action != v1beta1.ActionUncordon {
		f.checkStep(m, job)
	}
	switch step.Action {
	case v1beta1.ActionCordon:
		if !m.cordoned || m.mark != "" {
			m.cordoned, m.mark = true, job.Name
		}
	case v1beta1.ActionUncordon:
		m.lift(job.Name)
	case v1beta1.ActionDrain:
		phase, job.Status.Drain = v1beta1.PhaseRunning, &v1beta1.DrainStatus{Pods: 3, Left: 3, Deadline: metav1.NewTime(f.now.Add(timing.DrainTimeout))}
	default:
		phase = v1beta1.PhaseRunning
		f.checkSend(m, job)
	}
	job.Status.Phase, job.Status.Steps = v1beta1.PhaseRunning, append(job.Status.Steps, v1beta1.StepStatus{Phase: phase})
}

func (f *fleet) drain(m *machine, job *v1beta1.NodeJob) bool {
	f.checkStep(m, job)
	drain := job.Status.Drain
	if drain.Extended {
		f.reached["extended"]++
	}
	switch {
	case len(drain.WaivedBy) > 0 || !m.drainBlocks && f.now.Before(drain.Deadline.Time):
		job.Status.Steps[len(job.Status.Steps)-1].Phase = v1beta1.PhaseSucceeded
	case drain.BlockedSince == nil:
		drain.BlockedSince = new(metav1.NewTime(f.now))
	default:
		return false
	}
	return true
}

// finishSent gives the result of what OOS is running on the machine.
func (f *fleet) finishSent(m *machine, phase v1beta1.Phase, cures bool) {
	for _, job := range f.jobsOf(m) {
		last := len(job.Status.Steps) - 1
		if !wasSent(job) || job.Status.Steps[last].Phase.Finished() {
			continue
		}
		job.Status.Steps[last].Phase = phase
		switch reboots := has(job, v1beta1.ActionReboot); {
		case reboots && phase == v1beta1.PhaseSucceeded:
			f.reached["rebooted"]++
			m.boots++
		case reboots && phase == v1beta1.PhaseFailed:
			job.Status.Reason = v1beta1.ReasonNoNewBoot
		case phase != v1beta1.PhaseUnknown:
			job.Status.ExitCode = new(int32(0))
		}
		if phase != v1beta1.PhaseSucceeded {
			f.end(m, job, phase)
		} else if cures {
			delete(m.faults, job.Spec.Problem)
		}
		f.report(m)
	}
}

func (f *fleet) end(m *machine, job *v1beta1.NodeJob, phase v1beta1.Phase) {
	job.Status.Phase, job.Status.FinishedAt = phase, new(metav1.NewTime(f.now))
	if phase != v1beta1.PhaseSucceeded {
		m.lift(job.Name)
	}
}

func (m *machine) lift(job string) {
	if m.mark == job {
		m.mark, m.cordoned = "", false
	}
}
