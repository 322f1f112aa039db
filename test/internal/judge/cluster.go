package judge

import (
	"cmp"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/noderepair/noderepair/api/v1beta1"
)

const (
	poolLabel  = "alibabacloud.com/nodepool-id"
	cordonMark = "nodes.alibabacloud.com/cordoned-by"
)

// otherMarks are the bot's to remove once a node is well. A snooze is not: it lasts for as long as a person said.
var otherMarks = []string{v1beta1.AnnotationPinned, "cluster-autoscaler.kubernetes.io/scale-down-disabled", v1beta1.AnnotationTakenBy}

// inOrder sorts changes as they happened, and dates none later than its successors, whose watch may have been quicker.
func inOrder(changes []change) []change {
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Compare(a.revision, b.revision) })
	for i := len(changes) - 2; i >= 0; i-- {
		if next := changes[i+1].at; !changes[i].at.Before(next) {
			changes[i].at = next.Add(-time.Nanosecond)
		}
	}
	return changes
}

func (r *record) readCluster(changes []change) {
	r.repairers = map[string]history[v1beta1.NodeRepairerSpec]{}
	nodes, pods, jobs := map[types.UID]*node{}, map[types.UID]*pod{}, map[types.UID]*job{}
	for _, c := range inOrder(changes) {
		switch object := c.object.(type) {
		case *corev1.Node:
			entry(nodes, &r.nodes, object.UID).read(c, object)
		case *corev1.Pod:
			entry(pods, &r.pods, object.UID).read(c, object)
		case *v1beta1.NodeJob:
			entry(jobs, &r.jobs, object.UID).read(c, object)
		case *v1beta1.NodeRepairer:
			specs := r.repairers[object.Name]
			specs.add(c.at, unlessDeleted(c, object.Spec))
			r.repairers[object.Name] = specs
		case *corev1.ConfigMap:
			r.paused.add(c.at, unlessDeleted(c, object.Data["paused"] == "true" && object.Data["until"] == ""))
		case *coordinationv1.Lease:
			r.holder.add(c.at, unlessDeleted(c, holderOf(object)))
		}
	}
}

// entry returns what is indexed under the key. A new one is added to the list too.
func entry[K comparable, T any](index map[K]*T, list *[]*T, key K) *T {
	if index[key] == nil {
		index[key] = new(T)
		*list = append(*list, index[key])
	}
	return index[key]
}

func unlessDeleted[T any](c change, value T) (gone T) {
	if c.deleted {
		return gone
	}
	return value
}

func holderOf(lease *coordinationv1.Lease) string { return *cmp.Or(lease.Spec.HolderIdentity, new("")) }

func (n *node) read(c change, object *corev1.Node) {
	n.name, n.uid, n.pool = object.Name, object.UID, object.Labels[poolLabel]
	_, n.instance, _ = strings.Cut(object.Spec.ProviderID, ".")
	n.states.add(c.at, unlessDeleted(c, nodeState{
		exists: true, cordoned: object.Spec.Unschedulable, cordonedBy: object.Annotations[cordonMark],
		podsCannotStop: slices.ContainsFunc(object.Status.Conditions, stopsNoPods),
		marks:          slices.DeleteFunc(slices.Clone(otherMarks), func(key string) bool { return object.Annotations[key] == "" }),
	}))
}

// stopsNoPods recognises a kubelet that is silent, or cannot reach its runtime.
func stopsNoPods(c corev1.NodeCondition) bool {
	return c.Type == corev1.NodeReady &&
		(c.Status == corev1.ConditionUnknown || strings.Contains(c.Message, "PLEG") || strings.Contains(c.Message, "runtime is down"))
}

func (p *pod) read(c change, object *corev1.Pod) {
	p.name, p.node = object.Namespace+"/"+object.Name, object.Spec.NodeName
	owner := metav1.GetControllerOf(object)
	staysPut := owner != nil && (owner.Kind == "DaemonSet" || owner.Kind == "Node")
	p.running.add(c.at, unlessDeleted(c, !staysPut && object.DeletionTimestamp == nil && object.Status.Phase == corev1.PodRunning))
	if p.evicted.IsZero() && slices.ContainsFunc(object.Status.Conditions, tellsOfEviction) {
		p.evicted = c.at
	}
}

// tellsOfEviction goes by what the API server writes when it grants one.
func tellsOfEviction(c corev1.PodCondition) bool {
	return c.Type == corev1.DisruptionTarget && c.Reason == "EvictionByEvictionAPI"
}

func (j *job) read(c change, object *v1beta1.NodeJob) {
	j.name, j.spec, j.created = object.Name, object.Spec, cmp.Or(j.created, c.at)
	j.states.add(c.at, unlessDeleted(c, jobState{true, object.Status}))
}
