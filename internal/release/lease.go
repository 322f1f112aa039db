package release

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/utils/ptr"

	"github.com/noderepair/noderepair/api/v1beta1"
)

// AwaitNoLeader returns nil once no bot leads, and an error if one still does
// when patience has run out. A bot would take its lifted cordons for a person's no.
func AwaitNoLeader(ctx context.Context, leases coordinationclient.LeasesGetter, namespace string, patience time.Duration) error {
	deadline := time.Now().Add(patience)
	for {
		lease, err := liveLease(ctx, leases, namespace)
		switch {
		case err != nil:
			return fmt.Errorf("cannot tell whether a bot still leads, so nothing was changed. Check that you may get the Lease %s/%s: %w", namespace, v1beta1.LeaseName, err)
		case lease == nil:
			return nil
		case !time.Now().Before(deadline):
			return fmt.Errorf("a bot still leads (%s, by the Lease %s/%s), so nothing was changed. "+
				"Uninstall it or scale it to 0 first. If it is stopping, give it time with --wait 2m", *lease.Spec.HolderIdentity, lease.Namespace, lease.Name)
		}
		if err := pause(ctx, min(time.Second, time.Until(deadline))); err != nil {
			return err
		}
	}
}

// liveLease returns the Lease of a bot that leads, or nil.
func liveLease(ctx context.Context, leases coordinationclient.LeasesGetter, namespace string) (*coordinationv1.Lease, error) {
	lease, err := heldLease(ctx, leases, namespace)
	if err != nil || lease == nil {
		return nil, err
	}
	term := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
	if renewed := lease.Spec.RenewTime; renewed != nil && time.Since(renewed.Time) < term {
		return lease, nil
	}
	// This machine's clock may be ahead of the bot's. A leader renews eight times in a term.
	if err := pause(ctx, term/3); err != nil {
		return nil, err
	}
	again, err := heldLease(ctx, leases, namespace)
	if err != nil || again == nil || again.Spec.RenewTime.Equal(lease.Spec.RenewTime) {
		return nil, err
	}
	return again, nil
}

// heldLease returns the bot's Lease if it names a holder. Where the namespace has
// none, it looks in the others if it may, since --namespace is easily forgotten.
func heldLease(ctx context.Context, leases coordinationclient.LeasesGetter, namespace string) (*coordinationv1.Lease, error) {
	lease, err := leases.Leases(namespace).Get(ctx, v1beta1.LeaseName, metav1.GetOptions{})
	if err == nil {
		return lastRenewed(*lease), nil
	} else if !apierrors.IsNotFound(err) {
		return nil, err
	}
	others, err := leases.Leases(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + v1beta1.LeaseName})
	switch {
	case apierrors.IsForbidden(err):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return lastRenewed(others.Items...), nil
}

// lastRenewed picks among the Leases that name a holder.
func lastRenewed(leases ...coordinationv1.Lease) (last *coordinationv1.Lease) {
	for _, lease := range leases {
		if ptr.Deref(lease.Spec.HolderIdentity, "") != "" && (last == nil || last.Spec.RenewTime.Before(lease.Spec.RenewTime)) {
			last = &lease
		}
	}
	return last
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
