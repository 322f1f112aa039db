package policy

import (
	"cmp"
	"slices"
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
	Rule   string
	Wait   time.Duration
	Paused bool
	terms
	Ladder []Step
	// Forced is offered if the ladder's reboot is sent and does not happen.
	Forced *Step
	// PodsCannotStop is set where kubelet is silent, or cannot reach its runtime.
	PodsCannotStop bool
	// TellOnly is set by a rule with no healers, which forbids even a look at the machine.
	TellOnly bool
	// Mistake names a skipped rule that was meant for this fault.
	Mistake string
	mustAsk bool
}

// Faults diagnoses the node and gives each fault to the first rule that matches it.
// A node that offers devices is taken to have pods that hold them.
func (rs *Rules) Faults(node *corev1.Node, events []corev1.Event, now time.Time) []Fault {
	return rs.FaultsWith(node, OffersDevices(node), events, now)
}

// FaultsWith is Faults for a node of which it is known whether its pods hold devices.
func (rs *Rules) FaultsWith(node *corev1.Node, holdDevices bool, events []corev1.Event, now time.Time) []Fault {
	on := host{holdDevices: holdDevices, podsCannotStop: !podsCanStop(node)}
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
			rs.apply(r, &faults[i], on)
		}
	}
	for i := range faults {
		rs.complete(&faults[i], on)
	}
	return faults
}

// KeyRequested is the key of the fault that stands for a request on a node with no fault.
const KeyRequested = "requested"

// Requested returns a fault whose ladder is the one operation, as it would run on the node, or false if there is no such operation.
func (rs *Rules) Requested(operation string, node *corev1.Node, holdDevices bool) (Fault, bool) {
	on := host{holdDevices: holdDevices, podsCannotStop: !podsCanStop(node)}
	f := Fault{Key: KeyRequested, Rule: KeyRequested, Ladder: rs.ladder([]v1beta1.Healer{{NodeOperation: operation}}, on)}
	rs.complete(&f, on)
	return f, len(f.Ladder) > 0
}

// complete adds what holds whether or not a rule has matched.
func (rs *Rules) complete(f *Fault, on host) {
	f.terms, f.PodsCannotStop = f.within(rs.install), on.podsCannotStop
	if f.Rule == "" {
		f.Ladder = rs.ladder(suggestions(f.Healers), on)
	}
	if f.mustAsk {
		for i := range f.Ladder {
			f.Ladder[i].Approvals = max(f.Ladder[i].Approvals, 1)
		}
	}
	if f.Cause == diagnosis.ClockUnsynced {
		ignoreDeadlines(f.Ladder)
	}
	f.Forced = rs.forced(f.Ladder, on)
}

func (rs *Rules) apply(r rule, f *Fault, on host) {
	switch {
	case f.Rule != "":
	case r.mistake != "":
		// The rule is skipped, but a typo must not undo the caution that it asks for.
		f.Mistake = cmp.Or(f.Mistake, r.mistake)
		f.Paused, f.terms = f.Paused || r.paused, f.within(r.terms)
		f.mustAsk = f.mustAsk || slices.ContainsFunc(r.ladder, func(h v1beta1.Healer) bool { return approvalsFor(h, v1beta1.RiskLow) > 0 })
	default:
		f.Rule, f.Wait, f.Paused, f.terms = r.name, r.wait, f.Paused || r.paused, f.within(r.terms)
		f.Ladder, f.TellOnly = rs.ladder(r.ladder, on), len(r.ladder) == 0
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
