package retention

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/incident"
	"github.com/noderepair/noderepair/internal/store"
)

const day = 24 * time.Hour

// cluster has one node, w-1, whose UID is "u". A job named "replaced" is made anew after each list.
type cluster struct {
	jobs    []v1beta1.NodeJob
	deleted []string
}

func (c *cluster) List(context.Context, metav1.ListOptions) (*v1beta1.NodeJobList, error) {
	return &v1beta1.NodeJobList{Items: slices.Clone(c.jobs)}, nil
}

func (c *cluster) Delete(_ context.Context, name string, options metav1.DeleteOptions) error {
	uid := types.UID("uid-" + name)
	if name == "replaced" {
		uid = "new"
	}
	if only := options.Preconditions; only != nil && *only.UID != uid {
		return apierrors.NewConflict(corev1.Resource("nodejobs"), name, errors.New("another UID"))
	}
	c.deleted = append(c.deleted, name)
	return nil
}

func (c *cluster) node(name string) *corev1.Node {
	if name != "w-1" {
		return nil
	}
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, UID: "u"}}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func configFor(t *testing.T, c *cluster) Config {
	state, err := store.Open(filepath.Join(t.TempDir(), "state.db"))
	must(t, err)
	t.Cleanup(func() { must(t, state.Close()) })
	return Config{Store: state, Jobs: c, Node: c.node, Now: time.Now, Log: slog.New(slog.DiscardHandler)}
}

func closed(name, node string, age time.Duration) v1beta1.NodeJob {
	return v1beta1.NodeJob{
		ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID("uid-" + name), CreationTimestamp: metav1.NewTime(time.Now().Add(-age))},
		Spec:       v1beta1.NodeJobSpec{NodeName: node},
		Status:     v1beta1.NodeJobStatus{Phase: v1beta1.PhaseSucceeded, Outcome: v1beta1.OutcomeCured},
	}
}

func TestWhichJobsGo(t *testing.T) {
	const old = 40 * day
	running, unjudged, slow := closed("running", "w-2", old), closed("unjudged", "w-2", old), closed("slow", "w-2", old)
	running.Status.Phase, unjudged.Status.Outcome, slow.Status.FinishedAt = v1beta1.PhaseRunning, "", new(metav1.Now())
	jobs := []v1beta1.NodeJob{
		closed("replaced", "w-2", old), running, unjudged, slow, closed("in-use", "w-2", old),
		closed("u-10", "w-1", old), closed("u-9", "w-1", old), closed("u-probe-1", "w-1", old), closed("u-probe-2", "w-1", old),
		closed("earlier-3", "w-1", old), closed("gone-1", "w-2", old), closed("days", "w-2", 2*day), closed("hours", "w-2", 23*time.Hour),
	}
	for keep, want := range map[time.Duration]string{
		0:               "",
		DefaultKeepJobs: "u-9 u-probe-1 earlier-3 gone-1",
		time.Minute:     "u-9 u-probe-1 earlier-3 gone-1 days",
	} {
		c := &cluster{jobs: jobs}
		config := configFor(t, c)
		config.KeepJobs = keep
		must(t, config.Store.SaveIncident(incident.Incident{
			ID: "a", Node: incident.Node{Name: "w-2"}, Problems: []incident.Problem{{State: incident.NeedsHuman}}, Runs: []incident.Run{{Job: "in-use"}},
		}, 0))
		must(t, config.prune(t.Context(), time.Now()))
		if diff := cmp.Diff(want, strings.Join(c.deleted, " ")); diff != "" {
			t.Errorf("keeping %v (-want +got):\n%s", keep, diff)
		}
	}
}

func TestHistoryGoesAsItAges(t *testing.T) {
	for name, c := range map[string]struct {
		keep time.Duration
		uid  types.UID
		left int
	}{
		"an earlier node of the name": {day, "earlier", 0},
		"a node that exists":          {day, "u", 1},
		"not old enough":              {3 * day, "earlier", 1},
		"for ever":                    {0, "earlier", 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			config := configFor(t, &cluster{})
			config.KeepHistory = c.keep
			must(t, config.Store.SaveIncident(incident.Incident{
				ID: "a", Node: incident.Node{Name: "w-1", UID: c.uid}, Problems: []incident.Problem{{State: incident.Healed, EndedAt: time.Now()}},
			}, 0))
			ctx, stop := context.WithTimeout(t.Context(), 2*day)
			defer stop()
			Run(ctx, config)
			if left, err := config.Store.History("", 9); err != nil || len(left) != c.left {
				t.Errorf("%s: %d incidents are left (%v), want %d", name, len(left), err, c.left)
			}
		})
	}
}
