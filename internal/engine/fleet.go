package engine

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/diagnosis"
	"github.com/noderepair/noderepair/internal/incident"
	"github.com/noderepair/noderepair/internal/policy"
)

// Fleet counts the cluster's nodes, and those with a bad condition. It reads only caches.
func (e *Engine) Fleet() policy.Fleet {
	fleet := policy.Fleet{Nodes: len(e.Watcher.NodeNames())}
	for _, name := range e.sick.list() {
		// A node that is still joining is NotReady for a good reason.
		if node := e.Watcher.Node(name); node != nil && e.Now().Sub(node.CreationTimestamp.Time) >= e.Timing.JoinGrace {
			fleet.Sick++
		}
	}
	return fleet
}

// Ready counts the nodes that are Ready.
func (e *Engine) Ready() int {
	ready := 0
	for _, name := range e.Watcher.NodeNames() {
		if node := e.Watcher.Node(name); node != nil && slices.ContainsFunc(node.Status.Conditions, isReady) {
			ready++
		}
	}
	return ready
}

func isReady(c corev1.NodeCondition) bool {
	return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
}

// recount is called as the cache changes and not by a pass, so that in a storm
// the count is ahead of the queue. Events do not count: they outlive their fault.
func (e *Engine) recount(name string) {
	node := e.Watcher.Node(name)
	sick := node != nil && len(diagnosis.Diagnose(node, nil, e.Now())) > 0
	if wasSick := e.sick.set(name, sick); wasSick && !sick {
		e.wakeHeld()
	}
}

func disruptedBesides(node string, jobs []v1beta1.NodeJob) int {
	nodes := sets.New[string]()
	for i := range jobs {
		if incident.Disrupts(&jobs[i]) {
			nodes.Insert(jobs[i].Spec.NodeName)
		}
	}
	return nodes.Delete(node).Len()
}

func identify(node *corev1.Node) *incident.Node {
	return &incident.Node{
		Name: node.Name, UID: node.UID, ProviderID: node.Spec.ProviderID, BootID: node.Status.NodeInfo.BootID,
		Pool:      cmp.Or(node.Labels["alibabacloud.com/nodepool-id"], node.Labels["node.alibabacloud.com/nodepool-id"]),
		Zone:      node.Labels[corev1.LabelTopologyZone],
		CreatedAt: node.CreationTimestamp.Time,
		NotReady:  !slices.ContainsFunc(node.Status.Conditions, isReady),
	}
}
