package policy

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
)

// RuleSummary is a rule in use, as people are shown it.
type RuleSummary struct {
	Name string
	// Detector is the fault, such as "pleg-unhealthy" or "condition NTPProblem". Selector is empty for all nodes.
	Detector, Selector string
	Wait               time.Duration
	Paused, Observe    bool
	Ladder             []Step
	Channel            string
	Approvers          []string
}

// List returns the rules in use, in the order in which they match.
func (rs *Rules) List() []RuleSummary {
	var list []RuleSummary
	for _, r := range rs.rules {
		if r.mistake != "" {
			continue
		}
		terms := r.within(rs.install)
		list = append(list, RuleSummary{
			Name: r.name, Detector: describe(r.signal), Selector: r.selector.String(), Wait: r.wait, Paused: r.paused, Observe: terms.Observe,
			Ladder: rs.ladder(r.ladder, host{}), Channel: terms.Channel, Approvers: terms.Approvers,
		})
	}
	return list
}

func describe(signal v1beta1.Detector) string {
	switch signal.Type {
	case v1beta1.DetectCondition:
		return "condition " + signal.ConditionType
	case v1beta1.DetectEvent:
		return "event " + signal.Reason
	}
	return signal.Cause
}

// Operations returns all that can be run, by name.
func (rs *Rules) Operations() []Operation {
	return slices.SortedFunc(maps.Values(rs.catalog.Operations), func(a, b Operation) int { return cmp.Compare(a.Name, b.Name) })
}

// YieldTo makes the whole install observe while another repairer works by the same resources. An empty reason changes nothing.
func (rs *Rules) YieldTo(why string) {
	rs.Rival, rs.install.Observe = why, rs.install.Observe || why != ""
}

// Observing reports whether the whole install only observes.
func (rs *Rules) Observing() bool { return rs.install.Observe }
