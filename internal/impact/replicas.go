package impact

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	kindDeployment  = "Deployment"
	kindReplicaSet  = "ReplicaSet"
	kindStatefulSet = "StatefulSet"
	kindJob         = "Job"
)

// workload is a pod's topmost known controller. A pod that has none is a workload with no kind.
type workload struct {
	kind, namespace, name string
	// counted says that the controller was read, so that the counts mean something.
	counted                  bool
	desired, existing, ready int
}

func (w workload) String() string { return w.namespace + "/" + w.name }

func (w workload) key() string { return w.kind + ":" + w.String() }

func (w workload) describe() string {
	switch {
	case w.kind == "":
		return "no controller"
	case w.counted:
		return fmt.Sprintf("%s, %d of %d ready", w.kind, w.ready, w.desired)
	}
	return w.kind
}

// owners holds the controllers that were read, by the key of a reference to them.
type owners map[string]workload

func indexOwners(in Input) owners {
	o := owners{}
	add := func(kind string, object metav1.Object, desired *int32, existing, ready int32) {
		w := workload{
			kind: kind, namespace: object.GetNamespace(), name: object.GetName(),
			counted: true, desired: 1, existing: int(existing), ready: int(ready),
		}
		if desired != nil {
			w.desired = int(*desired)
		}
		key := w.key()
		// A ReplicaSet is one revision of its controller, so its own counts would mislead.
		if parent := metav1.GetControllerOf(object); parent != nil && kind == kindReplicaSet {
			w = o.resolve(w.namespace, parent)
		}
		o[key] = w
	}
	for _, d := range in.Deployments {
		add(kindDeployment, &d, d.Spec.Replicas, d.Status.Replicas, d.Status.ReadyReplicas)
	}
	for _, s := range in.StatefulSets {
		add(kindStatefulSet, &s, s.Spec.Replicas, s.Status.Replicas, s.Status.ReadyReplicas)
	}
	for _, r := range in.ReplicaSets {
		add(kindReplicaSet, &r, r.Spec.Replicas, r.Status.Replicas, r.Status.ReadyReplicas)
	}
	return o
}

func (o owners) resolve(namespace string, ref *metav1.OwnerReference) workload {
	named := workload{kind: ref.Kind, namespace: namespace, name: ref.Name}
	// Other API groups have kinds of the same names.
	if read, found := o[named.key()]; found && ref.APIVersion == appsv1.SchemeGroupVersion.String() {
		return read
	}
	return named
}

func (o owners) workloadOf(pod *corev1.Pod) workload {
	if _, isMirror := pod.Annotations[corev1.MirrorPodAnnotationKey]; isMirror {
		return workload{kind: "static pod", namespace: pod.Namespace, name: pod.Name}
	}
	if owner := metav1.GetControllerOf(pod); owner != nil {
		return o.resolve(pod.Namespace, owner)
	}
	return workload{namespace: pod.Namespace, name: pod.Name}
}

// isLeaving reports whether the pod is terminating and of no more use to its workload.
// A StatefulSet does not replace a pod until it has gone, which on a dead node is never.
func (h *hit) isLeaving() bool { return isTerminating(h.Pod) && h.workload.kind != kindStatefulSet }

// readyElsewhere takes the pods here out of a status's counts. The status may lag and
// count a failed pod here as ready, so the pods that exist elsewhere are a limit.
func readyElsewhere(here []*hit, existing, ready int) int {
	return max(0, min(ready-countReady(here), existing-len(here)))
}

func countReady(hits []*hit) int {
	ready := 0
	for _, h := range hits {
		if isReady(h.Pod) {
			ready++
		}
	}
	return ready
}

// onlyReplicas finds the workloads that the step leaves with nothing running. Those already down come first.
func (a *assessment) onlyReplicas() []finding {
	var order []workload
	pods := map[workload][]*hit{}
	for _, h := range a.tenants(func(h *hit) bool { return h.workload.counted && h.workload.desired > 0 }) {
		if pods[h.workload] == nil {
			order = append(order, h.workload)
		}
		pods[h.workload] = append(pods[h.workload], h)
	}

	var down, up []finding
	for _, w := range order {
		here := pods[w]
		elsewhere := readyElsewhere(here, w.existing, w.ready)
		if w.desired == 1 || len(here) >= w.desired {
			a.grave["every replica of "+w.String()] = true
		} else if elsewhere > 0 {
			continue
		}
		found := a.describeReplicas(w, here, elsewhere)
		if elsewhere+countReady(here) == 0 {
			a.down = append(a.down, w.name)
			found.stake = short(strings.TrimPrefix(found.subject, w.namespace+"/")) + " is down"
			down = append(down, found)
		} else {
			up = append(up, found)
		}
	}
	findings := slices.Concat(down, up)
	if len(findings) > 0 {
		a.stake(losesService, findings[0].stake)
	}
	return findings
}

func (a *assessment) describeReplicas(w workload, here []*hit, elsewhere int) finding {
	found := finding{subject: w.String()}
	var share string
	switch {
	case w.desired == 1:
		share, found.text = "the only replica", "the only replica"
		// A StatefulSet's pod has a name that people know.
		if w.kind == kindStatefulSet {
			found.subject = nameOf(here[0])
		}
	case len(here) >= w.desired:
		share = fmt.Sprintf("all %d replicas", w.desired)
		found.text = share + " are on this node"
	default:
		share = "every ready replica"
		found.text = fmt.Sprintf("%d of %d replicas here, none ready elsewhere", len(here), w.desired)
	}
	found.stake = "hits " + share + " of " + short(w.String())
	for _, h := range here {
		h.note(losesService, found.text)
	}
	if elsewhere > 0 {
		found.text += fmt.Sprintf(", but a rollout has %d ready elsewhere", elsewhere)
	}
	if slices.ContainsFunc(here, a.keepsDisk) {
		found.text += ", disk stays attached"
	}
	return found
}

// unchecked owns up to the controllers whose replicas the bot cannot count.
func (a *assessment) unchecked() []string {
	var kinds []string
	hits := a.tenants(func(h *hit) bool { return !h.workload.counted && h.workload.kind != "" && h.workload.kind != kindJob })
	for _, h := range hits {
		h.note(slight, "replicas not checked")
		kinds = append(kinds, h.workload.kind)
	}
	if len(hits) == 0 {
		return nil
	}
	slices.Sort(kinds)
	return []string{fmt.Sprintf("Replicas not checked for %s, owned by %s", count(len(hits), "pod"), some(slices.Compact(kinds)))}
}
