package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Pods returns the pods last seen bound to the node. Do not change them.
func (n *Node) Pods() []*corev1.Pod {
	objects, _ := n.fleet.podCache.GetIndexer().ByIndex(podsByNode, n.Name) // It fails only for an unknown index.
	var pods []*corev1.Pod
	for _, object := range objects {
		if pod, ok := object.(*corev1.Pod); ok {
			pods = append(pods, pod)
		}
	}
	return pods
}

func (n *Node) syncPods(ctx context.Context) error {
	// Read the pods first, so that none of them is newer than the kubelet's state.
	pods := n.Pods()
	if !n.Machine.Report().KubeletUp {
		return nil
	}
	var errs []error
	for _, pod := range pods {
		// A conflict or a missing pod means a stale cache, whose update brings another pass.
		if err := n.syncPod(ctx, pod); err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			errs = append(errs, fmt.Errorf("pod %s/%s: %w", pod.Namespace, pod.Name, err))
		}
	}
	return errors.Join(errs...)
}

func (n *Node) syncPod(ctx context.Context, pod *corev1.Pod) error {
	pods := n.fleet.client.CoreV1().Pods(pod.Namespace)
	if pod.DeletionTimestamp != nil {
		if grace := pod.DeletionGracePeriodSeconds; grace != nil && *grace == 0 {
			return nil // Only a finalizer keeps it.
		}
		return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)),
			Preconditions:      metav1.NewUIDPreconditions(string(pod.UID)),
		})
	}
	switch hasEnded := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed; {
	case hasEnded && isReady(pod):
		pod = ended(pod)
	case !hasEnded && !isReady(pod):
		pod = running(pod, n.address)
	default:
		return nil
	}
	_, err := pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{FieldManager: kubelet})
	return err
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// ended returns a copy of a pod whose phase a test has set, which no budget counts as healthy.
func ended(pod *corev1.Pod) *corev1.Pod {
	pod = pod.DeepCopy()
	setConditions(&pod.Status, corev1.ConditionFalse, corev1.ContainersReady, corev1.PodReady)
	return pod
}

func setConditions(status *corev1.PodStatus, to corev1.ConditionStatus, kinds ...corev1.PodConditionType) {
	for _, kind := range kinds {
		status.Conditions = slices.DeleteFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
		status.Conditions = append(status.Conditions, corev1.PodCondition{Type: kind, Status: to, LastTransitionTime: metav1.Now()})
	}
}

// running returns a copy of the pod with all its containers started and ready.
func running(pod *corev1.Pod, hostIP string) *corev1.Pod {
	pod, now := pod.DeepCopy(), metav1.Now()
	status := &pod.Status
	status.Phase, status.HostIP = corev1.PodRunning, hostIP
	if status.StartTime == nil {
		status.StartTime = &now
	}
	setConditions(status, corev1.ConditionTrue, corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady)
	status.ContainerStatuses = nil
	for _, container := range pod.Spec.Containers {
		status.ContainerStatuses = append(status.ContainerStatuses, corev1.ContainerStatus{
			Name:        container.Name,
			Image:       container.Image,
			ContainerID: "containerd://" + serial(string(pod.UID)+container.Name),
			Ready:       true,
			Started:     new(true),
			State:       corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: *status.StartTime}},
		})
	}
	return pod
}
