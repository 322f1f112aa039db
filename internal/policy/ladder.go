package policy

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
)

// The built-in operations that the bot treats in a way of their own.
const (
	OpProbe          = "collect-diagnostics"
	OpCordon         = "cordon"
	OpRestartKubelet = "restart-kubelet"
	OpReboot         = "reboot"
	OpForceReboot    = "force-reboot"
)

// Step is one rung of a ladder.
type Step struct {
	Operation
	// Approvals is how many people must say yes. With 0 the step runs by itself.
	Approvals int
}

// Disruptive reports whether the operation can hurt a workload. One that states no risk can.
func (op Operation) Disruptive() bool { return op.Risk != v1beta1.RiskLow }

// Plans reports whether one of the steps has the action.
func Plans(steps []v1beta1.Step, action v1beta1.Action) bool {
	return slices.ContainsFunc(steps, func(s v1beta1.Step) bool { return s.Action == action })
}

// parks reports whether the steps leave the node cordoned.
func parks(steps []v1beta1.Step) bool {
	return Plans(steps, v1beta1.ActionCordon) && !Plans(steps, v1beta1.ActionUncordon)
}

// Operation returns the operation of that name.
func (rs *Rules) Operation(name string) Operation { return rs.catalog.Operations[name] }

// host is what an operation must be fitted to.
type host struct {
	holdDevices, podsCannotStop bool
}

// suggestions makes every healer ask, because no rule has allowed it.
func suggestions(operations []string) []v1beta1.Healer {
	healers := make([]v1beta1.Healer, len(operations))
	for i, name := range operations {
		healers[i] = v1beta1.Healer{NodeOperation: name, Approval: v1beta1.ApprovalRequired}
	}
	return healers
}

func (rs *Rules) ladder(healers []v1beta1.Healer, on host) []Step {
	var steps []Step
	for _, h := range healers {
		op, known := rs.catalog.Operations[h.NodeOperation]
		if !known {
			continue
		}
		op = fitted(op, on)
		steps = append(steps, Step{op, approvalsFor(h, op.Risk)})
	}
	return steps
}

// forced returns the power cut that can follow the ladder's reboot. A waiver for the reboot does not cover it.
func (rs *Rules) forced(ladder []Step, on host) *Step {
	i := slices.IndexFunc(ladder, func(s Step) bool { return s.Name == OpReboot })
	op, known := rs.catalog.Operations[OpForceReboot]
	if i < 0 || !known || slices.ContainsFunc(ladder, func(s Step) bool { return s.Name == OpForceReboot }) {
		return nil
	}
	return &Step{fitted(op, on), max(ladder[i].Approvals, 1)}
}

var withoutDrain = map[string]string{
	OpReboot:      "Saves evidence, cordons, reboots through ECS, waits for a new boot id and Ready, and uncordons.",
	OpForceReboot: "Cordons, cuts the power through ECS, which loses what is not yet on disk, waits for a new boot id and Ready, and uncordons.",
}

// fitted returns the operation as it would run on this node.
func fitted(op Operation, on host) Operation {
	// Pods can lose their devices when kubelet restarts.
	if op.Name == OpRestartKubelet && on.holdDevices {
		op.Risk = v1beta1.RiskDisruptive
	}
	if description, drains := withoutDrain[op.Name]; drains && on.podsCannotStop {
		op.Steps = slices.DeleteFunc(slices.Clone(op.Steps), func(s v1beta1.Step) bool { return s.Action == v1beta1.ActionDrain })
		op.Description = description + " No drain: pods cannot stop on this node, so their budgets will not protect them."
	}
	return op
}

// ignoreDeadlines lets a clock repair run. A node judges by its own clock whether a script came late.
func ignoreDeadlines(ladder []Step) {
	for i := range ladder {
		steps := slices.Clone(ladder[i].Steps)
		for j := range steps {
			steps[j].IgnoreDeadline = true
		}
		ladder[i].Steps = steps
	}
}

func approvalsFor(h v1beta1.Healer, risk v1beta1.Risk) int {
	switch {
	case h.Approval == v1beta1.ApprovalNone:
		return 0
	case h.Approvers > 0:
		return int(h.Approvers)
	case h.Approval == v1beta1.ApprovalRequired || risk != v1beta1.RiskLow:
		return 1
	}
	return 0
}

func podsCanStop(node *corev1.Node) bool {
	return !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue &&
			(c.Status == corev1.ConditionUnknown || strings.Contains(c.Message, "PLEG") || strings.Contains(c.Message, "runtime is down"))
	})
}

// OffersDevices reports whether the node has an extended resource, such as nvidia.com/gpu.
// The count does not matter: it reads 0 while the device plugin is down and pods still hold devices.
func OffersDevices(node *corev1.Node) bool {
	for name := range node.Status.Capacity {
		if strings.Contains(string(name), "/") {
			return true
		}
	}
	return false
}
