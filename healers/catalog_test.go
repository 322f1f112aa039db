package healers

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
)

func TestBuiltins(t *testing.T) {
	risks := map[string]v1beta1.Risk{}
	for _, operation := range Builtins() {
		risks[operation.Name] = operation.Risk
		for _, step := range operation.Steps {
			if err := checkScript(step.Script); err != nil {
				t.Errorf("%s: %v", operation.Name, err)
			}
			if step.IgnoreDeadline != (operation.Name == "restart-ntpd") {
				t.Errorf("%s: IgnoreDeadline is %t", operation.Name, step.IgnoreDeadline)
			}
		}
	}
	want := map[string]v1beta1.Risk{
		"collect-diagnostics": "low", "restart-ntpd": "low", "restart-kubelet": "low", "prune-containers": "low",
		"restart-runtime": "disruptive",
	}
	if diff := cmp.Diff(want, risks); diff != "" {
		t.Errorf("risks (-want +got):\n%s", diff)
	}
}

func custom(name string, spec v1beta1.NodeOperationSpec) (Operation, error) {
	return Custom(&v1beta1.NodeOperation{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec})
}

func TestCustom(t *testing.T) {
	for spec, want := range map[v1beta1.NodeOperationSpec]Operation{
		{Script: "true"}: {
			Name: "mine", Description: "Runs the script of the NodeOperation mine as root.", Risk: v1beta1.RiskDisruptive,
			Steps: []v1beta1.Step{{Operation: "mine", Script: "true", TimeoutSeconds: 300}},
		},
		{Script: "true", Description: "Does nothing.", Risk: v1beta1.RiskLow, Timeout: 20}: {
			Name: "mine", Description: "Does nothing.", Risk: v1beta1.RiskLow,
			Steps: []v1beta1.Step{{Operation: "mine", Script: "true", TimeoutSeconds: 20}},
		},
	} {
		got, err := custom("mine", spec)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("error %v, operation (-want +got):\n%s", err, diff)
		}
	}
}

func TestCustomRefusals(t *testing.T) {
	for _, test := range []struct{ name, script, fix string }{
		{"mine", " \n", "spec.script"},
		{"mine", strings.Repeat("#", maxScriptBytes+1), "shorten it"},
		{"restart-ntpd", "true", "another name"},
	} {
		if _, err := custom(test.name, v1beta1.NodeOperationSpec{Script: test.script}); err == nil || !strings.Contains(err.Error(), test.fix) {
			t.Errorf("got %v, want the fix %q", err, test.fix)
		}
	}
}
