package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/diagnosis"
)

// The reasons for leaving a node alone that the bot tells apart.
const (
	ReasonExcluded = "opted-out"
	ReasonTwins    = "shared-instance"
)

// ackRepairTime is how long ACK's repair counts as under way if no event says that it has ended. Its drain alone may take 30 minutes.
const ackRepairTime = time.Hour

const needRepair = "alibabacloud.com/node-needrepair"

// LeftAlone says why the bot must not touch the node, or returns nil.
func LeftAlone(node *corev1.Node, events []corev1.Event, fleet Fleet, now time.Time) *Wait {
	return cmp.Or(passing(node), optedOut(node), inOtherHands(node), inACKRepair(events, now), twinned(fleet))
}

func alone(reason, format string, args ...any) *Wait {
	return &Wait{Reason: reason, Text: "Left alone: " + fmt.Sprintf(format, args...) + "."}
}

var passingTaints = []struct{ key, reason, meaning string }{
	{"virtual-kubelet.io/provider", "virtual", "it is a virtual node, with no machine behind it"},
	{"ToBeDeletedByClusterAutoscaler", "being-removed", "the autoscaler is removing it"},
	{"karpenter.sh/disrupted", "being-removed", "Karpenter is removing it"},
	{"node.cloudprovider.kubernetes.io/shutdown", "shut-down", "its machine is shut down"},
	{corev1.TaintNodeOutOfService, "shut-down", "it is marked as shut down and out of service"},
	{"node.cloudprovider.kubernetes.io/uninitialized", "joining", "it is still joining"},
	{"karpenter.sh/unregistered", "joining", "it is still joining"},
}

// passing tells a node that has no machine, or is on its way in or out.
func passing(node *corev1.Node) *Wait {
	for _, taint := range passingTaints {
		if hasTaint(node, taint.key) {
			return alone(taint.reason, "%s (taint %s)", taint.meaning, taint.key)
		}
	}
	switch {
	case node.Labels["type"] == "virtual-kubelet":
		return alone("virtual", "it is a virtual node, with no machine behind it (label type=virtual-kubelet)")
	case node.DeletionTimestamp != nil:
		return alone("being-removed", "it is being deleted")
	}
	return nil
}

// optedOut takes any value but false for a yes, so that a typo leaves the node alone.
func optedOut(node *corev1.Node) *Wait {
	for _, marks := range []map[string]string{node.Labels, node.Annotations} {
		if value, set := marks[v1beta1.LabelExclude]; set && !strings.EqualFold(value, "false") {
			return alone(ReasonExcluded, "it has opted out. Remove %s from the node to have it repaired", v1beta1.LabelExclude)
		}
	}
	return nil
}

func inOtherHands(node *corev1.Node) *Wait {
	const kured, medik8s = "weave.works/kured-reboot-in-progress", "remediation.medik8s.io/self-node-remediation"
	_, ackAsks := node.Labels[needRepair]
	_, kuredWants := node.Annotations[kured]
	switch {
	case ackAsks || hasTaint(node, needRepair):
		return alone("other-repairer", "ACK's own repair has it (%s)", needRepair)
	case kuredWants:
		return alone("other-repairer", "kured is rebooting it (annotation %s)", kured)
	case hasTaint(node, medik8s):
		return alone("other-repairer", "medik8s is repairing it (taint %s)", medik8s)
	}
	return nil
}

// inACKRepair goes by events, since ACK's repairs of kubelet and the runtime leave no mark on the node.
func inACKRepair(events []corev1.Event, now time.Time) *Wait {
	var busy, ended time.Time
	for i := range events {
		switch seen := diagnosis.LastSeen(&events[i]); events[i].Reason {
		case "NodeRepairStart", "NodeRepairAction":
			busy = slices.MaxFunc([]time.Time{busy, seen}, time.Time.Compare)
		case "NodeRepairSucceed", "NodeRepairFailed", "NodeRepairIgnore":
			ended = slices.MaxFunc([]time.Time{ended, seen}, time.Time.Compare)
		}
	}
	if !busy.After(ended) || now.Sub(busy) >= ackRepairTime {
		return nil
	}
	wait := alone("other-repairer", "ACK's own repair has begun (event NodeRepairStart). The bot waits for it to end")
	wait.Until = busy.Add(ackRepairTime)
	return wait
}

func twinned(fleet Fleet) *Wait {
	if len(fleet.Twins) == 0 {
		return nil
	}
	return alone(ReasonTwins, "%s claims the same ECS instance, so a repair could hit the wrong machine. Delete the stale node", Some(fleet.Twins))
}

func hasTaint(node *corev1.Node, key string) bool {
	return slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key })
}
