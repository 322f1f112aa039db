package engine

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers"
	"github.com/noderepair/noderepair/internal/diagnosis"
	"github.com/noderepair/noderepair/internal/impact"
	"github.com/noderepair/noderepair/internal/incident"
	"github.com/noderepair/noderepair/internal/policy"
)

// reading is the facts of a pass, and the objects from which more can be worked out.
type reading struct {
	incident.Facts
	node *corev1.Node
	pods []corev1.Pod
}

// read gathers the facts for a pass, given the jobs of the whole fleet. The node, its pods
// and its jobs are read live, so with the API server away nothing is decided on old data.
func (e *Engine) read(ctx context.Context, name string, latest *incident.Incident, rules *policy.Rules, everywhere []*v1beta1.NodeJob) (*reading, error) {
	r := &reading{Facts: incident.Facts{
		Approvals: e.Approvals, Epoch: e.Epoch, Limits: rules.Limits, Protection: rules.Protection, Timing: e.Timing, Rival: rules.Rival, Pause: rules.Pause.At(e.Now()),
		Probe: rules.Operation(policy.OpProbe), Cordon: rules.Operation(policy.OpCordon), Costs: map[impact.Plan]impact.Cost{},
	}}
	node, exists, err := e.Watcher.LiveNode(ctx, name)
	if err != nil {
		e.markGap()
		return nil, err
	}
	uids := sets.New(latest.Node.UID)
	if exists {
		uids.Insert(node.UID)
	}
	if r.Jobs, err = e.jobs(ctx, name, uids.Delete("")); err != nil {
		return nil, err
	}
	if r.Requests, err = e.Store.Requests(name); err != nil {
		return nil, err
	}
	r.readJobs()
	r.Fleet = e.fleetOf(name, everywhere)
	r.WatchedSince, r.Blind = e.watching()
	if trouble := e.Store.Trouble(); trouble != nil {
		r.StoreError = trouble.Error()
	}
	if exists {
		e.readNode(ctx, r, node, latest, rules)
	}
	r.Blips, _ = e.blips.get(name)
	r.Votes, err = e.Store.Votes(latest.ID)
	return r, err
}

func (r *reading) readJobs() {
	r.Probes = map[string]diagnosis.Probe{}
	for i := range r.Jobs {
		job := &r.Jobs[i]
		if healers.CanStop(job) {
			r.Stoppable = append(r.Stoppable, job.Name)
		}
		if output, _, found := healers.Evidence(job); found {
			r.Probes[job.Name] = diagnosis.ReadProbe(output)
		}
	}
}

func (e *Engine) readNode(ctx context.Context, r *reading, node *corev1.Node, latest *incident.Incident, rules *policy.Rules) {
	now := e.Now()
	r.node, r.Node, r.Annotations = node, incident.Identify(node, now), node.Annotations
	r.Latched, r.CordonedBy = diagnosis.Latched(node), healers.CordonedBy(node)
	r.LeftAlone = policy.LeftAlone(node, e.Watcher.Events(node.Name), r.Fleet, now)
	r.Own = e.ownNode(node.Name)
	if err := e.Runner.Check(node.Spec.ProviderID); err != nil {
		r.CannotRepair = err.Error()
	}

	believed, events := latest.Believed(node), e.events(node, latest, r.Jobs)
	r.Faults, r.Requested = rules.Faults(believed, events, now), r.requested(latest, rules, policy.OffersDevices(node))
	if !slices.ContainsFunc(slices.AppendSeq(slices.Clone(r.Faults), maps.Values(r.Requested)), mayDisrupt) {
		return
	}
	var err error
	if r.pods, err = e.Watcher.LivePods(ctx, node.Name); err != nil {
		r.PodsError = err.Error()
		return
	}
	survey := impact.Survey(r.pods, rules.Protection.Selector)
	r.Protected, r.Faults = survey.Protected, rules.FaultsWith(believed, survey.HoldDevices, events, now)
	r.Requested = r.requested(latest, rules, survey.HoldDevices)
}

func mayDisrupt(f policy.Fault) bool {
	return slices.ContainsFunc(f.Ladder, func(step policy.Step) bool { return step.Disruptive() || step.Name == policy.OpRestartKubelet })
}

// events returns what the node has reported, and what its jobs have found on it.
func (e *Engine) events(node *corev1.Node, latest *incident.Incident, jobs []v1beta1.NodeJob) []corev1.Event {
	events := e.Watcher.Events(node.Name)
	for i := range jobs {
		if output, at, found := healers.Evidence(&jobs[i]); found && jobs[i].Spec.NodeUID == node.UID {
			events = append(events, diagnosis.ReadProbe(output).Events(at)...)
		}
	}
	return latest.Recent(events)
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

// decide calls Next, and again with each cost that it asks for.
func (e *Engine) decide(ctx context.Context, latest *incident.Incident, r *reading) incident.Decision {
	for {
		decision := incident.Next(*latest, r.Facts, e.Now())
		if len(decision.Unpriced) == 0 {
			return decision
		}
		plan := decision.Unpriced[0]
		if r.PodsError != "" {
			r.CostError = r.PodsError
		} else if cost, err := e.cost(ctx, r.node, r.pods, r.Protection.Selector, plan); err != nil {
			r.CostError = err.Error()
		} else {
			r.Costs[plan] = cost
		}
	}
}
