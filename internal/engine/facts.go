package engine

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers"
	"github.com/noderepair/noderepair/internal/diagnosis"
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
		facts.Node, facts.Latched, facts.CordonedBy = identify(node), diagnosis.Latched(node), healers.CordonedBy(node)
		if err := e.Runner.Check(node.Spec.ProviderID); err != nil {
			facts.CannotRepair = err.Error()
		}
	}
	if facts.Jobs, err = e.jobs(ctx, name, uids.Delete("")); err != nil {
		return facts, err
	}
	if exists {
		facts.Faults = e.faults(rules, node, latest, facts.Jobs)
	}
	facts.Probe, facts.Probes = rules.Probe(), map[string]diagnosis.Probe{}
	for i := range facts.Jobs {
		job := &facts.Jobs[i]
		if healers.CanStop(job) {
			facts.Stoppable = append(facts.Stoppable, job.Name)
		}
		if output, _, found := healers.Evidence(job); found {
			facts.Probes[job.Name] = diagnosis.ReadProbe(output)
		}
	}
	facts.WatchedSince = *e.watchedSince.Load()
	facts.Votes, err = e.Store.Votes(latest.ID)
	return facts, err
}

// faults diagnoses the node from its reports and from what its jobs found on it.
func (e *Engine) faults(rules *policy.Rules, node *corev1.Node, latest *incident.Incident, jobs []v1beta1.NodeJob) []policy.Fault {
	events := e.Watcher.Events(node.Name)
	for i := range jobs {
		if output, at, found := healers.Evidence(&jobs[i]); found && jobs[i].Spec.NodeUID == node.UID {
			events = append(events, diagnosis.ReadProbe(output).Events(at)...)
		}
	}
	return rules.Faults(latest.Believed(node), latest.Recent(events), e.Now())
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
