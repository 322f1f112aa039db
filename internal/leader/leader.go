// Package leader picks, with a Lease, the one replica that acts.
package leader

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/noderepair/noderepair/api/v1beta1"
)

// Election is one replica's part in the election.
type Election struct {
	Leases    coordinationv1.LeasesGetter
	Namespace string
	// Self is what the other replicas learn of this one. Its identity should survive
	// a restart, so that the replica takes its Lease back without waiting.
	Self     Replica
	Duration time.Duration
	// Newest is how far this replica's history goes. The leader keeps its own on the Lease.
	Newest func() time.Time
	// Following is called whenever this replica sees another lead.
	Following func()
	Log       *slog.Logger

	tenure tenure
	roster roster
}

// Work is what the leader does. Its context ends with the Lease, and not with that of Run, so
// that it can hand over while it still leads. The term stays the same for as long as no other
// replica has led, across restarts too.
type Work func(leading context.Context, term string) error

// ErrStepAside is what Work returns to have another replica lead.
var ErrStepAside = errors.New("another replica is to lead")

// Run does the work whenever this replica leads, until ctx ends and the work has returned, or the work fails.
func (e *Election) Run(ctx context.Context, work Work) error {
	if _, _, err := e.lock().Get(ctx); apierrors.IsForbidden(err) {
		return fmt.Errorf("the bot may not read its Lease. Install the chart's RBAC: %w", err)
	}
	defer e.release(ctx, true)
	e.giveWay(ctx)
	for ctx.Err() == nil {
		if err := e.serveTerm(ctx, work); errors.Is(err, ErrStepAside) {
			e.release(ctx, false)
			e.standBack(ctx, e.Duration*2/3)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Holds reports whether no other replica can be leading yet. It is for just before an effect.
func (e *Election) Holds() bool { return e.tenure.holds() }

func (e *Election) retryPeriod() time.Duration { return e.Duration / 8 }

// giveWay lets a standby win against a replica that has only just started, and whose state file may be the older.
// A standby needs two thirds of a Lease to see it change and to take it, and a whole one more if it must first expire.
func (e *Election) giveWay(ctx context.Context) {
	holder, standbys := e.roster.standbysBesides(e.Self.Identity)
	switch {
	case standbys == 0:
	case holder != e.Self.Identity:
		e.standBack(ctx, e.Duration*2/3)
	case e.Newest().Before(e.Inherited()):
		e.standBack(ctx, e.Duration*5/3)
	}
}

// standBack keeps the roster current meanwhile.
func (e *Election) standBack(ctx context.Context, length time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, length)
	defer cancel()
	wait.UntilWithContext(ctx, func(ctx context.Context) { _, _, _ = e.lock().Get(ctx) }, e.retryPeriod())
}

// serveTerm waits to be elected, and works until the Lease is lost.
func (e *Election) serveTerm(ctx context.Context, work Work) error {
	elected := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock:          e.lock(),
		LeaseDuration: e.Duration,
		RenewDeadline: e.Duration * 2 / 3,
		RetryPeriod:   e.retryPeriod(),
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(leading context.Context) { elected <- leading },
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return err
	}
	campaign, stop := context.WithCancel(context.WithoutCancel(ctx))
	over := make(chan struct{})
	go func() {
		defer close(over)
		elector.Run(campaign)
	}()
	defer func() {
		stop()
		<-over
	}()

	e.Log.Info("waiting to lead", "lease", e.Namespace+"/"+v1beta1.LeaseName, "identity", e.Self.Identity)
	select {
	case <-ctx.Done():
		return nil
	case <-over:
		return nil
	case leading := <-elected:
		return e.lead(leading, work)
	}
}

func (e *Election) lead(ctx context.Context, work Work) error {
	ctx, term, end := e.tenure.begin(ctx)
	defer end()
	e.Log.Info("leading", "term", term)
	defer e.Log.Info("no longer leading")

	err := work(ctx, term)
	select {
	case <-ctx.Done():
		return nil // whatever failed was cut short by the end of the term
	default:
		return err
	}
}

// release lets a standby take over without waiting. client-go's ReleaseOnCancel
// is not used, because it lets go before the work has stopped.
func (e *Election) release(ctx context.Context, leaving bool) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), e.Duration/3)
	defer cancel()
	e.tenure.lose()
	if err := e.vacate(ctx, leaving); err != nil {
		e.Log.Warn("could not release the Lease, so it will expire", "error", err)
	}
}

func (e *Election) lock() resourcelock.Interface {
	return &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: e.Namespace, Name: v1beta1.LeaseName},
		Client:     observedLeases{e.Leases.Leases(e.Namespace), e},
		LockConfig: resourcelock.ResourceLockConfig{Identity: e.Self.Identity},
	}
}
