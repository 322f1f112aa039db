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
	if isReady(pod) || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return nil
	}
	_, err := pods.UpdateStatus(ctx, running(pod, n.address), metav1.UpdateOptions{FieldManager: kubelet})
	return err
}

func isReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// running returns a copy of the pod with all its containers started and ready.
func running(pod *corev1.Pod, hostIP string) *corev1.Pod {
	pod, now := pod.DeepCopy(), metav1.Now()
	status := &pod.Status
	status.Phase, status.HostIP = corev1.PodRunning, hostIP
	if status.StartTime == nil {
		status.StartTime = &now
	}
	for _, kind := range []corev1.PodConditionType{corev1.PodInitialized, corev1.ContainersReady, corev1.PodReady} {
		status.Conditions = slices.DeleteFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
		status.Conditions = append(status.Conditions, corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: now})
	}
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
