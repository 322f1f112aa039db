package rulefile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/healers"
)

// checkLadders warns of ladders that will not run as they read.
func (d *document) checkLadders(rules []v1beta1.Rule, maxAttempts int, savedAs map[string]string) {
	for i, rule := range rules {
		path := fmt.Sprintf("spec.rules[%d].healers", i)
		if len(rule.Healers) > maxAttempts {
			d.report(Warning, path, "this ladder is longer than limits.maxAttempts, which is %d, so its end may never be reached; "+
				"shorten it, or set that limit to %d on %s", maxAttempts, len(rule.Healers), v1beta1.DefaultRepairerName)
		}
		for j, healer := range rule.Healers {
			if saved, ok := savedAs[healer.NodeOperation]; ok {
				d.report(Warning, fmt.Sprintf("%s[%d].nodeOperation", path, j), "this runs the built-in %s, not the NodeOperation %s; "+
					"to run that, name it in full. It then needs a click, unless it states risk: low", healer.NodeOperation, saved)
			}
		}
	}
}

// savedFromACK maps a built-in's name to that of a NodeOperation which ACK's add-on, going by NAME-VERSION, would run for it.
func savedFromACK(operations []v1beta1.NodeOperation) map[string]string {
	savedAs, builtins := map[string]string{}, healers.Builtins()
	for _, op := range operations {
		name, versioned := strings.CutSuffix(op.Name, "-"+op.Spec.Version)
		if versioned && slices.ContainsFunc(builtins, func(builtin healers.Operation) bool { return builtin.Name == name }) {
			savedAs[name] = op.Name
		}
	}
	return savedAs
}
