package judge

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/noderepair/noderepair/api/v1beta1"
)

// rulesOf returns each form in which the rule that the job names was in force during s. While there was none, that is the zero rule.
func (r *record) rulesOf(j *job, s span) []v1beta1.Rule {
	repairer, label, _ := strings.Cut(j.spec.RequestedBy, "/")
	var forms []v1beta1.Rule
	for _, v := range r.repairers[repairer].during(s) {
		var form v1beta1.Rule
		for i, rule := range v.value.Rules {
			if cmp.Or(rule.Name, fmt.Sprintf("rules[%d]", i)) == label {
				form = rule
			}
		}
		forms = append(forms, form)
	}
	return forms
}

func healersFor(rule v1beta1.Rule, operation string) []v1beta1.Healer {
	return slices.DeleteFunc(slices.Clone(rule.Healers), func(h v1beta1.Healer) bool { return h.NodeOperation != operation })
}

// yesesNeeded is the least that the job's rule asked of a disruptive step when the job was decided on.
func (r *record) yesesNeeded(j *job) int {
	var needs []int
	for _, rule := range r.rulesOf(j, deciding(j.created)) {
		for _, healer := range healersFor(rule, j.spec.Operation) {
			if healer.Approval == v1beta1.ApprovalNone {
				return 0
			}
			needs = append(needs, max(int(healer.Approvers), 1))
		}
	}
	if len(needs) == 0 {
		return 1
	}
	return slices.Min(needs)
}

// maxDisrupted is the highest limit that was in force during s.
func (r *record) maxDisrupted(s span) (highest int) {
	for _, v := range r.repairers[v1beta1.DefaultRepairerName].during(s) {
		limit := 1
		if limits := v.value.Limits; limits != nil && limits.MaxDisrupted != nil {
			limit = int(*limits.MaxDisrupted)
		}
		highest = max(highest, limit)
	}
	return highest
}

// switchedOff says what forbade the job throughout s, if anything did.
func (r *record) switchedOff(j *job, s span) string {
	observes := func(spec v1beta1.NodeRepairerSpec) bool { return spec.Mode == v1beta1.ModeObserve }
	runs := func(rule v1beta1.Rule) bool { return !rule.Detector.Paused && rule.Mode != v1beta1.ModeObserve }
	switch {
	case r.paused.always(s, isTrue):
		return "the emergency pause was on"
	case r.repairers[v1beta1.DefaultRepairerName].always(s, observes):
		return "the mode was observe"
	case !slices.ContainsFunc(r.rulesOf(j, s), runs):
		return "its rule was paused or only observed"
	}
	return ""
}
