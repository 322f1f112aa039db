package leader

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
)

const duration = 15 * time.Second

// etcd holds one Lease, and refuses a stale write.
type etcd struct {
	mu     sync.Mutex
	lease  *coordinationv1.Lease
	writes int
}

// replica is an Election, with a way to the Lease that can be cut.
type replica struct {
	coordinationclient.LeaseInterface
	*etcd
	election      *Election
	cut, working  atomic.Bool
	stepAside     chan struct{}
	stop          func()
	term          atomic.Value
	sawAnotherLed atomic.Bool
}

func (r *replica) Leases(string) coordinationclient.LeaseInterface { return r }

func (r *replica) Get(ctx context.Context, name string, _ metav1.GetOptions) (*coordinationv1.Lease, error) {
	if r.cut.Load() {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lease == nil {
		return nil, apierrors.NewNotFound(coordinationv1.Resource("leases"), name)
	}
	return r.lease.DeepCopy(), nil
}

func (r *replica) Create(ctx context.Context, lease *coordinationv1.Lease, _ metav1.CreateOptions) (*coordinationv1.Lease, error) {
	return r.Update(ctx, lease, metav1.UpdateOptions{})
}

func (r *replica) Update(ctx context.Context, lease *coordinationv1.Lease, _ metav1.UpdateOptions) (*coordinationv1.Lease, error) {
	if r.cut.Load() {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lease != nil && r.lease.ResourceVersion != lease.ResourceVersion {
		return nil, apierrors.NewConflict(coordinationv1.Resource("leases"), lease.Name, errors.New("stale"))
	}
	r.writes++
	r.lease = lease.DeepCopy()
	r.lease.ResourceVersion = strconv.Itoa(r.writes)
	return r.lease.DeepCopy(), nil
}

func (e *etcd) start(t *testing.T, identity string) *replica {
	return e.startWith(t, identity, time.Unix(2, 0))
}

func (e *etcd) startWith(t *testing.T, identity string, newest time.Time) *replica {
	r := &replica{etcd: e, stepAside: make(chan struct{})}
	r.election = &Election{
		Leases: r, Self: Replica{identity, identity + ":1", "key of " + identity}, Duration: duration, Newest: func() time.Time { return newest },
		Following: func() { r.sawAnotherLed.Store(true) }, Log: slog.New(slog.DiscardHandler),
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		err := r.election.Run(ctx, func(leading context.Context, term string) error {
			r.term.Store(term)
			r.working.Store(true)
			defer r.working.Store(false)
			select {
			case <-r.stepAside:
				return ErrStepAside
			case <-leading.Done():
			case <-ctx.Done():
			}
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	})
	r.stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(r.stop)
	synctest.Wait()
	return r
}

// elapse runs on the bubble's clock, and requires that no two ever act at once.
func elapse(t *testing.T, d time.Duration, replicas ...*replica) {
	t.Helper()
	for end := time.Now().Add(d); time.Now().Before(end); {
		<-time.After(100 * time.Millisecond)
		synctest.Wait()
		acting := 0
		for _, r := range replicas {
			if r.working.Load() || r.election.Holds() {
				acting++
			}
		}
		if acting > 1 {
			t.Fatal("two replicas act")
		}
	}
}

func pair(t *testing.T, test func(t *testing.T, a, b *replica)) {
	synctest.Test(t, func(t *testing.T) {
		e := &etcd{}
		a, b := e.start(t, "a"), e.start(t, "b")
		elapse(t, duration, a, b)
		wantLeader(t, a, b)
		test(t, a, b)
	})
}

func wantLeader(t *testing.T, leader, standby *replica) {
	t.Helper()
	if !leader.working.Load() || standby.working.Load() {
		t.Fatalf("%s does not lead alone", leader.election.Self.Identity)
	}
}

func TestStandbyLeadsWithin30SecondsOfTheLeadersSilence(t *testing.T) {
	pair(t, func(t *testing.T, a, b *replica) {
		a.cut.Store(true)
		elapse(t, 25*time.Second, a, b)
		wantLeader(t, b, a)
		if got := a.election.Leaders(); len(got) != 1 || got[0] != b.election.Self || a.term.Load() == b.term.Load() {
			t.Errorf("the old leader would ask %v, and the terms are %v and %v", got, a.term.Load(), b.term.Load())
		}
	})
}

func TestLeaderStopsAtItsFirstSightOfAnother(t *testing.T) {
	pair(t, func(t *testing.T, a, _ *replica) {
		a.mu.Lock()
		a.lease.Spec.HolderIdentity, a.lease.ResourceVersion = new("thief"), "stolen"
		a.mu.Unlock()
		elapse(t, duration/8+time.Second/2)
		if a.working.Load() || a.election.Holds() || !a.sawAnotherLed.Load() {
			t.Error("it has not stopped")
		}
	})
}

func TestSteppingAsideAndStoppingPassTheLeaseOn(t *testing.T) {
	pair(t, func(t *testing.T, a, b *replica) {
		a.stepAside <- struct{}{}
		elapse(t, duration/3, a, b)
		wantLeader(t, b, a)
		elapse(t, duration, a, b)
		b.stop()
		elapse(t, duration/3, a, b)
		wantLeader(t, a, b)
		if peers := a.election.Peers(); len(peers) != 0 {
			t.Errorf("peers = %v, want none", peers)
		}
	})
}

func TestOutageOfTheAPIServerKeepsTheTerm(t *testing.T) {
	pair(t, func(t *testing.T, a, b *replica) {
		term := a.term.Load()
		b.stop()
		a.cut.Store(true)
		elapse(t, duration)
		wasWorking := a.working.Load()
		a.cut.Store(false)
		elapse(t, duration)
		if wantLeader(t, a, b); wasWorking || a.term.Load() != term {
			t.Errorf("working without the Lease: %t; terms %v and %v", wasWorking, term, a.term.Load())
		}
	})
}

func TestRestartedLeaderGivesWayOnlyIfItsFileIsOld(t *testing.T) {
	pair(t, func(t *testing.T, a, b *replica) {
		a.cut.Store(true)
		same := a.start(t, "a")
		wantLeader(t, same, b)
		same.cut.Store(true)
		old := a.startWith(t, "a", time.Unix(1, 0))
		elapse(t, 2*duration, b, old)
		wantLeader(t, b, old)
	})
}

func TestDeletedLeaseIsNotTakenFromALiveLeader(t *testing.T) {
	pair(t, func(t *testing.T, a, b *replica) {
		a.cut.Store(true)
		a.mu.Lock()
		a.lease = nil
		a.mu.Unlock()
		elapse(t, 2*duration, a, b)
		wantLeader(t, b, a)
	})
}

func TestReplicaWithANewFileGivesWayToTheStandby(t *testing.T) {
	pair(t, func(t *testing.T, a, b *replica) {
		a.cut.Store(true)
		wiped := a.start(t, "a-wiped")
		elapse(t, 2*duration, a, b, wiped)
		wantLeader(t, b, wiped)
	})
}
