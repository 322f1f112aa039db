package engine

import (
	"slices"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/incident"
	"github.com/noderepair/noderepair/internal/policy"
)

// ownNode returns nil unless the bot runs on that node.
func (e *Engine) ownNode(name string) *incident.OwnNode {
	if name != e.OwnNode {
		return nil
	}
	nodes, expected := e.Standbys()
	return &incident.OwnNode{Successor: slices.ContainsFunc(nodes, e.canHost), Expected: len(nodes) == 0 && expected}
}

// canHost reports whether a leader on that node would stay one. Otherwise two replicas on sick nodes would hand over for ever.
func (e *Engine) canHost(name string) bool {
	node := e.Watcher.Node(name)
	if node == nil {
		return true // the replica runs outside the cluster
	}
	latest, err := e.latest(name)
	if err != nil || name == e.OwnNode || !policy.MemberOf(node, false).Ready {
		return false
	}
	return !slices.ContainsFunc(latest.Problems, func(pr incident.Problem) bool { return pr.Next != nil && pr.Next.Risk != v1beta1.RiskLow }) &&
		!slices.ContainsFunc(e.Watcher.Jobs(name), func(job v1beta1.NodeJob) bool { return policy.Disrupts(&job) })
}
