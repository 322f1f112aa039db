// Package policy turns NodeRepairers into rules, matches faults to them, and
// holds the guards that can stop a step. It is pure.
package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/noderepair/noderepair/api/v1beta1"
)

// Operation is something that a healer can run.
type Operation struct {
	Name        string
	Description string
	Risk        v1beta1.Risk
	Steps       []v1beta1.Step
}

// Catalog holds the operations that rules may name.
type Catalog struct {
	Operations map[string]Operation
	// Refused says, for each NodeOperation that exists and cannot be used, why not.
	Refused map[string]string
}

// Rules is every NodeRepairer, compiled.
type Rules struct {
	Limits Limits
	// Reports says what became of each NodeRepairer, by name.
	Reports map[string]Report

	catalog Catalog
	observe bool
	rules   []rule
}

// Report is what the owner of a NodeRepairer needs to know.
type Report struct {
	Active int
	// Mistakes has a sentence for each skipped rule, with the cause and the fix.
	Mistakes []string
}

type rule struct {
	name     string
	selector labels.Selector
	detector detector
	// signal is the detector without its wait and its pause.
	signal  v1beta1.Detector
	wait    time.Duration
	paused  bool
	observe bool
	ladder  []v1beta1.Healer
	// mistake is set where only the healers are wrong. The rule is skipped, but a card can name it.
	mistake string
}

// Compile reads the repairers in name order. A rule with a mistake is reported and skipped.
func Compile(repairers []v1beta1.NodeRepairer, catalog Catalog) *Rules {
	repairers = slices.SortedFunc(slices.Values(repairers), func(a, b v1beta1.NodeRepairer) int {
		return cmp.Compare(a.Name, b.Name)
	})
	rs := &Rules{Limits: limitsOf(nil), Reports: map[string]Report{}, catalog: catalog}
	for i := range repairers {
		r := &repairers[i]
		if r.Name == v1beta1.DefaultRepairerName {
			rs.Limits = limitsOf(r.Spec.Limits)
			rs.observe = r.Spec.Mode == v1beta1.ModeObserve
		}
		rs.Reports[r.Name] = rs.add(r)
	}
	return rs
}

func (rs *Rules) add(repairer *v1beta1.NodeRepairer) Report {
	var report Report
	for i, spec := range repairer.Spec.Rules {
		label := cmp.Or(spec.Name, fmt.Sprintf("rules[%d]", i))
		r, err := compileRule(spec)
		if err != nil {
			report.Mistakes = append(report.Mistakes, fmt.Sprintf("%s is skipped: %v.", label, err))
			continue
		}
		r.name = repairer.Name + "/" + label
		r.observe = r.observe || repairer.Spec.Mode == v1beta1.ModeObserve
		if err := rs.catalog.check(spec.Healers); err != nil {
			r.mistake = fmt.Sprintf("Rule %s is skipped: %v.", r.name, err)
			report.Mistakes = append(report.Mistakes, fmt.Sprintf("%s is skipped: %v.", label, err))
		} else if winner := rs.shadowing(r); winner != "" && repairer.Name != v1beta1.DefaultRepairerName {
			report.Mistakes = append(report.Mistakes, fmt.Sprintf(
				"%s never applies, because %s comes first; remove that rule, or give this NodeRepairer a name that sorts before it.", label, winner))
		} else {
			report.Active++
		}
		rs.rules = append(rs.rules, r)
	}
	return report
}

// shadowing returns an earlier rule that takes every fault that r could. Overriding a default rule is no mistake.
func (rs *Rules) shadowing(r rule) string {
	for _, earlier := range rs.rules {
		if earlier.mistake == "" && earlier.selector.Empty() && earlier.signal == r.signal {
			return earlier.name
		}
	}
	return ""
}

func compileRule(spec v1beta1.Rule) (rule, error) {
	r := rule{
		selector: labels.Everything(),
		paused:   spec.Detector.Paused,
		observe:  spec.Mode == v1beta1.ModeObserve,
		ladder:   spec.Healers,
	}
	r.signal = spec.Detector
	r.signal.For, r.signal.Paused = "", false
	var err error
	if spec.NodeSelector != nil {
		if r.selector, err = metav1.LabelSelectorAsSelector(spec.NodeSelector); err != nil {
			return r, fmt.Errorf("correct its nodeSelector: %w", err)
		}
	}
	if r.wait, err = duration("for", spec.Detector.For, 0); err != nil {
		return r, err
	}
	r.detector, err = compileDetector(spec.Detector)
	return r, err
}

func duration(field string, text v1beta1.Duration, fallback time.Duration) (time.Duration, error) {
	if text == "" {
		return fallback, nil
	}
	d, err := time.ParseDuration(string(text))
	if err != nil || d < 0 {
		return 0, fmt.Errorf("detector.%s is %q; write a duration such as 90s or 3m", field, text)
	}
	return d, nil
}

func (c Catalog) check(ladder []v1beta1.Healer) error {
	for _, h := range ladder {
		if h.Approval == v1beta1.ApprovalNone && h.Approvers > 0 {
			return fmt.Errorf("%s has both approval: none and approvers; remove one", h.NodeOperation)
		}
		if _, known := c.Operations[h.NodeOperation]; known {
			continue
		}
		if why, exists := c.Refused[h.NodeOperation]; exists {
			return fmt.Errorf("the NodeOperation %q cannot be used: %s", h.NodeOperation, strings.TrimSuffix(why, "."))
		}
		return fmt.Errorf("there is no operation %q; set nodeOperation to one of %s",
			h.NodeOperation, strings.Join(slices.Sorted(maps.Keys(c.Operations)), ", "))
	}
	return nil
}
