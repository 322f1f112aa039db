package incident_test

import (
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/impact"
	"github.com/noderepair/noderepair/internal/incident"
	"github.com/noderepair/noderepair/internal/policy"
)

// fleet plays the cluster, Slack and the engine around the pure core.
type fleet struct {
	t       *rapid.T
	reached map[string]int
	now     time.Time
	setup   setup
	rules   *policy.Rules
	census  *policy.Census
	nodes   []*machine
	jobs    []*v1beta1.NodeJob
	people  map[string]approvals.Standing
	term    int

	blind, slackDown, oosDown bool
	watchedSince              time.Time
}

// machine is the truth about one node, and what the bot has stored about it.
type machine struct {
	name, pool, zone, instance string
	uid                        types.UID
	boots                      int
	createdAt                  time.Time
	controlPlane               bool
	faults                     map[string]bool
	annotations                map[string]string
	taint                      string
	// mark names the job that has cordoned the node.
	mark                            string
	cordoned, theirCordon, theirPin bool

	protected, grave                            []string
	drainBlocks, podsUnreadable, costUnreadable bool

	inc   incident.Incident
	votes map[string][]approvals.Vote
	blips []time.Time
	wake  time.Time
	// node and found are kept until the node or the rules change, since diagnosis is most of a pass's time.
	node  *corev1.Node
	found []policy.Fault
	record
}

var installApprovers = []string{"UANN", "UBOB", "UBOT", "UGUEST", "SONCALL"}

func newFleet(t *rapid.T, reached map[string]int) *fleet {
	f := &fleet{t: t, reached: reached, now: time.Date(2026, 1, 5, 3, 20, 0, 0, time.UTC), census: policy.NewCensus(), people: map[string]approvals.Standing{
		"UANN": {}, "UBOB": {}, "UCAT": {Groups: []string{"SONCALL"}}, "UVIEWER": {}, "UBOT": {Bot: true}, "UGUEST": {Outsider: true},
	}}
	f.setup = setup{barRequester: f.oneIn(2), rules: map[string]*rule{}}
	for _, key := range faultKeys {
		f.setup.rules[key] = f.drawRule()
	}
	f.drawLimits()
	for i := range 6 {
		m := &machine{name: fmt.Sprint("node-", i), pool: fmt.Sprint("pool-", i/3), zone: fmt.Sprint("zone-", i%2), controlPlane: i%3 == 0}
		m.join(f.now.Add(-time.Hour))
		m.drainBlocks = f.oneIn(2)
		f.nodes = append(f.nodes, m)
	}
	f.recompile()
	return f
}

// join puts a new machine under the name.
func (m *machine) join(now time.Time) {
	*m = machine{
		name: m.name, pool: m.pool, zone: m.zone, controlPlane: m.controlPlane, inc: m.inc, createdAt: now,
		uid: types.UID(fmt.Sprintf("%s%d", m.name[5:], now.Unix()%1e7)), instance: "i-" + m.name,
		faults: map[string]bool{}, annotations: map[string]string{}, votes: map[string][]approvals.Vote{}, record: newRecord(),
	}
}

func (f *fleet) recompile() {
	f.rules = f.setup.compile()
	for _, m := range f.nodes {
		f.report(m)
	}
}

// report brings the Node and the census up to date with the machine.
func (f *fleet) report(m *machine) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{
		Name: m.name, UID: m.uid, CreationTimestamp: metav1.NewTime(m.createdAt), Annotations: m.annotations,
		Labels: map[string]string{"alibabacloud.com/nodepool-id": m.pool, corev1.LabelTopologyZone: m.zone},
	}, Spec: corev1.NodeSpec{ProviderID: m.instance}}
	if m.controlPlane {
		node.Labels["node-role.kubernetes.io/control-plane"] = ""
	}
	if m.taint != "" {
		node.Spec.Taints = []corev1.Taint{{Key: m.taint}}
	}
	node.Status.NodeInfo.BootID = fmt.Sprint(m.boots)
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	for _, key := range slices.Sorted(maps.Keys(m.faults)) {
		if key == silent {
			node.Status.Conditions[0].Status = corev1.ConditionUnknown
		} else {
			node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{Type: corev1.NodeConditionType(conditionOf[key]), Status: corev1.ConditionTrue})
		}
	}
	m.node, m.found = node, f.rules.Faults(node, nil, f.now)
	f.census.Set(m.name, policy.MemberOf(node, len(m.found) > 0))
}

func (f *fleet) approvals() approvals.Policy {
	p := approvals.Policy{Approvers: installApprovers, Term: fmt.Sprint(f.term)}
	if !f.slackDown {
		p.People = f.people
	}
	return p
}

func (f *fleet) facts(m *machine) incident.Facts {
	m.node.Spec.Unschedulable = m.cordoned
	facts := incident.Facts{
		Node: incident.Identify(m.node, f.now), Faults: m.found, Annotations: m.annotations, CordonedBy: m.mark, Blips: m.blips,
		Cordon: f.rules.Operation(policy.OpCordon), Limits: f.rules.Limits, Protection: f.rules.Protection, Timing: timing,
		Votes: m.votes[m.inc.ID], Approvals: f.approvals(), Blind: f.blind, WatchedSince: f.gapEnd(), Protected: m.protected,
		Fleet: f.census.Fleet(m.name, f.jobs, f.now.Add(-timing.JoinGrace), f.now), Costs: map[impact.Plan]impact.Cost{},
	}
	facts.LeftAlone = policy.LeftAlone(m.node, nil, facts.Fleet, f.now)
	if m.podsUnreadable {
		facts.Protected, facts.PodsError = nil, "The API server refused."
	}
	for _, job := range f.jobsOf(m) {
		facts.Jobs = append(facts.Jobs, *job)
		if canStop(job) {
			facts.Stoppable = append(facts.Stoppable, job.Name)
		}
	}
	return facts
}

func (f *fleet) gapEnd() time.Time {
	if f.blind {
		return f.now
	}
	return f.watchedSince
}

func (f *fleet) jobsOf(m *machine) []*v1beta1.NodeJob {
	return slices.DeleteFunc(slices.Clone(f.jobs), func(job *v1beta1.NodeJob) bool { return job.Spec.NodeName != m.name })
}

func (f *fleet) decide(m *machine) incident.Decision {
	for facts := f.facts(m); ; {
		decision := incident.Next(m.inc, facts, f.now)
		switch {
		case len(decision.Unpriced) == 0:
			return decision
		case m.podsUnreadable || m.costUnreadable:
			facts.CostError = "The API server refused."
		default:
			facts.Costs[decision.Unpriced[0]] = impact.Cost{Grave: m.grave}
		}
	}
}

// pass reports whether another may get further. One that crashes has committed its decision, and done nothing else.
func (f *fleet) pass(m *machine, crashes bool) bool {
	if !m.inc.Active() && len(m.faults)+len(m.annotations) == 0 && m.mark == "" && !slices.ContainsFunc(f.jobsOf(m), policy.IsOpen) {
		return false
	}
	before, decision := m.inc, f.decide(m)
	m.inc, m.blips, m.wake = decision.Incident, decision.Blips, decision.Wake
	f.checkDecision(m, &before)
	if crashes {
		return true
	}
	moved := decision.Create || decision.Release || !slices.EqualFunc(before.Problems, m.inc.Problems, func(a, b incident.Problem) bool {
		return a.Wait.Reason == b.Wait.Reason
	})
	for key, value := range decision.Annotate {
		if delete(m.annotations, key); value != nil {
			m.annotations[key] = *value
		}
	}
	if decision.Create {
		job := &v1beta1.NodeJob{ObjectMeta: metav1.ObjectMeta{Name: m.inc.Intent.Job, CreationTimestamp: metav1.NewTime(f.now)}, Spec: m.inc.Intent.Spec}
		f.checkStart(m, job)
		job.Status.Phase, f.jobs = v1beta1.PhasePending, append(f.jobs, job)
	}
	if decision.Release {
		f.reached["released"]++
		m.lift(m.mark)
	}
	for _, order := range decision.Orders {
		moved = f.carryOut(m, order) || moved
	}
	f.checkTheirMarks(m)
	return moved
}

// catchUp does passes until only time or a person can change anything.
func (f *fleet) catchUp() {
	for _, m := range f.nodes {
		for passes := 0; f.pass(m, false); passes++ {
			if passes > 40 {
				f.t.Fatalf("%s never comes to rest: %+v", m.name, m.inc.Problems)
			}
		}
	}
}
