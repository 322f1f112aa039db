// Package retention removes old history from the state file, and old NodeJobs from the cluster.
package retention

import (
	"context"
	"errors"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/noderepair/noderepair/internal/incident"
	"github.com/noderepair/noderepair/internal/store"
)

// The suggested settings.
const (
	DefaultKeepHistory = 90 * 24 * time.Hour
	DefaultKeepJobs    = 30 * 24 * time.Hour
)

const (
	interval    = time.Hour
	passTimeout = 30 * time.Minute
)

// Config is what Run works with.
type Config struct {
	// KeepHistory is how long ended incidents, audit records and outages are kept. Zero is for ever.
	KeepHistory time.Duration
	// KeepJobs is how long closed NodeJobs are kept, and counts as policy.Memory if it is less. Zero is for ever.
	KeepJobs time.Duration

	Store *store.Store
	Jobs  Jobs
	// Node returns the node of that name, or nil, from a cache that has been filled.
	Node func(name string) *corev1.Node
	Now  func() time.Time
	Log  *slog.Logger
}

// Run prunes now and then every hour, until ctx ends. It is for the leader.
func Run(ctx context.Context, config Config) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := config.prune(ctx, config.Now()); err != nil && ctx.Err() == nil {
			config.Log.Warn("could not remove old history; trying again in an hour", "error", err)
		}
	}, interval)
}

func (c *Config) prune(ctx context.Context, now time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()

	var pruned store.Pruned
	var jobs int
	var historyErr, jobsErr error
	if c.KeepHistory > 0 {
		pruned, historyErr = c.Store.Prune(ctx, now.Add(-c.KeepHistory), c.exists)
	}
	if c.KeepJobs > 0 {
		jobs, jobsErr = c.deleteJobs(ctx, now)
	}
	if pruned != (store.Pruned{}) || jobs > 0 {
		c.Log.Info("removed old history", "incidents", pruned.Incidents, "records", pruned.Records, "outages", pruned.Outages, "jobs", jobs)
	}
	return errors.Join(historyErr, jobsErr)
}

func (c *Config) exists(was incident.Node) bool {
	node := c.Node(was.Name)
	return node != nil && node.UID == was.UID
}
