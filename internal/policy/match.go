package policy

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/diagnosis"
)

// Fault is a finding together with what the rules say to do about it.
type Fault struct {
	diagnosis.Finding
	// Key identifies the fault on its node: the cause, or the signal if only a rule knows it.
	Key string
	// Rule is empty if no rule matched. The ladder is then what diagnosis suggests.
	Rule    string
	Wait    time.Duration
	Paused  bool
	Observe bool
	Ladder  []Step
	// TellOnly is set by a rule with no healers, which forbids even a look at the machine.
	TellOnly bool
	// Mistake names a skipped rule that was meant for this fault.
	Mistake string
	mustAsk bool
}

// Step is one rung of a ladder.
type Step struct {
	Operation
	// Approvals is how many people must say yes. With 0 the step runs by itself.
	Approvals int
}

// Faults diagnoses the node and gives each fault to the first rule that matches it.
func (rs *Rules) Faults(node *corev1.Node, events []corev1.Event, now time.Time) []Fault {
	o := observation{node, events, diagnosis.Diagnose(node, events, now), now}
	faults := o.diagnosed(func(diagnosis.Finding) bool { return true })

	for _, r := range rs.rules {
		if !r.selector.Matches(labels.Set(node.Labels)) {
			continue
		}
		for _, detected := range r.detector(o) {
			i := slices.IndexFunc(faults, func(f Fault) bool { return f.Key == detected.Key })
			if i < 0 {
				i, faults = len(faults), append(faults, detected)
			}
			rs.apply(r, &faults[i], node)
		}
	}
	for i := range faults {
		f := &faults[i]
		f.Observe = f.Observe || rs.observe
		if f.Rule == "" {
			f.Ladder = rs.ladder(suggestions(f.Healers), node)
		}
		if f.mustAsk {
			for j := range f.Ladder {
				f.Ladder[j].Approvals = max(f.Ladder[j].Approvals, 1)
			}
		}
		if f.Cause == diagnosis.ClockUnsynced {
			ignoreDeadlines(f.Ladder)
		}
	}
	return faults
}

func (rs *Rules) apply(r rule, f *Fault, node *corev1.Node) {
	switch {
	case f.Rule != "":
	case r.mistake != "":
		// The rule is skipped, but a typo must not undo the caution that it asks for.
		f.Mistake = cmp.Or(f.Mistake, r.mistake)
		f.Paused, f.Observe = f.Paused || r.paused, f.Observe || r.observe
		f.mustAsk = f.mustAsk || slices.ContainsFunc(r.ladder, func(h v1beta1.Healer) bool { return approvalsFor(h, v1beta1.RiskLow) > 0 })
	default:
		f.Rule, f.Wait, f.Paused, f.Observe = r.name, r.wait, f.Paused || r.paused, f.Observe || r.observe
		f.Ladder, f.TellOnly = rs.ladder(r.ladder, node), len(r.ladder) == 0
		f.weighFutile(r.signal.Type)
	}
}

// weighFutile deals with steps that the evidence rules out. A rule on a cause
// leaves the judgement to diagnosis. One on a signal keeps them, but a person decides.
func (f *Fault) weighFutile(detector v1beta1.DetectorType) {
	futile := func(s Step) bool { return slices.Contains(f.Futile, s.Name) }
	if detector == v1beta1.DetectCause {
		f.Ladder = slices.DeleteFunc(f.Ladder, futile)
	}
	for i := range f.Ladder {
		if step := &f.Ladder[i]; futile(*step) {
			step.Approvals = max(step.Approvals, 1)
			step.Description = "The evidence says that this cannot help. " + step.Description
		}
	}
}

// suggestions makes every healer ask, because no rule has allowed it.
func suggestions(operations []string) []v1beta1.Healer {
	healers := make([]v1beta1.Healer, len(operations))
	for i, name := range operations {
		healers[i] = v1beta1.Healer{NodeOperation: name, Approval: v1beta1.ApprovalRequired}
	}
	return healers
}

func (rs *Rules) ladder(healers []v1beta1.Healer, node *corev1.Node) []Step {
	var steps []Step
	for _, h := range healers {
		op, known := rs.catalog.Operations[h.NodeOperation]
		if !known {
			continue
		}
		op = fitted(op, node)
		steps = append(steps, Step{op, approvalsFor(h, op.Risk)})
	}
	return steps
}

// fitted returns the operation as it would run on this node.
func fitted(op Operation, node *corev1.Node) Operation {
	// Pods can lose their devices when kubelet restarts.
	if op.Name == "restart-kubelet" && hasDevices(node) {
		op.Risk = v1beta1.RiskDisruptive
	}
	isDrain := func(s v1beta1.Step) bool { return s.Action == v1beta1.ActionDrain }
	if slices.ContainsFunc(op.Steps, isDrain) && !podsCanStop(node) {
		op.Steps = slices.DeleteFunc(slices.Clone(op.Steps), isDrain)
		op.Description = "Saves evidence, cordons, reboots through ECS and uncordons. " +
			"No drain: pods cannot stop on this node, so their budgets will not protect them."
	}
	return op
}

// Probe returns the operation that reads the machine and changes nothing.
func (rs *Rules) Probe() Operation { return rs.catalog.Operations["collect-diagnostics"] }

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

// podsCanStop is false where kubelet is silent, or cannot reach its runtime.
func podsCanStop(node *corev1.Node) bool {
	return !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status != corev1.ConditionTrue &&
			(c.Status == corev1.ConditionUnknown || strings.Contains(c.Message, "PLEG") || strings.Contains(c.Message, "runtime is down"))
	})
}

// hasDevices reports whether the node offers an extended resource, such as nvidia.com/gpu.
// The count does not matter: it reads 0 while the device plugin is down and pods still hold devices.
func hasDevices(node *corev1.Node) bool {
	for name := range node.Status.Capacity {
		if strings.Contains(string(name), "/") {
			return true
		}
	}
	return false
}
