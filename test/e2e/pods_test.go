package e2e_test

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// pods returns the names of the pods that are bound to the node.
func (n *node) pods() []string { return n.podsWhere(func(*corev1.Pod) bool { return true }) }

func isRunning(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil
}

func (n *node) podsWhere(keep func(*corev1.Pod) bool) []string {
	n.t.Helper()
	list, err := n.box.Client.CoreV1().Pods("").List(context.Background(), metav1.ListOptions{FieldSelector: "spec.nodeName=" + n.name})
	must(n.t, err)
	var names []string
	for i := range list.Items {
		if keep(&list.Items[i]) {
			names = append(names, list.Items[i].Name)
		}
	}
	return names
}

// object is a manifest in YAML, in which $NODE stands for a node's name, and where to post it.
type object struct{ path, manifest string }

// run creates objects in a namespace that is named for the node, and waits for that many pods of theirs to run there.
func (n *node) run(pods int, objects ...object) {
	n.t.Helper()
	fill := strings.NewReplacer("$NODE", n.name).Replace
	for _, o := range slices.Insert(objects, 0, object{"/api/v1/namespaces", "metadata: {name: $NODE}"}) {
		request := n.box.Client.CoreV1().RESTClient().Post().AbsPath(fill(o.path)).SetHeader("Content-Type", "application/yaml")
		must(n.t, request.Body([]byte(fill(o.manifest))).Do(n.t.Context()).Error())
	}
	await(n.t, fmt.Sprintf("%d pods to run on %s", pods, n.name), func() bool {
		return len(n.podsWhere(func(pod *corev1.Pod) bool { return pod.Namespace == n.name && isRunning(pod) })) == pods
	})
}

// barePod has no controller. The metadata includes its name.
func barePod(metadata string) object {
	return object{"/api/v1/namespaces/$NODE/pods", fmt.Sprintf("metadata: {%s}\nspec: {nodeName: $NODE, containers: [{name: c, image: c}]}", metadata)}
}

func deployment(name string, replicas int, podSpec string) object {
	return object{"/apis/apps/v1/namespaces/$NODE/deployments", fmt.Sprintf(`metadata: {name: %s}
spec: {replicas: %d, selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: c, image: c}], %[3]s}}}`, name, replicas, podSpec)}
}

func budget(app string, minAvailable int) object {
	return object{"/apis/policy/v1/namespaces/$NODE/poddisruptionbudgets",
		fmt.Sprintf("metadata: {name: %s}\nspec: {minAvailable: %d, selector: {matchLabels: {app: %[1]s}}}", app, minAvailable)}
}

// heldPod is what blockDrain leaves on a node, under a budget of the same name.
const heldPod = "cart"

// blockDrain runs a pod under a budget that allows no eviction, beside the other pods.
func (n *node) blockDrain(others ...object) {
	n.t.Helper()
	n.run(1+len(others), append(others, barePod("name: cart, labels: {app: cart}"), budget(heldPod, 1))...)
	await(n.t, "the disruption controller to count the pod", func() bool {
		pdb, err := n.box.Client.PolicyV1().PodDisruptionBudgets(n.name).Get(n.t.Context(), heldPod, metav1.GetOptions{})
		return err == nil && pdb.Status.CurrentHealthy == 1
	})
}

func (n *node) unblockDrain() {
	n.t.Helper()
	must(n.t, n.box.Client.PolicyV1().PodDisruptionBudgets(n.name).Delete(n.t.Context(), heldPod, metav1.DeleteOptions{}))
}

func (n *node) patchPod(name, patch string, subresources ...string) {
	n.t.Helper()
	_, err := n.box.Client.CoreV1().Pods(n.name).Patch(n.t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresources...)
	must(n.t, err)
}

func (n *node) wantRunning(pod string) {
	n.t.Helper()
	if running := n.podsWhere(isRunning); !slices.Contains(running, pod) {
		n.t.Errorf("%s runs %v, and no longer %s", n.name, running, pod)
	}
}
