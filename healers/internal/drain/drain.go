// Package drain moves the pods off a node without waiting for them, so that one
// slow node holds no worker. It only evicts, so it cannot override a disruption budget.
package drain

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

const (
	// evictionTimeout bounds one round of evictions. Those that it cuts short are tried in the next.
	evictionTimeout = 5 * time.Second
	// stopSlack is how long past its grace period a pod is waited for. On a node that needs a reboot, some never stop.
	stopSlack = time.Minute
)

// Request says which pods to move, and how.
type Request struct {
	Pods []corev1.Pod
	Now  time.Time
	// Unreachable means that no kubelet will confirm that a pod has stopped.
	Unreachable bool
	// DryRun asks what each eviction would meet, and evicts nothing.
	DryRun bool
}

// PodsOf lists a node's pods live.
func PodsOf(ctx context.Context, cluster corev1client.CoreV1Interface, node string) ([]corev1.Pod, error) {
	list, err := cluster.Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{
		FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node).String(),
	})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

// Advance asks once for each pod to be evicted, and returns what is left.
func Advance(ctx context.Context, cluster corev1client.CoreV1Interface, request Request) State {
	var state State
	var running, irreplaceable []*corev1.Pod
	for i := range request.Pods {
		switch pod := &request.Pods[i]; {
		case staysPut(pod):
		case pod.DeletionTimestamp == nil && metav1.GetControllerOf(pod) == nil:
			irreplaceable = append(irreplaceable, pod)
		case pod.DeletionTimestamp == nil:
			running = append(running, pod)
		// A pod's deletionTimestamp is the end of its grace period.
		case request.Unreachable || request.Now.After(pod.DeletionTimestamp.Add(stopSlack)):
			state.unconfirmed = append(state.unconfirmed, nameOf(pod))
		default:
			state.left = append(state.left, stopping(pod))
		}
	}
	state.left = append(state.left, round(ctx, cluster, running, request.DryRun)...)
	// Nothing brings back a pod with no controller, so it stays while the drain may yet be given up.
	last := round(ctx, cluster, irreplaceable, true)
	if !request.DryRun && !slices.ContainsFunc(slices.Concat(state.left, last), obstacle.isRefused) {
		last = round(ctx, cluster, irreplaceable, false)
	}
	state.left = append(state.left, last...)
	slices.SortFunc(state.left, worstFirst)
	return state
}

func round(ctx context.Context, cluster corev1client.CoreV1Interface, pods []*corev1.Pod, dryRun bool) []obstacle {
	var left []obstacle
	for i, err := range evictAll(ctx, cluster, pods, dryRun) {
		left = append(left, afterEviction(pods[i], err, dryRun))
	}
	return left
}

func (o obstacle) isRefused() bool { return o.standing <= refused }

// staysPut reports whether an eviction would move nothing.
func staysPut(pod *corev1.Pod) bool {
	_, isMirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOf(pod)
	return isMirror || (owner != nil && owner.Kind == "DaemonSet") ||
		pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// evictAll asks for all at once, so that a slow answer cannot starve the pods after it.
func evictAll(ctx context.Context, cluster corev1client.CoreV1Interface, pods []*corev1.Pod, dryRun bool) []error {
	ctx, cancel := context.WithTimeout(ctx, evictionTimeout)
	defer cancel()

	errs := make([]error, len(pods))
	var evictions sync.WaitGroup
	for i, pod := range pods {
		evictions.Go(func() { errs[i] = evict(ctx, cluster, pod, dryRun) })
	}
	evictions.Wait()
	return errs
}

// evict does not use EvictV1, which sleeps and tries again whenever a budget's refusal says "retry after".
func evict(ctx context.Context, cluster corev1client.CoreV1Interface, pod *corev1.Pod, dryRun bool) error {
	// By name alone, the eviction could hit a StatefulSet's replacement on another node.
	options := metav1.NewPreconditionDeleteOptions(string(pod.UID))
	if dryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	return cluster.RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		Body(&policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}, DeleteOptions: options}).
		MaxRetries(0).Do(ctx).Error()
}

func nameOf(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Name }
