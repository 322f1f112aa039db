package fleet

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/noderepair/noderepair/test/internal/machine"
)

// heartbeatInterval is how often a kubelet posts a status that has not changed.
const heartbeatInterval = 5 * time.Minute

// detectorInterval is how often the detector posts while kubelet is silent. It is
// cut short like the bot's waits, so that a living host shows within them.
const detectorInterval = 2 * time.Second

func (n *Node) postStatus(ctx context.Context, report machine.Report) error {
	changed := report.BootID != n.published.BootID || report.DetectorStarts != n.published.DetectorStarts ||
		!slices.Equal(report.Conditions, n.published.Conditions)
	interval := heartbeatInterval
	if !report.KubeletUp {
		interval = detectorInterval
	}
	heartbeatDue := report.DetectorUp && time.Since(n.postedAt) > interval
	if !changed && !heartbeatDue {
		return nil
	}
	nodes := n.fleet.client.CoreV1().Nodes()
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		node, err := nodes.Get(ctx, n.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if node.UID != n.uid {
			return ErrDeleted
		}
		now := metav1.Now()
		applyChanges(&node.Status, n.published, report, now)
		if _, err := nodes.UpdateStatus(ctx, node, metav1.UpdateOptions{FieldManager: kubelet}); err != nil {
			return err
		}
		n.postedAt = now.Time
		return nil
	})
}

// applyChanges writes only what differs between the reports, so what a person patched in stays.
func applyChanges(status *corev1.NodeStatus, before, after machine.Report, now metav1.Time) {
	if after.BootID != before.BootID {
		status.NodeInfo.BootID = after.BootID
	}
	status.Conditions = slices.DeleteFunc(status.Conditions, func(live corev1.NodeCondition) bool {
		return findCondition(before.Conditions, live.Type) != nil && findCondition(after.Conditions, live.Type) == nil
	})
	for _, condition := range after.Conditions {
		reset := after.DetectorStarts != before.DetectorStarts && machine.FromLog(condition.Type)
		if reset || !slices.Contains(before.Conditions, condition) {
			setCondition(status, condition, now)
		}
		live := findCondition(status.Conditions, condition.Type)
		if reset {
			live.LastTransitionTime = now
		}
		if live != nil && (after.KubeletUp || after.DetectorUp && machine.FromDetector(condition.Type)) {
			live.LastHeartbeatTime = now
		}
	}
}

func setCondition(status *corev1.NodeStatus, want corev1.NodeCondition, now metav1.Time) {
	live := findCondition(status.Conditions, want.Type)
	if live == nil {
		want.LastHeartbeatTime, want.LastTransitionTime = now, now
		status.Conditions = append(status.Conditions, want)
		return
	}
	if live.Status != want.Status {
		live.LastTransitionTime = now
	}
	live.Status, live.Reason, live.Message = want.Status, want.Reason, want.Message
}

func findCondition(conditions []corev1.NodeCondition, kind corev1.NodeConditionType) *corev1.NodeCondition {
	for i := range conditions {
		if conditions[i].Type == kind {
			return &conditions[i]
		}
	}
	return nil
}

// Readiness returns the status of the Ready condition, which is Unknown if there is none.
func Readiness(conditions []corev1.NodeCondition) corev1.ConditionStatus {
	if ready := findCondition(conditions, corev1.NodeReady); ready != nil {
		return ready.Status
	}
	return corev1.ConditionUnknown
}
