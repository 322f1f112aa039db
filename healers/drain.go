package healers

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers/internal/drain"
)

// unansweredAfter is how long past its deadline a drain keeps the node cordoned for people to decide.
const unansweredAfter = 24 * time.Hour

// drain evicts until the deadline in the job's status, and then waits for people. They
// answer by writing that status, so a round that missed their answer cannot be recorded.
func (r *Runner) drain(ctx context.Context, s step) progress {
	status, giveUpAt := r.drainSoFar(s)
	node, instead := r.nodeToDisrupt(ctx, s, giveUpAt)
	switch {
	case instead != nil:
		return *instead
	case r.isPast(status.Deadline.Add(unansweredAfter)):
		return s.callOff("nobody decided within %g hours what to do about the unfinished drain.%s", unansweredAfter.Hours(), firstObstacle(status))
	case len(status.WaivedBy) > 0:
		return s.report(v1beta1.PhaseSucceeded, "%s", waiver(status))
	}

	pods, err := drain.PodsOf(ctx, r.config.Cluster, node.Name)
	if err != nil {
		return r.heldUp(s, "list the node's pods", err, giveUpAt)
	}
	// Pods know their node only by name, so it takes another read to show that these are not a new node's.
	if node, instead = r.nodeToDisrupt(ctx, s, giveUpAt); instead != nil {
		return *instead
	}
	overdue := r.isPast(status.Deadline.Time)
	state := drain.Advance(ctx, r.config.Cluster, drain.Request{
		Pods: pods, Now: r.config.Now(), Unreachable: readiness(node) == corev1.ConditionUnknown,
		// A pod that went now might go for nothing, but the reason that it stays is still wanted.
		DryRun: overdue,
	})
	p := s.reportDrain(state, status.Deadline.Time, overdue)
	p.drain = state.Update(status, r.now())
	return p
}

// drainSoFar also returns until when to wait for the API server. A drain that
// has never seen its pods has nothing to ask people, so it ends at its deadline.
func (r *Runner) drainSoFar(s step) (status v1beta1.DrainStatus, giveUpAt time.Time) {
	if begun := s.job.Status.Drain; begun != nil {
		return *begun.DeepCopy(), begun.Deadline.Add(unansweredAfter)
	}
	deadline := s.dueAt().Add(r.config.DrainTimeout)
	return v1beta1.DrainStatus{Deadline: metav1.NewTime(deadline)}, deadline
}

func (s step) reportDrain(state drain.State, deadline time.Time, overdue bool) progress {
	switch {
	case state.Done():
		return s.report(v1beta1.PhaseSucceeded, "%s", state)
	case overdue:
		return s.report(v1beta1.PhaseRunning, "Evictions stopped at %s, and the node stays cordoned until a person decides. %s", clock(deadline), state)
	}
	return s.report(v1beta1.PhaseRunning, "Draining the node until %s. %s", clock(deadline), state)
}

func waiver(status v1beta1.DrainStatus) string {
	names := make([]string, len(status.WaivedBy))
	for i, approver := range status.WaivedBy {
		names[i] = cmp.Or(approver.Name, approver.ID)
	}
	staying := fmt.Sprintf("%d pods stay", status.Left)
	if status.Left == 1 {
		staying = "1 pod stays"
	}
	return fmt.Sprintf("%s waived the rest of the drain, so %s on the node.", strings.Join(names, " and "), staying)
}

// firstObstacle returns a sentence to append, or nothing.
func firstObstacle(status v1beta1.DrainStatus) string {
	if len(status.Obstacles) == 0 {
		return ""
	}
	return " " + status.Obstacles[0].Message
}

// unblock is for a drain that is over. Its counts and obstacles stay as a record.
func unblock(status *v1beta1.DrainStatus) {
	if status != nil {
		status.BlockedSince = nil
	}
}
