// Package impact works out what a disruptive step would do to a node's
// workloads, and says it in the words of the approval card. It does no I/O.
package impact

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Plan is what a step does to pods. A step that neither evicts nor reboots may restart them in place.
type Plan struct {
	Evicts  bool
	Reboots bool
}

// MovesPods reports whether pods may need another node. After a reboot that takes long, they do.
func (p Plan) MovesPods() bool { return p.Evicts || p.Reboots }

// Input is what was read from the cluster.
type Input struct {
	Plan Plan
	// Pods are all the node's pods, and Protected selects those to wait for.
	Pods      []corev1.Pod
	Protected labels.Selector

	// Budgets are those of the pods' namespaces. The rest are the pods' controllers.
	Budgets      []policyv1.PodDisruptionBudget
	ReplicaSets  []appsv1.ReplicaSet
	Deployments  []appsv1.Deployment
	StatefulSets []appsv1.StatefulSet

	// Sample holds the nodes that could be read, out of the Usable others that take pods.
	Sample []Neighbour
	Usable int
}

// Neighbour is another node, with its pods.
type Neighbour struct {
	Node *corev1.Node
	Pods []corev1.Pod
}

// Cost is what a disruptive step would do to the node's workloads, in plain text.
type Cost struct {
	CheckedAt time.Time `json:"checkedAt,omitzero"`
	// Pods is the number of pods hit.
	Pods int `json:"pods,omitempty"`
	// Stake is the worst of it in a few words, such as "orders-db-0 is down".
	Stake string `json:"stake,omitempty"`
	// Lines are the card's bullets, worst first: at most 10, each under 200 bytes.
	Lines []string `json:"lines,omitempty"`
	// Waiting is what happens if nobody acts. It is empty if nothing is known to be down.
	Waiting string `json:"waiting,omitempty"`
	// All has a line for each pod hit, worst first: at most 300.
	All []string `json:"all,omitempty"`
	// Grave names, sorted, what cannot be made good: only replicas, pods with no controller
	// and GPU jobs. It goes by workload or namespace, so that pods which come and go do not change it.
	Grave []string `json:"grave,omitempty"`
}
