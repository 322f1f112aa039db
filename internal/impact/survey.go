package impact

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/noderepair/noderepair/api/v1beta1"
)

const karpenterDoNotDisrupt = "karpenter.sh/do-not-disrupt"

// protections are the annotations, with their values, by which a pod asks not to be evicted.
var protections = map[string]string{
	v1beta1.AnnotationProtected:                      "true",
	karpenterDoNotDisrupt:                            "true",
	"karpenter.sh/do-not-evict":                      "true",
	"cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
}

// Pods is what every pass needs to know of a node's pods.
type Pods struct {
	// Protected names the pods that a disruptive step waits for, as sorted NAMESPACE/NAME.
	Protected []string
	// HoldDevices is set if a pod that has not ended requests an extended resource or has a resource claim.
	HoldDevices bool
}

// Survey takes a cheap look at a node's pods. Those that match the selector are protected.
func Survey(pods []corev1.Pod, protected labels.Selector) Pods {
	var survey Pods
	for i := range pods {
		pod := &pods[i]
		if isProtected(pod, protected) {
			survey.Protected = append(survey.Protected, nameOf(pod))
		}
		if !hasEnded(pod) && holdsDevices(pod) {
			survey.HoldDevices = true
		}
	}
	slices.Sort(survey.Protected)
	return survey
}

// isProtected leaves out the pods that it is pointless to wait for.
func isProtected(pod *corev1.Pod, selector labels.Selector) bool {
	if hasEnded(pod) || isTerminating(pod) || staysPut(pod) {
		return false
	}
	for key, value := range protections {
		if pod.Annotations[key] == value {
			return true
		}
	}
	// Karpenter also takes a duration. Taking it for "true" errs on the side of the pod.
	period, err := time.ParseDuration(pod.Annotations[karpenterDoNotDisrupt])
	return (err == nil && period > 0) || selector.Matches(labels.Set(pod.Labels))
}

func holdsDevices(pod *corev1.Pod) bool {
	for name, amount := range requests(pod) {
		if isExtended(name) && !amount.IsZero() {
			return true
		}
	}
	return len(pod.Spec.ResourceClaims) > 0
}

func isExtended(name corev1.ResourceName) bool {
	return strings.Contains(string(name), "/") && !strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}

// requests counts as the scheduler does, with init containers, sidecars and overhead.
func requests(pod *corev1.Pod) corev1.ResourceList {
	return resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
}

// staysPut reports whether the pod belongs to its node, so that no drain moves it.
func staysPut(pod *corev1.Pod) bool {
	_, isMirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	owner := metav1.GetControllerOf(pod)
	return isMirror || (owner != nil && owner.Kind == "DaemonSet")
}

func hasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func isTerminating(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil }

func isReady(pod *corev1.Pod) bool {
	return !isTerminating(pod) && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func nameOf(object metav1.Object) string { return object.GetNamespace() + "/" + object.GetName() }
