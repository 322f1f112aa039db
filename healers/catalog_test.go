package healers

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestBuiltins(t *testing.T) {
	got := map[string]string{}
	for _, operation := range Builtins() {
		plan := []string{string(operation.Risk) + ":"}
		for _, step := range operation.Steps {
			if err := checkScript(step.Script); (err == nil) != (step.Action == "") {
				t.Errorf("%s, step %s: the check of its script gave %v", operation.Name, step.Operation, err)
			}
			if step.IgnoreDeadline != (operation.Name == "restart-ntpd") {
				t.Errorf("%s: IgnoreDeadline is %t", operation.Name, step.IgnoreDeadline)
			}
			if step.BestEffort {
				step.Operation += "?"
			}
			if step.Force {
				step.Operation += "!"
			}
			plan = append(plan, step.Operation)
		}
		if says := strings.HasPrefix(operation.Description, "Saves evidence"); says != operation.Steps[0].BestEffort {
			t.Errorf("%s is described as %q, and its plan is %q", operation.Name, operation.Description, plan)
		}
		got[operation.Name] = strings.Join(plan, " ")
	}
	want := map[string]string{
		"collect-diagnostics": "low: collect-diagnostics",
		"restart-ntpd":        "low: restart-ntpd",
		"restart-kubelet":     "low: collect-diagnostics? restart-kubelet",
		"prune-containers":    "low: collect-diagnostics? prune-containers",
		"prune-images":        "low: collect-diagnostics? prune-images",
		"vacuum-logs":         "low: collect-diagnostics? vacuum-logs",
		"restart-runtime":     "disruptive: collect-diagnostics? restart-runtime",
		"cordon":              "low: cordon",
		"drain":               "disruptive: cordon drain",
		"force-reboot":        "disruptive: cordon drain force-reboot! await-boot uncordon",
		"reboot":              "disruptive: collect-diagnostics? cordon drain reboot await-boot uncordon",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("risks and plans (-want +got):\n%s", diff)
	}
}
