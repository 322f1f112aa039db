package healers

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers/internal/drain"
	"github.com/noderepair/noderepair/healers/internal/oos"
)

const skippedReboot = "The node had already rebooted, so the bot did not reboot it."

// nodeToDisrupt reads the node live before a cordon, an eviction or a reboot.
// If the step is not to be taken now, it returns what to record instead.
func (r *Runner) nodeToDisrupt(ctx context.Context, s step, deadline time.Time) (*corev1.Node, *progress) {
	node, err := r.cordonOf(s.job).node(ctx)
	switch {
	case errors.Is(err, errNodeGone), errors.Is(err, errNoCluster):
		return nil, new(s.callOff("%v.", err))
	case err != nil:
		return nil, new(r.heldUp(s, "read the node", err, deadline))
	case plans(s.job, v1beta1.ActionReboot) && hasRebooted(s.job, node):
		return nil, new(s.report(v1beta1.PhaseSucceeded, skippedReboot))
	case wasUncordoned(s.job, node):
		return nil, new(s.callOff("somebody uncordoned the node."))
	}
	return node, nil
}

func hasRebooted(job *v1beta1.NodeJob, node *corev1.Node) bool {
	bootID := node.Status.NodeInfo.BootID
	return bootID != "" && bootID != job.Spec.BootID
}

func wasUncordoned(job *v1beta1.NodeJob, node *corev1.Node) bool {
	wasCordoned := CordonedBy(node) == job.Name || entryOf(job, v1beta1.ActionCordon).Phase == v1beta1.PhaseSucceeded
	return wasCordoned && !node.Spec.Unschedulable
}

// beginCordon marks the step, so that every way out of the job will look for a cordon to lift.
// It first sees that OOS is there: no pod should be evicted for a reboot that cannot be sent.
func (r *Runner) beginCordon(ctx context.Context, s step) progress {
	if plans(s.job, v1beta1.ActionReboot) {
		if _, failure := r.find(ctx, s); failure != nil {
			return r.notStarted(s, failure)
		}
	}
	if _, instead := r.nodeToDisrupt(ctx, s, r.startBy(s)); instead != nil {
		return *instead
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
	if err := r.cordonOf(s.job).patch(ctx, node, &s.job.Name); err != nil {
		return r.heldUp(s, "cordon the node", err, r.startBy(s))
	}
	return s.report(v1beta1.PhaseSucceeded, "The node is cordoned.")
}

func (r *Runner) drain(ctx context.Context, s step) progress {
	deadline := s.dueAt().Add(r.config.DrainTimeout)
	node, instead := r.nodeToDisrupt(ctx, s, deadline)
	if instead != nil {
		return *instead
	}
	overdue := r.isPast(deadline)
	state, err := drain.Advance(ctx, r.config.Cluster, drain.Request{
		Node: node.Name, Now: r.config.Now(), Unreachable: readiness(node) == corev1.ConditionUnknown,
		// A pod that went now would go for nothing, but the reason that it stays is still wanted.
		DryRun: overdue,
	})
	switch {
	case err != nil:
		return r.heldUp(s, "list the node's pods", err, deadline)
	case state.Done():
		return s.report(v1beta1.PhaseSucceeded, "%s", state)
	case overdue:
		return s.callOff("the node could not be drained within %s. %s", span(r.config.DrainTimeout), state)
	}
	return s.report(v1beta1.PhaseRunning, "Draining the node until %s. %s", clock(deadline), state)
}

// followReboot believes a new boot id over anything that OOS says or fails to say.
func (r *Runner) followReboot(ctx context.Context, s step) progress {
	p := r.follow(ctx, s)
	if node, err := r.observe(ctx, s); err == nil && hasRebooted(s.job, node) {
		p.phase, p.message = v1beta1.PhaseSucceeded, "The node has rebooted."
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
	case rebooted:
		return s.report(v1beta1.PhaseFailed, "The node has rebooted, but was not Ready within %s.", span(r.config.BootTimeout))
	case reboot.Phase == v1beta1.PhaseUnknown:
		return s.report(v1beta1.PhaseUnknown, "The node has shown no new boot id. %s", reboot.Message)
	case gone:
		return s.report(v1beta1.PhaseFailed, "The node was removed before it came back from the reboot.")
	}
	return s.report(v1beta1.PhaseFailed, "The node has shown no new boot id within %s of the reboot. Look at the instance %s in the ECS console.",
		span(r.config.BootTimeout), s.job.Spec.ProviderID)
}

// observe reads the node once the reboot is on its way. If somebody has uncordoned
// it, the job's mark goes too, so that a later cordon of theirs is not taken for ours.
func (r *Runner) observe(ctx context.Context, s step) (*corev1.Node, error) {
	claim := r.cordonOf(s.job)
	node, err := claim.node(ctx)
	if err == nil && CordonedBy(node) == s.job.Name && !node.Spec.Unschedulable {
		_ = claim.patch(ctx, node, nil) // the next look tries again, and so does the end of the job
	}
	return node, err
}

// uncordon has no deadline: a job does not end while it holds a cordon.
func (r *Runner) uncordon(ctx context.Context, s step) progress {
	if err := r.cordonOf(s.job).lift(ctx); err != nil {
		failure := clusterFailure("uncordon the node", err)
		r.waits.backOff(s.key, failure, r.config.Now().Add(r.config.StartTimeout))
		return s.report(v1beta1.PhaseRunning, "%v It keeps trying.", failure)
	}
	return s.report(v1beta1.PhaseSucceeded, "The node has no cordon of the bot's.")
}

func readiness(node *corev1.Node) corev1.ConditionStatus {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status
		}
	}
	return corev1.ConditionUnknown
}

// callOff ends the job before its repair, for a reason that reads on from "because".
func (s step) callOff(format string, args ...any) progress {
	return s.report(v1beta1.PhaseCancelled, "%s did not run, because %s", s.job.Spec.Operation, fmt.Sprintf(format, args...))
}

// heldUp waits for the API server until the deadline, and then calls the job off.
func (r *Runner) heldUp(s step, task string, err error, deadline time.Time) progress {
	failure := clusterFailure(task, err)
	if r.isPast(deadline) {
		return s.callOff("its time ran out. %v", failure)
	}
	r.waits.backOff(s.key, failure, deadline)
	phase := v1beta1.PhasePending
	if s.marked() {
		phase = v1beta1.PhaseRunning
	}
	return s.report(phase, "%s, and keeps trying until %s. %s", failure.Cause, clock(deadline), failure.Fix)
}

// clusterFailure leaves out the error's own text, which can differ each time and would rewrite the status.
func clusterFailure(task string, err error) *oos.Error {
	failure := &oos.Error{Class: oos.Retryable, Cause: "The bot cannot " + task, Fix: "If that lasts, check the API server."}
	if reason := apierrors.ReasonForError(err); reason != "" {
		failure.Cause += " (" + string(reason) + ")"
	}
	if apierrors.IsForbidden(err) {
		failure.Fix = "Give it the ClusterRole of its chart, and check the cluster's admission policies."
	}
	return failure
}
