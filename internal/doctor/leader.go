package doctor

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/noderepair/noderepair/api/v1beta1"
)

// maxRenewalWait keeps the wait for a renewal inside the check's deadline.
const maxRenewalWait = 5 * time.Second

func (e *exam) leader(ctx context.Context) Result {
	lease, err := e.coordination.Leases(e.Namespace).Get(ctx, v1beta1.LeaseName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		lease = &coordinationv1.Lease{}
	} else if err != nil {
		return e.unread("the Lease", err)
	}
	holder := ptr.Deref(lease.Spec.HolderIdentity, "")
	e.holder.Store(&holder)

	age := time.Since(ptr.Deref(lease.Spec.RenewTime, metav1.MicroTime{}).Time)
	duration := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
	fix := "See the bot's log: kubectl -n " + e.Namespace + " logs -l " + ownSelector
	switch {
	case holder != "" && age.Abs() < duration:
		return ok("%s leads, and renewed its Lease %s ago", holder, max(age, 0).Round(time.Second))
	case e.Place == InBot:
		return skipped("the election is still open")
	case holder == "":
		return failed("no replica holds the Lease %s/%s, so nothing is watched or repaired", e.Namespace, v1beta1.LeaseName).fix(fix)
	case e.isRenewed(ctx, lease, duration):
		return ok("%s leads, though its clock and this one differ by %s", holder, age.Abs().Round(time.Second))
	}
	return failed("%s has not renewed its Lease for %s, and no replica has taken over", holder, age.Abs().Round(time.Second)).fix(fix)
}

// isRenewed waits for two of the leader's renewals, which is proof of life whatever the clocks say.
func (e *exam) isRenewed(ctx context.Context, before *coordinationv1.Lease, duration time.Duration) bool {
	if !pause(ctx, min(duration/4, maxRenewalWait)) {
		return false
	}
	after, err := e.coordination.Leases(e.Namespace).Get(ctx, v1beta1.LeaseName, metav1.GetOptions{})
	return err == nil && ptr.Deref(after.Spec.HolderIdentity, "") != "" && !after.Spec.RenewTime.Equal(before.Spec.RenewTime)
}
