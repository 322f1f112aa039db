package policy

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/noderepair/noderepair/api/v1beta1"
)

var (
	now     = time.Date(2026, 1, 5, 3, 0, 0, 0, time.UTC)
	catalog = Catalog{
		Operations: map[string]Operation{
			"restart-ntpd":    {Name: "restart-ntpd", Risk: v1beta1.RiskLow},
			"restart-kubelet": {Name: "restart-kubelet", Risk: v1beta1.RiskLow},
			"restart-runtime": {Name: "restart-runtime", Risk: v1beta1.RiskDisruptive},
		},
		Refused: map[string]string{"mine": "It is off."},
	}
)

const ntp = "detector: {type: conditionType, conditionType: NTPProblem}"

func repairer(t *testing.T, name, spec string) v1beta1.NodeRepairer {
	t.Helper()
	r := v1beta1.NodeRepairer{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if err := yaml.UnmarshalStrict([]byte(spec), &r.Spec); err != nil {
		t.Fatal(err)
	}
	return r
}

func compile(t *testing.T, rules string) *Rules {
	t.Helper()
	return Compile([]v1beta1.NodeRepairer{repairer(t, "r", "rules: ["+rules+"]")}, catalog)
}

func nodeWith(condition corev1.NodeConditionType) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"pool": "batch"}},
		Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: condition, Status: corev1.ConditionTrue}}},
	}
}

// sketch writes each fault as "key rule operation:approvals…".
func sketch(faults []Fault) string {
	var words []string
	for _, f := range faults {
		words = append(words, f.Key, f.Rule)
		for _, step := range f.Ladder {
			words = append(words, fmt.Sprintf("%s:%d", step.Name, step.Approvals))
		}
	}
	return strings.Join(words, " ")
}

func TestFaults(t *testing.T) {
	for _, tc := range []struct {
		name, rules string
		condition   corev1.NodeConditionType
		want        string
	}{
		{"no rule, so even a low-risk step asks", "", "NTPProblem", "clock-unsynced  restart-ntpd:1"},
		{"risk decides", "{" + ntp + ", healers: [{nodeOperation: restart-ntpd}, {nodeOperation: restart-runtime}]}",
			"NTPProblem", "clock-unsynced r/rules[0] restart-ntpd:0 restart-runtime:1"},
		{"the rule overrides", "{" + ntp + ", healers: [{nodeOperation: restart-runtime, approval: none}, " +
			"{nodeOperation: restart-ntpd, approval: required}, {nodeOperation: restart-ntpd, approvers: 2}]}",
			"NTPProblem", "clock-unsynced r/rules[0] restart-runtime:0 restart-ntpd:1 restart-ntpd:2"},
		{"the first match wins", "{name: a, detector: {type: cause, cause: clock-unsynced}}, {name: b, " + ntp + "}", "NTPProblem", "clock-unsynced r/a"},
		{"another pool", "{name: a, nodeSelector: {matchLabels: {pool: web}}, " + ntp + "}, {name: b, " + ntp + "}", "NTPProblem", "clock-unsynced r/b"},
		{"a bad rule stops no other", "{" + ntp + ", healers: [{nodeOperation: nope}]}, {name: b, " + ntp + "}", "NTPProblem", "clock-unsynced r/b"},
		{"a typo does not undo an approval", "{" + ntp + ", healers: [{nodeOperation: nope, approval: required}]}, {name: b, " + ntp + ", healers: [{nodeOperation: restart-ntpd}]}",
			"NTPProblem", "clock-unsynced r/b restart-ntpd:1"},
		{"a condition that only a rule knows", "{name: a, detector: {type: conditionType, conditionType: Odd}}", "Odd", "condition/Odd r/a"},
		{"a condition that nobody knows", "", "Odd", ""},
		{"Ready=True is no fault", "{detector: {type: conditionType, conditionType: Ready}}", corev1.NodeReady, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got := sketch(compile(t, tc.rules).Faults(nodeWith(tc.condition), nil, now)); got != tc.want {
				t.Errorf("faults = %q, want %q", got, tc.want)
			}
		})
	}
}

func TestRepairersCountInNameOrderAndTheDefaultOneSetsModeAndLimits(t *testing.T) {
	rules := Compile([]v1beta1.NodeRepairer{
		repairer(t, v1beta1.DefaultRepairerName, "{mode: observe, limits: {maxAttempts: 7}, rules: [{"+ntp+"}]}"),
		repairer(t, "a", "{limits: {maxDisrupted: 9}, rules: [{mode: repair, "+ntp+"}]}"),
	}, catalog)
	if f := rules.Faults(nodeWith("NTPProblem"), nil, now)[0]; f.Rule != "a/rules[0]" || !f.Observe {
		t.Errorf("rule = %s, observe = %v", f.Rule, f.Observe)
	}
	if rules.Limits.MaxAttempts != 7 || rules.Limits.MaxDisrupted != 1 {
		t.Errorf("limits = %+v", rules.Limits)
	}
}

func TestRestartingKubeletAsksOnANodeWithDevices(t *testing.T) {
	node := nodeWith("NTPProblem")
	node.Status.Capacity = corev1.ResourceList{"nvidia.com/gpu": resource.MustParse("8")}
	step := compile(t, "{"+ntp+", healers: [{nodeOperation: restart-kubelet}]}").Faults(node, nil, now)[0].Ladder[0]
	if step.Risk != v1beta1.RiskDisruptive || step.Approvals != 1 {
		t.Errorf("step = %+v", step)
	}
}

func TestEventDetector(t *testing.T) {
	rules := compile(t, "{detector: {type: event, reason: Hung, messagePattern: containerd, minCount: 3, within: 10m}}")
	hung := func(message string, count int32, first, last time.Duration) corev1.Event {
		return corev1.Event{Reason: "Hung", Message: message, Count: count,
			FirstTimestamp: metav1.NewTime(now.Add(-first)), LastTimestamp: metav1.NewTime(now.Add(-last))}
	}
	for _, tc := range []struct {
		name   string
		events []corev1.Event
		want   int
	}{
		{"enough across events", []corev1.Event{hung("containerd:1", 2, time.Minute, 0), hung("containerd:2", 1, 0, 0)}, 1},
		{"too few", []corev1.Event{hung("containerd", 2, time.Minute, 0)}, 0},
		{"another message", []corev1.Event{hung("java", 9, time.Minute, 0)}, 0},
		{"before a reboot", []corev1.Event{hung("containerd", 9, 5*time.Minute, 4*time.Minute), {Reason: "Rebooted", LastTimestamp: metav1.NewTime(now)}}, 0},
		{"too long ago", []corev1.Event{hung("containerd", 9, time.Hour, 11*time.Minute)}, 0},
		{"a slow series", []corev1.Event{hung("containerd", 9, 24*time.Hour, 0)}, 0},
		{"no time, as in a paste", []corev1.Event{{Reason: "Hung", Message: "containerd", Count: 3}}, 1},
		{"a long, fast series", []corev1.Event{hung("containerd", 1440, 24*time.Hour, 0)}, 1},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got := rules.Faults(nodeWith(corev1.NodeReady), tc.events, now); len(got) != tc.want {
				t.Errorf("faults = %q, want %d", sketch(got), tc.want)
			}
		})
	}
}

func TestMistakesNameTheFix(t *testing.T) {
	for rule, want := range map[string]string{
		ntp + ", healers: [{nodeOperation: restart-ntp}]":                                `no operation "restart-ntp"; did you mean "restart-ntpd"?`,
		ntp + ", healers: [{nodeOperation: x}, {nodeOperation: z}]":                      `restart-ntpd, restart-runtime. Also, there is no operation "z"`,
		"detector: {type: cause, cause: gremlins}":                                       "set detector.cause to one of",
		"detector: {type: event, reason: X, within: 0s}":                                 "no event would count",
		ntp + ", healers: [{nodeOperation: mine}]":                                       `"mine" cannot be used: It is off.`,
		ntp + ", healers: [{nodeOperation: restart-ntpd, approval: none, approvers: 2}]": "remove one",
		ntp + ", nodeSelector: {matchExpressions: [{key: a, operator: Like}]}":           "nodeSelector",
		ntp:                                    "rules[1] never applies, because r/rules[0] comes first",
		"detector: {type: cause, cause: pleg}": `did you mean "pleg-unhealthy"?`,
		"detector: {type: conditionType}":      "conditionType is empty",
		"detector: {type: event}":              "reason is empty",
		"detector: {type: event, reason: X, messagePattern: '('}":   "messagePattern",
		"detector: {type: cause, cause: unknown, for: 9999999999h}": "detector.for",
	} {
		report := compile(t, "{"+rule+"}, {"+ntp+"}").Reports["r"]
		if report.Active != 1 || len(report.Mistakes) != 1 || !strings.Contains(report.Mistakes[0], want) {
			t.Errorf("%s\ngave %+v, want one active rule and %q", rule, report, want)
		}
	}
}

func TestConditionDetectorKnowsWhichStatusIsBad(t *testing.T) {
	for condition, bad := range map[corev1.NodeConditionType]corev1.ConditionStatus{
		"KernelDeadlock": corev1.ConditionTrue, "KernelReady": corev1.ConditionFalse, "Odd": corev1.ConditionTrue,
	} {
		rules := compile(t, fmt.Sprintf("{detector: {type: conditionType, conditionType: %s}}", condition))
		for _, status := range []corev1.ConditionStatus{corev1.ConditionTrue, corev1.ConditionFalse, corev1.ConditionUnknown} {
			node := nodeWith(condition)
			node.Status.Conditions[0].Status = status
			faults := rules.Faults(node, nil, now)
			if fired := len(faults) > 0 && faults[0].Rule != ""; fired != (status == bad) {
				t.Errorf("%s=%s: fired = %v", condition, status, fired)
			}
		}
	}
}

func TestABadWaitDoesNotUndoAPause(t *testing.T) {
	rules := compile(t, "{detector: {type: cause, cause: clock-unsynced, paused: true, for: 9999999999h}}, {name: b, "+ntp+"}")
	if f := rules.Faults(nodeWith("NTPProblem"), nil, now)[0]; f.Rule != "r/b" || !f.Paused || f.Mistake == "" {
		t.Errorf("rule = %s, paused = %v, mistake = %q", f.Rule, f.Paused, f.Mistake)
	}
}

func TestARuleIsShadowedOnlyByAWiderSelector(t *testing.T) {
	const wide, narrow = "{nodeSelector: {matchLabels: {a: b}}, " + ntp + "}", "{nodeSelector: {matchLabels: {a: b, c: d}}, " + ntp + "}"
	for rules, active := range map[string]int{wide + "," + narrow: 1, wide + "," + wide: 1, narrow + "," + wide: 2} {
		if report := compile(t, rules).Reports["r"]; report.Active != active {
			t.Errorf("%s\ngave %+v, want %d active", rules, report, active)
		}
	}
}

func TestDependOnLabels(t *testing.T) {
	const pool = "nodeSelector: {matchLabels: {pool: web}}, "
	rules := compile(t, "{name: other-fault, "+pool+"detector: {type: cause, cause: disk-full}}, {name: before, "+pool+ntp+"}, {"+ntp+"}, "+
		"{name: after, "+pool+"detector: {type: cause, cause: clock-unsynced}}")
	if got := strings.Join(rules.DependOnLabels(nodeWith("NTPProblem"), nil, now), " "); got != "r/before" {
		t.Errorf("rules = %q, want r/before", got)
	}
}

func TestStorm(t *testing.T) {
	for fleet, held := range map[Count]bool{
		{Nodes: 3, Sick: 1}: false, {Nodes: 3, Sick: 2}: true,
		{Nodes: 100, Sick: 20}: false, {Nodes: 100, Sick: 21}: true,
	} {
		if wait := LimitsOf(nil).Storm(Fleet{Count: fleet}); (wait != nil) != held {
			t.Errorf("%+v gave %+v, want held = %v", fleet, wait, held)
		}
	}
}
