package healers

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers/internal/oos"
)

// nodeToActOn reads the node live before anything is done to it.
// If the step is not to be taken now, it returns what to record instead.
func (r *Runner) nodeToActOn(ctx context.Context, s step, deadline time.Time) (*corev1.Node, *progress) {
	node, err := r.claimOf(s.job).node(ctx)
	switch {
	case errors.Is(err, errNodeGone), errors.Is(err, errNoCluster):
		return nil, new(s.callOff("%v.", err))
	case err != nil:
		return nil, new(r.heldUp(s, "read the node", err, deadline))
	case !r.config.MayAct():
		return nil, new(r.heldUp(s, "confirm that it still leads", nil, deadline))
	}
	return node, nil
}

// nodeToDisrupt is nodeToActOn for a cordon, an eviction or a reboot.
func (r *Runner) nodeToDisrupt(ctx context.Context, s step, deadline time.Time) (*corev1.Node, *progress) {
	node, instead := r.nodeToActOn(ctx, s, deadline)
	switch {
	case instead != nil:
		return nil, instead
	case plans(s.job, v1beta1.ActionReboot) && hasRebooted(s.job, node):
		return nil, new(s.report(v1beta1.PhaseSucceeded, skippedReboot))
	case wasUncordoned(s.job, node):
		return nil, new(s.callOff("somebody uncordoned the node.").because(v1beta1.ReasonUncordoned))
	}
	return node, nil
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
	ending := "did not run"
	if s.job.Status.Drain != nil && !plans(s.job, v1beta1.ActionReboot) {
		ending = "was stopped" // the drain was all there was to do, and pods may have gone
	}
	return s.report(v1beta1.PhaseCancelled, "%s %s, because %s", s.job.Spec.Operation, ending, fmt.Sprintf(format, args...))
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
	until := clock(deadline)
	if deadline.Sub(s.dueAt()) >= unansweredAfter {
		until += deadline.UTC().Format(" on 2 January")
	}
	return s.report(phase, "%s, and keeps trying until %s. %s", failure.Cause, until, failure.Fix)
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
