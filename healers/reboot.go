package healers

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
)

const skippedReboot = "The node had already rebooted, so the bot did not reboot it."

func hasRebooted(job *v1beta1.NodeJob, node *corev1.Node) bool {
	bootID := node.Status.NodeInfo.BootID
	return bootID != "" && bootID != job.Spec.BootID
}

// followReboot believes a new boot id over anything that OOS says or fails to say.
func (r *Runner) followReboot(ctx context.Context, s step) progress {
	p := r.follow(ctx, s)
	switch node, err := r.observe(ctx, s); {
	case err == nil && hasRebooted(s.job, node):
		p.phase, p.message = v1beta1.PhaseSucceeded, "The node has rebooted."
	case p.phase == v1beta1.PhaseFailed && !errors.Is(err, errNodeGone):
		p.reason = v1beta1.ReasonNoNewBoot
	}
	return p
}

func (r *Runner) awaitBoot(ctx context.Context, s step) progress {
	deadline, reboot := s.dueAt().Add(r.config.BootTimeout), entryOf(s.job, v1beta1.ActionReboot)
	node, err := r.observe(ctx, s)
	rebooted := err == nil && hasRebooted(s.job, node)
	isBack := rebooted && readiness(node) == corev1.ConditionTrue
	gone := errors.Is(err, errNodeGone)

	switch {
	case isBack && reboot.Message == skippedReboot:
		return s.report(v1beta1.PhaseSucceeded, "%s It is Ready.", skippedReboot)
	case isBack:
		return s.report(v1beta1.PhaseSucceeded, "The node has rebooted and is Ready.")
	case !gone && !r.isPast(deadline):
		return s.report(v1beta1.PhaseRunning, "Waiting until %s for the node to be Ready with a new boot id.", clock(deadline))
	case err != nil && !gone && !errors.Is(err, errNoCluster):
		return s.report(v1beta1.PhaseRunning, "%v It keeps trying.", clusterFailure("see whether the node is back", err))
	case rebooted:
		return s.report(v1beta1.PhaseFailed, "The node has rebooted, but was not Ready within %s.", span(r.config.BootTimeout))
	case reboot.Phase == v1beta1.PhaseUnknown:
		return s.report(v1beta1.PhaseUnknown, "The node has shown no new boot id. %s", reboot.Message)
	case gone:
		return s.report(v1beta1.PhaseFailed, "The node was removed before it came back from the reboot.")
	}
	return s.report(v1beta1.PhaseFailed, "The node has shown no new boot id within %s of the reboot. Look at the instance %s in the ECS console.",
		span(r.config.BootTimeout), s.job.Spec.ProviderID).because(v1beta1.ReasonNoNewBoot)
}

// observe reads the node once the reboot is on its way. If somebody has uncordoned
// it, the job's mark goes too, so that a later cordon of theirs is not taken for ours.
func (r *Runner) observe(ctx context.Context, s step) (*corev1.Node, error) {
	c := r.claimOf(s.job)
	node, err := c.node(ctx)
	if err == nil && CordonedBy(node) == s.job.Name && !node.Spec.Unschedulable {
		_ = c.patch(ctx, node, nil, false) // the next look tries again, and so does the end of the job
	}
	return node, err
}
