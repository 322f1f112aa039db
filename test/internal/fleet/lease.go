package fleet

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationapply "k8s.io/client-go/applyconfigurations/coordination/v1"
	metaapply "k8s.io/client-go/applyconfigurations/meta/v1"
)

// A kubelet's defaults.
const (
	leaseSeconds  = 40
	renewInterval = 10 * time.Second
)

// keepLease renews the Lease when it is due, and at once when the kubelet has just come back.
func (n *Node) keepLease(ctx context.Context, node *corev1.Node) error {
	if n.published.KubeletUp && time.Since(n.renewedAt) < renewInterval {
		return nil
	}
	if n.published.KubeletUp && time.Since(n.renewedAt) > leaseSeconds*time.Second {
		// This process was stalled, so the node controller may have set the
		// conditions to Unknown. Forgetting them has them all posted again.
		n.published.Conditions = nil
	}
	return n.renewLease(ctx, node)
}

func (n *Node) renewLease(ctx context.Context, node *corev1.Node) error {
	now := time.Now()
	lease := coordinationapply.Lease(n.Name, corev1.NamespaceNodeLease).
		WithOwnerReferences(metaapply.OwnerReference().WithAPIVersion("v1").WithKind("Node").WithName(n.Name).WithUID(node.UID)).
		WithSpec(coordinationapply.LeaseSpec().
			WithHolderIdentity(n.Name).
			WithLeaseDurationSeconds(leaseSeconds).
			WithRenewTime(metav1.NewMicroTime(now)))
	leases := n.fleet.client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	if _, err := leases.Apply(ctx, lease, metav1.ApplyOptions{FieldManager: kubelet, Force: true}); err != nil {
		return err
	}
	n.renewedAt = now
	return nil
}
