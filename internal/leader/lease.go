package leader

import (
	"context"
	"errors"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/util/retry"
	"k8s.io/utils/ptr"

	"github.com/noderepair/noderepair/api/v1beta1"
)

// errDeleted keeps client-go from making a new Lease at once, while the last holder may still count on the old one.
var errDeleted = errors.New("the Lease was deleted while another replica held it")

// observedLeases stands between client-go's elector and the API server. It gives each
// call a deadline, keeps this replica on the roster, and learns from every reply.
type observedLeases struct {
	coordinationclient.LeaseInterface
	election *Election
}

func (o observedLeases) Leases(string) coordinationclient.LeaseInterface { return o }

func (o observedLeases) Get(ctx context.Context, name string, options metav1.GetOptions) (*coordinationv1.Lease, error) {
	ctx, cancel := context.WithTimeout(ctx, o.election.Duration/2)
	defer cancel()
	lease, err := o.LeaseInterface.Get(ctx, name, options)
	if err != nil {
		o.election.roster.doubt()
		if apierrors.IsNotFound(err) && o.election.roster.sawOtherWithin(o.election.Duration, o.election.Self.Identity) {
			return nil, errDeleted
		}
		return nil, err
	}
	o.election.roster.inherit(lease)
	if enrolled := lease.DeepCopy(); enrol(enrolled, o.election.Self) {
		// If a renewal gets in first, the next read tries again.
		if enrolled, err = o.LeaseInterface.Update(ctx, enrolled, metav1.UpdateOptions{}); err == nil {
			lease = enrolled
		}
	}
	o.election.observe(lease)
	return lease, nil
}

func (o observedLeases) Create(ctx context.Context, lease *coordinationv1.Lease, options metav1.CreateOptions) (*coordinationv1.Lease, error) {
	return o.hold(ctx, lease, func(ctx context.Context) (*coordinationv1.Lease, error) {
		return o.LeaseInterface.Create(ctx, lease, options)
	})
}

func (o observedLeases) Update(ctx context.Context, lease *coordinationv1.Lease, options metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	return o.hold(ctx, lease, func(ctx context.Context) (*coordinationv1.Lease, error) {
		return o.LeaseInterface.Update(ctx, lease, options)
	})
}

// hold counts the tenure from before the write, and ends it a fifth before any other replica may take the Lease.
func (o observedLeases) hold(ctx context.Context, lease *coordinationv1.Lease, write func(context.Context) (*coordinationv1.Lease, error)) (*coordinationv1.Lease, error) {
	e := o.election
	ctx, cancel := context.WithTimeout(ctx, e.Duration/2)
	defer cancel()
	enrol(lease, e.Self)
	metav1.SetMetaDataAnnotation(&lease.ObjectMeta, annotationNewest, e.Newest().UTC().Format(time.RFC3339Nano))
	sent := time.Now()
	lease, err := write(ctx)
	if err != nil {
		return nil, err
	}
	term := fmt.Sprintf("%s/%d/%d", e.Self.Identity, ptr.Deref(lease.Spec.LeaseTransitions, 0), lease.Spec.AcquireTime.Unix())
	e.tenure.renew(term, sent.Add(e.Duration.Truncate(time.Second)*4/5))
	e.observe(lease)
	return lease, nil
}

func (e *Election) observe(lease *coordinationv1.Lease) {
	holder := ptr.Deref(lease.Spec.HolderIdentity, "")
	e.roster.set(holder, replicasOf(lease))
	if holder != "" && holder != e.Self.Identity {
		e.tenure.lose()
		e.Following()
	}
}

// vacate gives up the Lease if this replica holds it, and its place on the roster if it is leaving.
func (e *Election) vacate(ctx context.Context, leaving bool) error {
	leases := e.Leases.Leases(e.Namespace)
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		lease, err := leases.Get(ctx, v1beta1.LeaseName, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil
		} else if err != nil {
			return err
		}
		holds := ptr.Deref(lease.Spec.HolderIdentity, "") == e.Self.Identity
		if holds {
			lease.Spec.HolderIdentity, lease.Spec.LeaseDurationSeconds = new(""), new(int32(1))
		}
		if struck := leaving && strike(lease, e.Self); holds || struck {
			_, err = leases.Update(ctx, lease, metav1.UpdateOptions{})
		}
		return err
	})
}
