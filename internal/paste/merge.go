package paste

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/internal/diagnosis"
)

// undated stands for the moment of a paste that has ages and no times.
var undated = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// gathered holds the nodes found so far, in all sources.
type gathered struct {
	named   []*merged
	byName  map[string]*merged
	unnamed []*merged
	// overheard are other objects' warnings that speak of a node's fault. They count only if nothing else does.
	overheard []event
	// facts counts the conditions and events taken in.
	facts int
}

// merged is the sum of the drafts of one node.
type merged struct {
	draft
	// sourceOf says where each event was first seen, so that a second file does not double it.
	sourceOf map[eventKey]int
}

type eventKey struct {
	reason, message string
	count           int32
}

func (g *gathered) add(d draft, source int) {
	if !d.isNode() {
		return
	}
	g.facts += len(d.conditions) + len(d.events)
	if now := d.latest(); !now.IsZero() {
		for i := range d.events {
			d.events[i].date(now)
		}
	}
	node := g.nodeFor(&d)
	d.events = slices.DeleteFunc(d.events, func(e event) bool {
		key := eventKey{e.Reason, e.Message, max(e.Count, 1)}
		first, seen := node.sourceOf[key]
		if !seen {
			node.sourceOf[key] = source
		}
		return seen && first != source
	})
	node.absorb(&d)
}

func (g *gathered) overhear(events ...event) {
	for _, e := range events {
		if len(g.named)+len(g.unnamed) == 0 && e.Type == corev1.EventTypeWarning && diagnosis.CarriesSignal(e.Message) {
			g.overheard = append(g.overheard, event{Event: corev1.Event{Message: e.Message}})
		}
	}
}

func (g *gathered) nodeFor(d *draft) *merged {
	name := d.bestName()
	if node := g.byName[name]; node != nil {
		return node
	}
	if last := len(g.unnamed) - 1; name == "" && last >= 0 && !slices.ContainsFunc(d.conditions, g.unnamed[last].contradicts) {
		return g.unnamed[last]
	}
	node := &merged{draft: draft{name: name}, sourceOf: map[eventKey]int{}}
	if name == "" {
		g.unnamed = append(g.unnamed, node)
		return node
	}
	if g.byName == nil {
		g.byName = map[string]*merged{}
	}
	g.byName[name] = node
	g.named = append(g.named, node)
	return node
}

func (m *merged) absorb(d *draft) {
	if d.kind != kindEvent {
		m.created = later(m.created, d.created)
	}
	m.renewed = later(m.renewed, d.renewed)
	m.providerID = cmp.Or(d.providerID, m.providerID)
	m.listed = cmp.Or(d.listed, m.listed)
	m.cordoned = m.cordoned || d.cordoned
	m.hasNodeFields = m.hasNodeFields || d.hasNodeFields || d.kind == kindNode
	if d.info.KubeletVersion != "" || m.info == (corev1.NodeSystemInfo{}) {
		m.info = d.info
	}
	// A later description of the whole node also says which taints are gone.
	if d.name != "" && len(d.conditions) > 0 && len(m.conditions) > 0 {
		if !writtenAt(d.conditions[0]).Before(writtenAt(m.conditions[0])) {
			m.taints = d.taints
		}
	} else {
		m.taints = append(m.taints, d.taints...)
	}
	for _, c := range d.conditions {
		m.setCondition(c)
	}
	m.events = append(m.events, d.events...)
}

func (g *gathered) nodes() []Node {
	if len(g.named)+len(g.unnamed) == 0 {
		g.add(draft{events: g.overheard}, 0)
	}
	if owner := g.ownerOfUnnamed(); owner != nil {
		owner.absorb(&g.unnamed[0].draft)
		g.unnamed = nil
	}
	var nodes []Node
	for _, m := range slices.Concat(g.named, g.unnamed) {
		if node := m.node(); m.saysSomething(node) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// ownerOfUnnamed is the node that a fragment with no name is about: the only one, or the only one that is not Ready.
func (g *gathered) ownerOfUnnamed() *merged {
	if len(g.unnamed) != 1 {
		return nil
	}
	candidates := slices.Clone(g.named)
	if len(candidates) > 1 {
		candidates = slices.DeleteFunc(candidates, func(m *merged) bool { return cmp.Or(m.ready(), m.listed, corev1.ConditionTrue) == corev1.ConditionTrue })
	}
	if len(candidates) != 1 || slices.ContainsFunc(g.unnamed[0].conditions, candidates[0].contradicts) {
		return nil
	}
	return candidates[0]
}

func (m *merged) ready() corev1.ConditionStatus {
	if i := m.indexOf(corev1.NodeCondition{Type: corev1.NodeReady}); i >= 0 {
		return m.conditions[i].Status
	}
	return ""
}

func (m *merged) node() Node {
	node := Node{Now: m.latest(), Node: &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: m.name, CreationTimestamp: metav1.NewTime(m.created)},
		Spec:       corev1.NodeSpec{ProviderID: m.providerID, Unschedulable: m.cordoned, Taints: m.taints},
		Status:     corev1.NodeStatus{Conditions: m.conditions, NodeInfo: m.info},
	}}
	if node.Now.IsZero() {
		// Its events cannot be placed before or after its creation.
		node.Now, node.Node.CreationTimestamp = undated, metav1.Time{}
	}
	// What a person wrote around the output does not outrank it.
	dropProse := m.ready() == corev1.ConditionTrue
	for _, e := range m.events {
		if !e.prose || !dropProse {
			e.date(node.Now)
			e.InvolvedObject = corev1.ObjectReference{Kind: kindNode, Name: m.name}
			node.Events = append(node.Events, e.Event)
		}
	}
	// A listing's NotReady may be False or Unknown, so it is left out where the rest explains it.
	if m.ready() == "" && (m.listed == corev1.ConditionTrue || m.listed == corev1.ConditionFalse && !node.showsFault()) {
		node.Node.Status.Conditions = append(node.Node.Status.Conditions, corev1.NodeCondition{Type: corev1.NodeReady, Status: m.listed})
	}
	return node
}

func (n Node) showsFault() bool { return len(diagnosis.Explain(n.Node, n.Events, n.Now)) > 0 }

// saysSomething is false of loose lines that show no fault, since they do not show health either.
func (m *merged) saysSomething(node Node) bool {
	return m.hasNodeFields || len(m.conditions) > 0 || slices.ContainsFunc(m.events, func(e event) bool { return !e.isLoose() }) ||
		node.showsFault()
}
