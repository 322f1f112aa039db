package policy

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/diagnosis"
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

func compileDetector(spec v1beta1.Detector) (detector, error) {
	switch spec.Type {
	case v1beta1.DetectCondition:
		return conditionDetector(spec.ConditionType)
	case v1beta1.DetectCause:
		return causeDetector(diagnosis.Cause(spec.Cause))
	case v1beta1.DetectEvent:
		return eventDetector(spec)
	}
	return nil, fmt.Errorf("detector.type is %q; use conditionType, cause or event", spec.Type)
}

func causeDetector(cause diagnosis.Cause) (detector, error) {
	if known := diagnosis.Causes(); !slices.Contains(known, cause) {
		names := make([]string, len(known))
		for i, c := range known {
			names[i] = string(c)
		}
		return nil, fmt.Errorf("there is no cause %q; set detector.cause to one of %s", cause, strings.Join(names, ", "))
	}
	return func(o observation) []Fault {
		return o.diagnosed(func(f diagnosis.Finding) bool { return f.Cause == cause })
	}, nil
}

func conditionDetector(name string) (detector, error) {
	if name == "" {
		return nil, errors.New("detector.conditionType is empty; name a node condition, such as NTPProblem")
	}
	return func(o observation) []Fault {
		faults := o.diagnosed(func(f diagnosis.Finding) bool { return slices.Contains(f.Conditions, name) })
		if len(faults) > 0 || name == string(corev1.NodeReady) {
			return faults
		}
		for _, c := range o.node.Status.Conditions {
			if string(c.Type) == name && c.Status == corev1.ConditionTrue {
				f := undiagnosed("condition", name)
				f.AddCondition(c)
				return []Fault{f}
			}
		}
		return nil
	}, nil
}

const defaultWithin = 10 * time.Minute

func eventDetector(spec v1beta1.Detector) (detector, error) {
	if spec.Reason == "" {
		return nil, errors.New("detector.reason is empty; name an event's reason, such as TaskHung")
	}
	pattern, err := regexp.Compile(spec.MessagePattern)
	if err != nil {
		return nil, fmt.Errorf("correct detector.messagePattern: %w", err)
	}
	within, err := duration("within", spec.Within, defaultWithin)
	if err != nil {
		return nil, err
	}
	return func(o observation) []Fault {
		latest, count := countEvents(o.events, spec.Reason, pattern, o.now.Add(-within))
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
	}, nil
}

func countEvents(events []corev1.Event, reason string, pattern *regexp.Regexp, since time.Time) (latest *corev1.Event, count int) {
	for i := range events {
		e := &events[i]
		if e.Reason != reason || !diagnosis.LastSeen(e).After(since) || !pattern.MatchString(e.Message) {
			continue
		}
		count += repeatsSince(e, since)
		if latest == nil || diagnosis.LastSeen(e).After(diagnosis.LastSeen(latest)) {
			latest = e
		}
	}
	return latest, count
}

// repeatsSince estimates how many of a series' repeats fall after since. Only
// the first and last times are kept, so the others are taken as evenly spread.
func repeatsSince(e *corev1.Event, since time.Time) int {
	count, first, last := e.Count, e.FirstTimestamp.Time, diagnosis.LastSeen(e)
	if e.Series != nil {
		count, first = e.Series.Count, e.EventTime.Time
	}
	if count <= 1 || first.After(since) {
		return max(int(count), 1)
	}
	share := float64(last.Sub(since)) / float64(last.Sub(first))
	return 1 + int(float64(count-1)*share)
}

// undiagnosed is a fault that only a user's rule knows.
func undiagnosed(kind, name string) Fault {
	f := diagnosis.Describe(diagnosis.Unknown)
	f.Title = name
	f.Summary = fmt.Sprintf("The node reports the %s %s, which a rule watches for.", kind, name)
	return Fault{Key: kind + "/" + name, Finding: f}
}
