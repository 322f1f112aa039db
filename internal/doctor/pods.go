package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/internal/diagnosis"
)

const (
	ownSelector = nameLabel + "=" + ourName
	maxEvents   = 500
)

// ownPods says why the bot's pods are not running, which they cannot say themselves.
func (e *exam) ownPods(ctx context.Context) Result {
	if e.Place != Outside {
		return skipped("checked only from outside a pod")
	}
	pods, err := e.core.Pods(e.Namespace).List(ctx, metav1.ListOptions{LabelSelector: ownSelector, FieldSelector: "status.phase!=Failed,status.phase!=Succeeded"})
	if err != nil {
		return e.unread("the bot's pods", err)
	}
	if len(pods.Items) == 0 {
		return e.whyNoPods(ctx)
	}
	var results []Result
	var names []string
	for i := range pods.Items {
		pod := &pods.Items[i]
		names, results = append(names, pod.Name), append(results, e.judgePod(ctx, pod).about(pod.Name))
	}
	return worst(results, ok("ready: %s", list(names, ", ")))
}

func (e *exam) whyNoPods(ctx context.Context) Result {
	for _, resource := range workloadResources {
		found, err := e.workloads(ctx, resource, e.Namespace, "labelSelector", ownSelector)
		switch {
		case err != nil:
			return e.unread("the bot's "+resource, err)
		case len(found) == 0:
			continue
		case found[0].Spec.Replicas == 0:
			return failed("%s/%s is scaled to 0", resource, found[0].Name).fix("Upgrade the chart with one replica or more")
		}
		// A Deployment's event is on its ReplicaSet, whose name starts with the Deployment's.
		why := e.lastWarning(ctx, "reason=FailedCreate", found[0].Name)
		return failed("%s/%s has no pods: %s", resource, found[0].Name, cmp.Or(why, "no event says why")).
			fix("Check the namespace's quotas, its pod security level and the cluster's admission webhooks")
	}
	if holder := e.holder.Load(); holder != nil && *holder != "" {
		return skipped("there are none in %s, so the bot runs elsewhere", e.Namespace)
	}
	return failed("the bot is not installed in %s", e.Namespace).fix("Install the chart, or set --namespace to the one that it is installed in")
}

func (e *exam) judgePod(ctx context.Context, pod *corev1.Pod) Result {
	kubectl := func(verb string) string { return fmt.Sprintf("kubectl -n %s %s %s", pod.Namespace, verb, pod.Name) }
	if pod.DeletionTimestamp != nil {
		return warning("is being deleted").fix("If that lasts, check its node: " + kubectl("get -o wide pod"))
	}
	for _, c := range pod.Status.Conditions {
		switch {
		case c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue:
			return ok("")
		case c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse:
			return unscheduled(pod, c.Message)
		}
	}
	for _, container := range pod.Status.ContainerStatuses {
		waiting := cmp.Or(container.State.Waiting, &corev1.ContainerStateWaiting{})
		switch ended := cmp.Or(container.State.Terminated, container.LastTerminationState.Terminated); {
		case strings.Contains(waiting.Reason, "Image"):
			return failed("cannot pull the image %s (%s): %s", container.Image, waiting.Reason, waiting.Message).
				fix("Push the image to a registry that the nodes can reach, and set the chart's image.repository and its pull secrets")
		case waiting.Reason == "CreateContainerConfigError":
			return failed("cannot start: %s", waiting.Message).fix("Create what is missing, or correct its name in the chart's values")
		case ended != nil && container.State.Running == nil:
			return crashing(ended, container.RestartCount, kubectl("logs --previous"))
		}
	}
	why := e.lastWarning(ctx, "involvedObject.uid="+string(pod.UID), pod.Name)
	return failed("is %s and not ready: %s", pod.Status.Phase, cmp.Or(why, "no event says why")).
		fix("Unless it is only starting, see " + kubectl("describe pod") + " and " + kubectl("logs"))
}

func unscheduled(pod *corev1.Pod, why string) Result {
	if strings.Contains(strings.ToLower(why), "persistentvolume") {
		return failed("is Pending on its volume claim: %s", why).
			fix("Give the chart a storage class that exists, or turn its persistence off. See kubectl -n " + pod.Namespace + " describe pvc")
	}
	return failed("fits on no node: %s", why).fix("Add a node, or change the chart's replicas, resources or tolerations")
}

func crashing(ended *corev1.ContainerStateTerminated, restarts int32, logs string) Result {
	result := failed("keeps exiting (%s, code %d, %d restarts)", cmp.Or(ended.Reason, "Error"), ended.ExitCode, restarts)
	if lines := strings.Split(strings.TrimSpace(ended.Message), "\n"); lines[0] != "" {
		result.Detail += ": " + lines[len(lines)-1]
	}
	if ended.Reason == "OOMKilled" {
		return result.fix("Raise the memory limit in the chart's resources")
	}
	return result.fix("The last line of its log names the cause: " + logs)
}

// lastWarning returns the message of the latest such event on an object whose name has the prefix, or "".
func (e *exam) lastWarning(ctx context.Context, selector, prefix string) string {
	events, err := e.core.Events(e.Namespace).List(ctx, metav1.ListOptions{FieldSelector: "type=Warning," + selector, Limit: maxEvents})
	if err != nil {
		return ""
	}
	ours := slices.DeleteFunc(events.Items, func(event corev1.Event) bool { return !strings.HasPrefix(event.InvolvedObject.Name, prefix) })
	if len(ours) == 0 {
		return ""
	}
	return slices.MaxFunc(ours, func(a, b corev1.Event) int { return diagnosis.LastSeen(&a).Compare(diagnosis.LastSeen(&b)) }).Message
}
