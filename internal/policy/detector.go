package policy

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/diagnosis"
	"github.com/noderepair/noderepair/internal/spelling"
)

// observation is what is known of a node at one moment.
type observation struct {
	node     *corev1.Node
	events   []corev1.Event
	findings []diagnosis.Finding
	now      time.Time
}

// detector returns the faults that a rule speaks of. Where diagnosis has
// explained the signal, that is its finding, so one fault never shows twice.
type detector func(observation) []Fault

func (o observation) diagnosed(match func(diagnosis.Finding) bool) []Fault {
	var faults []Fault
	for _, f := range o.findings {
		if match(f) {
			faults = append(faults, Fault{Key: string(f.Cause), Finding: f})
		}
	}
	return faults
}

// compileDetector returns nil if the spec does not say what to look for.
func compileDetector(spec v1beta1.Detector, found *flaws) detector {
	switch spec.Type {
	case v1beta1.DetectCondition:
		return conditionDetector(spec.ConditionType, found)
	case v1beta1.DetectCause:
		return causeDetector(spec.Cause, found)
	case v1beta1.DetectEvent:
		return eventDetector(spec, found)
	}
	found.add(".detector.type", "detector.type is %q; use conditionType, cause or event", spec.Type)
	return nil
}

// signalOf keeps only the fields with which the detector's type tells a fault.
func signalOf(spec v1beta1.Detector) v1beta1.Detector {
	signal := v1beta1.Detector{Type: spec.Type}
	switch spec.Type {
	case v1beta1.DetectCondition:
		signal.ConditionType = spec.ConditionType
	case v1beta1.DetectCause:
		signal.Cause = spec.Cause
	case v1beta1.DetectEvent:
		signal.Reason, signal.MessagePattern = spec.Reason, spec.MessagePattern
		signal.MinCount, signal.Within = max(spec.MinCount, 1), spec.Within
	}
	return signal
}

func causeDetector(cause string, found *flaws) detector {
	var known []string
	for _, c := range diagnosis.Causes() {
		known = append(known, string(c))
	}
	if !slices.Contains(known, cause) {
		found.add(".detector.cause", "there is no cause %q; %s", cause, spelling.Hint(cause, "detector.cause", known))
		return nil
	}
	return func(o observation) []Fault {
		return o.diagnosed(func(f diagnosis.Finding) bool { return string(f.Cause) == cause })
	}
}

func conditionDetector(name string, found *flaws) detector {
	if name == "" {
		found.add(".detector.conditionType", "detector.conditionType is empty; name a node condition, such as NTPProblem")
		return nil
	}
	return func(o observation) []Fault {
		conditions := o.node.Status.Conditions
		i := slices.IndexFunc(conditions, func(c corev1.NodeCondition) bool { return string(c.Type) == name })
		if i < 0 {
			return nil
		}
		faults := o.diagnosed(func(f diagnosis.Finding) bool { return slices.Contains(f.Conditions, name) })
		c := conditions[i]
		switch bad, _ := diagnosis.IsBad(c); {
		case c.Status == "": // A paste lost it, so only diagnosis can tell.
			return faults
		case !bad:
			return nil
		case len(faults) == 0:
			f := undiagnosed("condition", name)
			f.AddCondition(c)
			return []Fault{f}
		}
		return faults
	}
}

const defaultWithin = 10 * time.Minute

func eventDetector(spec v1beta1.Detector, found *flaws) detector {
	before := len(*found)
	if spec.Reason == "" {
		found.add(".detector.reason", "detector.reason is empty; name an event's reason, such as TaskHung")
	}
	pattern, err := regexp.Compile(spec.MessagePattern)
	if err != nil {
		found.add(".detector.messagePattern", "correct detector.messagePattern: %v", err)
	}
	within := duration("detector.within", spec.Within, defaultWithin, found)
	if within == 0 {
		found.add(".detector.within", "detector.within is zero, so no event would count; write a duration such as 10m")
	}
	if len(*found) > before {
		return nil
	}
	return func(o observation) []Fault {
		latest, count := countEvents(o.events, spec.Reason, pattern, o.thisLifeSince(o.now.Add(-within)))
		if count < max(int(spec.MinCount), 1) {
			return nil
		}
		faults := o.diagnosed(func(f diagnosis.Finding) bool { return slices.Contains(f.EventReasons, spec.Reason) })
		if len(faults) > 0 {
			return faults
		}
		f := undiagnosed("event", spec.Reason)
		f.AddEvent(latest)
		return []Fault{f}
	}
}

// thisLifeSince moves t up to the node's creation or last reboot, since earlier events are history.
func (o observation) thisLifeSince(t time.Time) time.Time {
	// Timestamps are whole seconds, and an event of the node's first second is its own.
	times := []time.Time{t, o.node.CreationTimestamp.Add(-time.Second)}
	for i := range o.events {
		if e := &o.events[i]; e.Reason == "Rebooted" {
			times = append(times, diagnosis.LastSeen(e).Add(-time.Second))
		}
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

func countEvents(events []corev1.Event, reason string, pattern *regexp.Regexp, since time.Time) (latest *corev1.Event, count int) {
	for i := range events {
		e := &events[i]
		repeats := diagnosis.RepeatsSince(e, since)
		if e.Reason != reason || repeats == 0 || !pattern.MatchString(e.Message) {
			continue
		}
		count += repeats
		if latest == nil || diagnosis.LastSeen(e).After(diagnosis.LastSeen(latest)) {
			latest = e
		}
	}
	return latest, count
}

// undiagnosed is a fault that only a user's rule knows.
func undiagnosed(kind, name string) Fault {
	f := diagnosis.Describe(diagnosis.Unknown)
	f.Title = name
	f.Summary = fmt.Sprintf("The node reports the %s %s, which a rule watches for.", kind, name)
	return Fault{Key: kind + "/" + name, Finding: f}
}
