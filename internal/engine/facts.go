package engine

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/incident"
	"github.com/noderepair/noderepair/internal/policy"
)

// read gathers the facts for a pass. The node and its jobs are read live, so
// with the API server away nothing is decided on old data.
func (e *Engine) read(ctx context.Context, name string, latest *incident.Incident, rules *policy.Rules) (incident.Facts, error) {
	facts := incident.Facts{Approvals: e.Approvals, Limits: rules.Limits, Fleet: e.Fleet(), Timing: e.Timing}
	node, exists, err := e.Watcher.LiveNode(ctx, name)
	if err != nil {
		e.markGap()
		return facts, err
	}
	uids := sets.New(latest.Node.UID)
	if exists {
		uids.Insert(node.UID)
		facts.Node = identify(node)
		facts.Faults = rules.Faults(node, latest.Recent(e.Watcher.Events(name)), e.Now())
		if err := e.Runner.Check(node.Spec.ProviderID); err != nil {
			facts.CannotRepair = err.Error()
		}
	}
	if facts.Jobs, err = e.jobs(ctx, name, uids.Delete("")); err != nil {
		return facts, err
	}
	facts.WatchedSince = *e.watchedSince.Load()
	facts.Votes, err = e.Store.Votes(latest.ID)
	return facts, err
}

// jobs reads the jobs of those nodes live. The cache adds the others that use
// the name: jobs made by hand, and those of an earlier node.
func (e *Engine) jobs(ctx context.Context, name string, uids sets.Set[types.UID]) ([]v1beta1.NodeJob, error) {
	jobs := slices.DeleteFunc(e.Watcher.Jobs(name), func(job v1beta1.NodeJob) bool {
		return uids.Has(types.UID(job.Labels[v1beta1.LabelNodeUID]))
	})
	for uid := range uids {
		live, err := e.Watcher.LiveJobs(ctx, uid)
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, live...)
	}
	return jobs, nil
}

// readForDispatch also reads the rules and the other nodes' jobs live: a pause
// that kubectl has confirmed must stop the job, however far the cache lags.
func (e *Engine) readForDispatch(ctx context.Context, name string, latest *incident.Incident) (incident.Facts, error) {
	rules, err := e.Watcher.LiveRules(ctx)
	if err != nil {
		return incident.Facts{}, err
	}
	everywhere, err := e.Watcher.LiveJobs(ctx, "")
	if err != nil {
		return incident.Facts{}, err
	}
	facts, err := e.read(ctx, name, latest, e.compile(rules))
	facts.Fleet.Disrupted = disruptedBesides(name, everywhere)
	return facts, err
}
