package release

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	fakecoordination "k8s.io/client-go/kubernetes/typed/coordination/v1/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/leader"
)

func leaseRenewed(ago time.Duration) *coordinationv1.Lease {
	return &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ops", Name: v1beta1.LeaseName},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: new("bot-0"), LeaseDurationSeconds: new(int32(15)), RenewTime: &metav1.MicroTime{Time: time.Now().Add(-ago)},
		},
	}
}

// wantRefusal expects an error with the words in it, or no error if there are none.
func wantRefusal(t *testing.T, err error, words string) {
	t.Helper()
	if (err == nil) != (words == "") || err != nil && !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want %q", err, words)
	}
}

func TestARealLeaderIsSeenAndOutlasted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		leases := &fakecoordination.FakeCoordinationV1{Fake: holding()}
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		defer stop()
		election := leader.Election{Leases: leases, Namespace: "ops", Self: leader.Replica{Identity: "bot-0"}, Duration: 15 * time.Second, Newest: time.Now, Log: slog.New(slog.DiscardHandler)}
		ended := make(chan error)
		go func() {
			ended <- election.Run(ctx, func(context.Context, string) error {
				<-ctx.Done()
				return nil
			})
		}()
		synctest.Wait()

		wantRefusal(t, AwaitNoLeader(t.Context(), leases, "ops", 0), "bot-0")
		wantRefusal(t, AwaitNoLeader(t.Context(), leases, "kube-system", 0), "ops/noderepair")
		wantRefusal(t, AwaitNoLeader(t.Context(), leases, "ops", 30*time.Second), "still leads")
		wantRefusal(t, AwaitNoLeader(t.Context(), leases, "ops", time.Minute), "")
		wantRefusal(t, <-ended, "")
	})
}

func TestWhoCountsAsLeading(t *testing.T) {
	forbid := func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, nil, apierrors.NewForbidden(coordinationv1.Resource("leases"), v1beta1.LeaseName, errors.New("no role allows it"))
	}
	renewBehindOurClock := func(clienttesting.Action) (bool, runtime.Object, error) { return true, leaseRenewed(time.Hour), nil }
	for name, tc := range map[string]struct {
		age      time.Duration // of the Lease, if there is one
		verb     string
		reaction clienttesting.ReactionFunc
		patience time.Duration
		want     string
	}{
		"no Lease":                       {},
		"no Lease, and no right to list": {verb: "list", reaction: forbid},
		"a bot that died long ago":       {age: time.Hour},
		"a bot that has just died":       {age: time.Second, want: "still leads"},
		"the same, waited for":           {age: time.Second, patience: time.Minute},
		"a bot whose clock is behind":    {verb: "get", reaction: renewBehindOurClock, want: "still leads"},
		"a Lease that cannot be read":    {verb: "get", reaction: forbid, want: "cannot tell"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				fake := holding()
				if tc.age > 0 {
					fake = holding(leaseRenewed(tc.age))
				}
				fake.PrependReactor(tc.verb, "leases", tc.reaction)
				wantRefusal(t, AwaitNoLeader(t.Context(), &fakecoordination.FakeCoordinationV1{Fake: fake}, "ops", tc.patience), tc.want)
			})
		})
	}
}
