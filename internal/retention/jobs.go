package retention

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/policy"
)

// Jobs is the part of v1beta1.Client.Jobs that is needed.
type Jobs interface {
	List(ctx context.Context, options metav1.ListOptions) (*v1beta1.NodeJobList, error)
	Delete(ctx context.Context, name string, options metav1.DeleteOptions) error
}

func (c *Config) deleteJobs(ctx context.Context, now time.Time) (deleted int, _ error) {
	list, err := c.Jobs.List(ctx, metav1.ListOptions{})
	if err != nil {
		return 0, fmt.Errorf("list NodeJobs: %w", err)
	}
	needed, err := c.needed(list.Items)
	if err != nil {
		return 0, err
	}
	cutoff := now.Add(-max(c.KeepJobs, policy.Memory))
	for i := range list.Items {
		job := &list.Items[i]
		if needed.Has(job.Name) || !closedBefore(job, cutoff) {
			continue
		}
		switch err := c.Jobs.Delete(ctx, job.Name, *metav1.NewPreconditionDeleteOptions(string(job.UID))); {
		case err == nil:
			deleted++
		case !apierrors.IsNotFound(err) && !apierrors.IsConflict(err):
			return deleted, fmt.Errorf("delete NodeJob %s: %w", job.Name, err)
		}
	}
	return deleted, nil
}

func closedBefore(job *v1beta1.NodeJob, cutoff time.Time) bool {
	finished := job.Status.FinishedAt
	return !policy.IsOpen(job) && job.CreationTimestamp.Time.Before(cutoff) && (finished == nil || finished.Time.Before(cutoff))
}

// needed names the jobs that stay whatever their age.
func (c *Config) needed(jobs []v1beta1.NodeJob) (sets.Set[string], error) {
	active, err := c.Store.Active()
	if err != nil {
		return nil, err
	}
	names := c.lastOfEachSeries(jobs)
	for i := range active {
		for _, run := range active[i].Runs {
			names.Insert(run.Job)
		}
	}
	return names, nil
}

// lastOfEachSeries names the jobs from which the next names follow. A name is the node's UID,
// perhaps a word, and a number, and one that was given twice could be taken for the earlier job.
func (c *Config) lastOfEachSeries(jobs []v1beta1.NodeJob) sets.Set[string] {
	type member struct {
		name   string
		number int
	}
	last := map[string]member{}
	for i := range jobs {
		name, node := jobs[i].Name, c.Node(jobs[i].Spec.NodeName)
		if node == nil || !strings.HasPrefix(name, string(node.UID)+"-") {
			continue
		}
		series := name[:strings.LastIndexByte(name, '-')+1]
		if number, err := strconv.ParseInt(name[len(series):], 10, 32); err == nil && int(number) > last[series].number {
			last[series] = member{name, int(number)}
		}
	}
	names := sets.New[string]()
	for _, m := range last {
		names.Insert(m.name)
	}
	return names
}
