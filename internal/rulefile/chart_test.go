package rulefile

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/deploy"
	"github.com/noderepair/noderepair/internal/diagnosis"
)

func embeddedChart(t *testing.T) chart {
	t.Helper()
	c, err := readChart()
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func checkDefaults(t *testing.T) *Result {
	t.Helper()
	text, err := deploy.Chart.ReadFile("chart/default-rules.yaml")
	if err != nil {
		t.Fatal(err)
	}
	result, err := check(repairer + "spec:\n  " + strings.ReplaceAll(string(text), "\n", "\n  "))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestDefaultRulesAreCleanAndOn(t *testing.T) {
	if problems := checkDefaults(t).Problems; len(problems) > 0 {
		t.Errorf("problems = %+v", problems)
	}
	rules := embeddedChart(t).defaults.Spec.Rules
	if rules[0].Name != "ntp" || rules[0].Detector.ConditionType != "NTPProblem" {
		t.Errorf("the first rule is %+v, want that of ACK's manual", rules[0])
	}
	for _, rule := range rules {
		waives := slices.ContainsFunc(rule.Healers, func(h v1beta1.Healer) bool { return h.Approval != "" || h.Approvers > 0 })
		if rule.Name == "" || rule.Detector.Paused || rule.Mode != "" || rule.NodeSelector != nil || waives {
			t.Errorf("%+v should be named, be on for every node, and leave approvals to the risk", rule)
		}
	}
}

func TestEveryCauseWithHealersHasADefaultRuleWithThatLadder(t *testing.T) {
	advised, ruled := map[string][]string{}, map[string][]string{}
	for _, cause := range diagnosis.Causes() {
		if healers := diagnosis.Describe(cause).Healers; len(healers) > 0 {
			advised[string(cause)] = healers
		}
	}
	for _, rule := range embeddedChart(t).defaults.Spec.Rules {
		for _, healer := range rule.Healers {
			if cause := rule.Detector.Cause; cause != "" {
				ruled[cause] = append(ruled[cause], healer.NodeOperation)
			}
		}
	}
	if diff := cmp.Diff(advised, ruled); diff != "" {
		t.Errorf("ladders (-diagnosis +chart):\n%s", diff)
	}
}

func TestDefaultRulesActNoLaterThanACK(t *testing.T) {
	rules := checkDefaults(t).Rules
	for _, tc := range []struct {
		condition corev1.NodeCondition
		ackWait   time.Duration
		ackLast   string
	}{
		{corev1.NodeCondition{Type: "NTPProblem", Status: "True"}, 10 * time.Second, "restart-ntpd"},
		{corev1.NodeCondition{Type: "RuntimeOffline", Status: "True"}, 90 * time.Second, "reboot"},
		{corev1.NodeCondition{Type: "SystemdOffline", Status: "True"}, 90 * time.Second, "reboot"},
		{corev1.NodeCondition{Type: "ReadonlyFilesystem", Status: "True"}, 90 * time.Second, "reboot"},
		{corev1.NodeCondition{Type: "Ready", Status: "False", Message: "PLEG is not healthy"}, 3 * time.Minute, "reboot"},
		{corev1.NodeCondition{Type: "Ready", Status: "Unknown"}, 3 * time.Minute, "reboot"},
		{corev1.NodeCondition{Type: "KubeletUnhealthy", Status: "True"}, 3 * time.Minute, "reboot"},
		{corev1.NodeCondition{Type: "NvidiaDeviceLost", Status: "True"}, 5 * time.Minute, "reboot"},
	} {
		node := &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{tc.condition}}}
		faults := rules.Faults(node, nil, time.Now())
		if len(faults) != 1 || faults[0].Rule == "" || len(faults[0].Ladder) == 0 {
			t.Errorf("%s=%s: no rule repairs it", tc.condition.Type, tc.condition.Status)
			continue
		}
		if f := faults[0]; f.Wait > tc.ackWait || f.Ladder[len(f.Ladder)-1].Name != tc.ackLast {
			t.Errorf("%s waits %s and ends in %s; ACK waits %s and ends in %s", f.Rule, f.Wait, f.Ladder[len(f.Ladder)-1].Name, tc.ackWait, tc.ackLast)
		}
	}
}
