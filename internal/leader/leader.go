// Package leader picks, with a Lease, the one replica that acts.
package leader

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

const leaseName = "noderepair"

// Election is one replica's part in the election.
type Election struct {
	Leases    coordinationv1.LeasesGetter
	Namespace string
	// Identity should survive a restart, so that the replica takes its Lease back without waiting.
	Identity string
	Duration time.Duration
	// Following is called when this replica sees another lead, and again after each term of its own.
	Following func()
	Log       *slog.Logger
}

// Work is what the leader does until ctx ends. The term stays the same for as
// long as no other replica has led, across restarts too.
type Work func(ctx context.Context, term string) error

// Run does the work whenever this replica leads, until ctx ends or the work fails.
func (e Election) Run(ctx context.Context, work Work) error {
	if _, _, err := e.lock().Get(ctx); apierrors.IsForbidden(err) {
		return fmt.Errorf("the bot may not read its Lease. Install the chart's RBAC: %w", err)
	}
	defer e.release(ctx)
	for ctx.Err() == nil {
		if err := e.serveTerm(ctx, work); err != nil {
			return err
		}
	}
	return nil
}

// serveTerm waits to be elected, and works until the Lease is lost.
func (e Election) serveTerm(ctx context.Context, work Work) error {
	elected := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock:          e.lock(),
		LeaseDuration: e.Duration,
		RenewDeadline: e.Duration * 2 / 3,
		RetryPeriod:   e.Duration / 8,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(leading context.Context) { elected <- leading },
			OnStoppedLeading: func() {},
			OnNewLeader: func(identity string) {
				if identity != "" && identity != e.Identity {
					e.Following()
				}
			},
		},
	})
	if err != nil {
		return err
	}
	campaign, stop := context.WithCancel(ctx)
	over := make(chan struct{})
	go func() {
		defer close(over)
		elector.Run(campaign)
	}()
	defer func() {
		stop()
		<-over
	}()

	e.Log.Info("waiting to lead", "lease", e.Namespace+"/"+leaseName, "identity", e.Identity)
	select {
	case <-over:
		return nil
	case leading := <-elected:
		return e.lead(leading, work)
	}
}

func (e Election) lead(ctx context.Context, work Work) error {
	record, _, err := e.lock().Get(ctx)
	if err != nil {
		e.Log.Warn("could not read the Lease, so standing again", "error", err)
		return nil
	}
	term := fmt.Sprintf("%s/%d/%d", e.Identity, record.LeaderTransitions, record.AcquireTime.Unix())
	e.Log.Info("leading", "term", term)
	defer e.Log.Info("no longer leading")

	err = work(ctx, term)
	select {
	case <-ctx.Done():
		return nil // whatever failed was cut short by the end of the term
	default:
		return err
	}
}

// release lets a standby take over without waiting. client-go's ReleaseOnCancel
// is not used, because it lets go before the work has stopped.
func (e Election) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), e.Duration/3)
	defer cancel()
	lock := e.lock()
	record, _, err := lock.Get(ctx)
	if err != nil || record.HolderIdentity != e.Identity {
		return
	}
	record.HolderIdentity, record.LeaseDurationSeconds = "", 1
	if err := lock.Update(ctx, *record); err != nil {
		e.Log.Warn("could not release the Lease, so it will expire", "error", err)
	}
}

func (e Election) lock() resourcelock.Interface {
	return &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: e.Namespace, Name: leaseName},
		Client:     e.Leases,
		LockConfig: resourcelock.ResourceLockConfig{Identity: e.Identity},
	}
}
