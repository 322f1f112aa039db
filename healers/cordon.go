package healers

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
)

// beginCordon marks the step, so that every way out of the job will look for a cordon to lift.
// It first sees that OOS is there: no pod should be evicted for a reboot that cannot be sent.
func (r *Runner) beginCordon(ctx context.Context, s step) progress {
	if _, instead := r.nodeToDisrupt(ctx, s, r.startBy(s)); instead != nil {
		return *instead
	}
	if plans(s.job, v1beta1.ActionReboot) {
		if _, failure := r.find(ctx, s); failure != nil {
			return r.notStarted(s, failure)
		}
	}
	return s.report(v1beta1.PhaseRunning, "Cordoning the node.")
}

func (r *Runner) cordon(ctx context.Context, s step) progress {
	node, instead := r.nodeToDisrupt(ctx, s, r.startBy(s))
	switch {
	case instead != nil:
		return *instead
	case r.isPast(r.startBy(s)):
		return r.tooLate(s)
	case node.Spec.Unschedulable && CordonedBy(node) == "":
		return s.report(v1beta1.PhaseSucceeded, "Somebody else had cordoned the node, and it will stay cordoned.")
	}
	// The mark of an earlier job is taken over, since a node has one job at a time.
	if err := r.claimOf(s.job).patch(ctx, node, &s.job.Name, true); err != nil {
		return r.heldUp(s, "cordon the node", err, r.startBy(s))
	}
	return s.report(v1beta1.PhaseSucceeded, "The node is cordoned.")
}

// uncordon has no deadline: a job does not end while it holds a cordon.
func (r *Runner) uncordon(ctx context.Context, s step) progress {
	if err := r.claimOf(s.job).lift(ctx); err != nil {
		failure := clusterFailure("uncordon the node", err)
		r.waits.backOff(s.key, failure, r.config.Now().Add(r.config.StartTimeout))
		return s.report(v1beta1.PhaseRunning, "%v It keeps trying.", failure)
	}
	return s.report(v1beta1.PhaseSucceeded, "The node has no cordon of the bot's.")
}

// wasUncordoned reports whether somebody has lifted the job's cordon, an earlier job's, or their own that the job relied on.
func wasUncordoned(job *v1beta1.NodeJob, node *corev1.Node) bool {
	return hasOnlyMark(node) || (!node.Spec.Unschedulable && entryOf(job, v1beta1.ActionCordon).Phase == v1beta1.PhaseSucceeded)
}

// owesNode reports whether a finished job may have a cordon or a mark to remove.
// It errs towards yes: a cordon step is marked before it patches the node.
func owesNode(job *v1beta1.NodeJob) bool {
	switch {
	case job.Status.Reason == v1beta1.ReasonUncordoned:
		return true
	case job.Status.Phase == v1beta1.PhaseSucceeded && !plans(job, v1beta1.ActionUncordon):
		return false // the node is parked until Release
	}
	return entryOf(job, v1beta1.ActionCordon).Phase != "" && entryOf(job, v1beta1.ActionUncordon).Phase != v1beta1.PhaseSucceeded
}

// giveBack settles what the job owes the node.
func (r *Runner) giveBack(ctx context.Context, job *v1beta1.NodeJob) error {
	if job.Status.Reason == v1beta1.ReasonUncordoned {
		return r.claimOf(job).unmark(ctx)
	}
	return r.claimOf(job).lift(ctx)
}
