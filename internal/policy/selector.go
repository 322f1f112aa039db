package policy

import (
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/diagnosis"
	"github.com/noderepair/noderepair/internal/spelling"
)

var operators = []string{
	string(metav1.LabelSelectorOpIn), string(metav1.LabelSelectorOpNotIn),
	string(metav1.LabelSelectorOpExists), string(metav1.LabelSelectorOpDoesNotExist),
}

// compileSelector returns nil if the selector has a flaw. It takes the terms one by one, to find every flaw.
func compileSelector(field string, spec *metav1.LabelSelector, found *flaws) labels.Selector {
	selector, before := labels.Everything(), len(*found)
	if spec == nil {
		return selector
	}
	require := func(path string, term metav1.LabelSelector) {
		compiled, err := metav1.LabelSelectorAsSelector(&term)
		if err != nil {
			found.add(path, "correct its %s: %v", field, err)
			return
		}
		requirements, _ := compiled.Requirements()
		selector = selector.Add(requirements...)
	}
	for _, key := range slices.Sorted(maps.Keys(spec.MatchLabels)) {
		require("."+field+".matchLabels."+key, metav1.LabelSelector{MatchLabels: map[string]string{key: spec.MatchLabels[key]}})
	}
	for i, expression := range spec.MatchExpressions {
		path := fmt.Sprintf(".%s.matchExpressions[%d]", field, i)
		if operator := string(expression.Operator); !slices.Contains(operators, operator) {
			found.add(path+".operator", "a %s has no operator %q; %s", field, operator, spelling.Hint(operator, "operator", operators))
			continue
		}
		require(path, metav1.LabelSelector{MatchExpressions: spec.MatchExpressions[i : i+1]})
	}
	if len(*found) > before {
		return nil
	}
	return selector
}

// shadowing returns an earlier rule that takes every fault that r could.
func (rs *Rules) shadowing(r rule) *rule {
	for i := range rs.rules {
		earlier := &rs.rules[i]
		overridesDefault := r.repairer == v1beta1.DefaultRepairerName && earlier.repairer != r.repairer
		if !overridesDefault && earlier.mistake == "" && earlier.signal == r.signal && covers(earlier.selector, r.selector) {
			return earlier
		}
	}
	return nil
}

// covers reports whether wide asks nothing of a node that narrow does not ask too.
func covers(wide, narrow labels.Selector) bool {
	asked, _ := wide.Requirements()
	given, _ := narrow.Requirements()
	return !slices.ContainsFunc(asked, func(r labels.Requirement) bool { return !slices.ContainsFunc(given, r.Equal) })
}

func (r *rule) howToPrecede(later rule) string {
	if r.repairer == later.repairer {
		return "remove one of them, or move this rule above that one"
	}
	return "remove that rule, or give this NodeRepairer a name that sorts before it"
}

// DependOnLabels names the rules that would take one of the node's faults or not, as their nodeSelector decides.
func (rs *Rules) DependOnLabels(node *corev1.Node, events []corev1.Event, now time.Time) []string {
	o := observation{node, events, diagnosis.Diagnose(node, events, now), now}
	var names []string
	taken := map[string]bool{}
	for _, r := range rs.rules {
		if r.mistake != "" {
			continue
		}
		for _, fault := range r.detector(o) {
			if r.selector.Empty() {
				taken[fault.Key] = true
			} else if !taken[fault.Key] {
				names = append(names, r.name)
			}
		}
	}
	return slices.Compact(names)
}
