package policy

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/api/v1beta1"
)

var (
	harmless = Operation{Risk: v1beta1.RiskLow}
	hurts    = Operation{Risk: v1beta1.RiskDisruptive}
	cordons  = Operation{Risk: v1beta1.RiskLow, Steps: []v1beta1.Step{{Action: v1beta1.ActionCordon}}}
)

// wantWait takes "" for no wait.
func wantWait(t *testing.T, wait *Wait, want string) {
	t.Helper()
	if (wait == nil) != (want == "") || wait != nil && !strings.Contains(wait.Text, want) {
		t.Errorf("wait = %+v, want %q", wait, want)
	}
}

func install(t *testing.T, spec string) *Rules {
	t.Helper()
	return Compile([]v1beta1.NodeRepairer{repairer(t, v1beta1.DefaultRepairerName, spec)}, catalog)
}

func TestEachGuardNamesItsCountAndLimit(t *testing.T) {
	one, starts := []string{"a"}, func(n int) []time.Time { return slices.Repeat([]time.Time{now}, n) }
	for _, tc := range []struct {
		name, limits string
		fleet        Fleet
		op           Operation
		want         string
	}{
		{"cluster", "", Fleet{Count: Count{"", 100, 21}}, harmless, "21 of 100 nodes are sick, and repairs stop above 20 (limits.maxUnhealthy: 20%)"},
		{"zone", "", Fleet{Zone: Count{"z", 10, 3}}, harmless, "3 of 10 nodes in zone z are sick, and repairs stop above 2"},
		{"zone, set", "maxUnhealthyPerZone: 3", Fleet{Zone: Count{"z", 10, 3}}, harmless, ""},
		{"pool", "maxUnhealthyPerPool: 10%", Fleet{Pool: Count{"p", 10, 2}}, harmless, "2 of 10 nodes in pool p are sick, and repairs stop above 1 (limits.maxUnhealthyPerPool: 10%)"},
		{"a small pool rounds up", "", Fleet{Pool: Count{"p", 6, 2}}, harmless, ""},
		{"one node is always allowed", "maxUnhealthyPerPool: 0, maxUnhealthyPerZone: 0", Fleet{Pool: Count{"p", 2, 1}, Zone: Count{"z", 2, 1}}, harmless, ""},
		{"disrupted", "", Fleet{Disrupted: one}, hurts, "1, and limits.maxDisrupted is 1"},
		{"disrupted, with no risk stated", "", Fleet{Disrupted: one}, Operation{}, "maxDisrupted"},
		{"disrupted, set", "maxDisrupted: 2", Fleet{Disrupted: one}, hurts, ""},
		{"a harmless step takes no slot", "", Fleet{Disrupted: one, Parked: one, IsControlPlane: true, ControlPlaneOut: one}, harmless, ""},
		{"control plane", "", Fleet{IsControlPlane: true, ControlPlaneOut: one}, hurts, "1 (a), and limits.maxControlPlane is 1"},
		{"control plane, cordon", "", Fleet{IsControlPlane: true, ControlPlaneOut: one}, cordons, "maxControlPlane"},
		{"control plane, set", "maxControlPlane: 2", Fleet{IsControlPlane: true, ControlPlaneOut: one}, hurts, ""},
		{"a worker", "", Fleet{ControlPlaneOut: one}, hurts, ""},
		{"parked", "", Fleet{Pool: Count{Nodes: 40}, Parked: strings.Fields("a b c d")}, cordons, "4 (a, b, c and 1 more), and the limit is 4 (limits.maxParked: 10%)"},
		{"parked, in a small pool", "", Fleet{Pool: Count{Nodes: 2}}, cordons, ""},
		{"at once", "", Fleet{OpenJobs: 10}, harmless, "10, and limits.maxJobs is 10"},
		{"hourly", "", Fleet{Starts: starts(120)}, harmless, "120, and limits.maxJobsPerHour is 120"},
		{"just below both", "", Fleet{OpenJobs: 9, Starts: starts(119)}, harmless, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			limits := install(t, "limits: {"+tc.limits+"}").Limits
			wait := limits.Storm(tc.fleet)
			if wait == nil {
				wait = limits.Room(tc.fleet, tc.op)
			}
			wantWait(t, wait, tc.want)
		})
	}
	wantWait(t, LimitsOf(nil).Attempts(2, 5), "")
	wantWait(t, LimitsOf(nil).Attempts(3, 3), "3, and limits.maxAttempts is 3")
	wantWait(t, LimitsOf(nil).Attempts(0, 6), "6, and limits.maxAttemptsPerNode is 6")
}

func TestCensusCountsOnlyNodesThatShouldBeWell(t *testing.T) {
	c := NewCensus()
	for name, m := range map[string]Member{
		"self": {Pool: "p", Zone: "z", Sick: true, Instance: "i"}, "pool": {Pool: "p", Zone: "y", Sick: true}, "well": {Pool: "p", Zone: "z"},
		"virtual": {Pool: "p", Zone: "z", Sick: true, Passing: true}, "joining": {Pool: "p", Zone: "z", Sick: true, CreatedAt: now},
		"twin": {Instance: "i"}, "deleted": {Pool: "p", Zone: "z", Sick: true, Instance: "i"},
	} {
		c.Set(name, m)
	}
	c.Delete("deleted")
	want := Fleet{Count: Count{"", 5, 2}, Zone: Count{"z", 3, 1}, Pool: Count{"p", 4, 2}, Twins: []string{"twin"}}
	if diff := cmp.Diff(want, c.Counts("self", now.Add(-time.Minute))); diff != "" {
		t.Error(diff)
	}
}

func jobOn(node string, op Operation, age time.Duration, status v1beta1.NodeJobStatus) *v1beta1.NodeJob {
	return &v1beta1.NodeJob{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(now.Add(-age))},
		Spec: v1beta1.NodeJobSpec{NodeName: node, Operation: "op", Risk: op.Risk, Steps: op.Steps}, Status: status}
}

func TestWhichJobsHoldASlot(t *testing.T) {
	type status = v1beta1.NodeJobStatus
	for _, tc := range []struct {
		name              string
		job               *v1beta1.NodeJob
		pool, park, plane int
	}{
		{"running", jobOn("peer", hurts, 0, status{Phase: v1beta1.PhaseRunning}), 1, 0, 1},
		{"in another pool", jobOn("far", hurts, 0, status{}), 0, 0, 0},
		{"of unknown result", jobOn("peer", hurts, 0, status{Phase: v1beta1.PhaseUnknown}), 1, 0, 1},
		{"done, and the node is well", jobOn("peer", hurts, 0, status{Phase: v1beta1.PhaseSucceeded}), 0, 0, 0},
		{"done, and the node is still sick", jobOn("sick", hurts, 0, status{Phase: v1beta1.PhaseSucceeded}), 1, 0, 0},
		{"done, and outlasted", jobOn("sick", hurts, 0, status{Phase: v1beta1.PhaseSucceeded, Outlasted: true}), 0, 0, 0},
		{"on a deleted node", jobOn("gone", hurts, 0, status{Phase: v1beta1.PhaseRunning}), 1, 0, 0},
		{"closed with its deleted node", jobOn("gone", hurts, 0, status{Phase: v1beta1.PhaseUnknown, Outcome: v1beta1.OutcomeNotCured}), 0, 0, 0},
		{"parked", jobOn("peer", cordons, 0, status{Phase: v1beta1.PhaseSucceeded}), 0, 1, 1},
		{"released", jobOn("peer", cordons, 0, status{Phase: v1beta1.PhaseSucceeded, Reason: v1beta1.ReasonReleased}), 0, 0, 0},
	} {
		c := NewCensus()
		c.Set("self", Member{Pool: "p", ControlPlane: true, Ready: true})
		c.Set("peer", Member{Pool: "p", ControlPlane: true, Ready: true})
		c.Set("far", Member{Pool: "q"})
		c.Set("sick", Member{Pool: "p", Sick: true})
		if f := c.Fleet("self", []*v1beta1.NodeJob{tc.job}, now, now); len(f.Disrupted) != tc.pool || len(f.Parked) != tc.park || len(f.ControlPlaneOut) != tc.plane {
			t.Errorf("%s: fleet = %+v", tc.name, f)
		}
	}
}

func TestOperationIsSuspendedUntilItCuresOrADayPasses(t *testing.T) {
	failed := v1beta1.NodeJobStatus{Phase: v1beta1.PhaseSucceeded, Outlasted: true}
	for name, tc := range map[string]struct {
		third *v1beta1.NodeJob
		want  bool
	}{
		"a third node":        {jobOn("c", hurts, time.Hour, failed), true},
		"the same node again": {jobOn("a", hurts, time.Hour, failed), false},
		"a day ago":           {jobOn("c", hurts, Memory, failed), false},
		"never reached":       {jobOn("c", hurts, time.Hour, v1beta1.NodeJobStatus{Phase: v1beta1.PhaseFailed}), false},
		"before a cure":       {jobOn("c", hurts, 3*time.Hour, failed), false},
	} {
		jobs := []*v1beta1.NodeJob{jobOn("a", hurts, 0, failed), jobOn("b", hurts, 0, failed), tc.third, jobOn("d", hurts, 2*time.Hour, v1beta1.NodeJobStatus{Outcome: v1beta1.OutcomeCured})}
		got := LimitsOf(nil).Suspended(NewCensus().Fleet("self", jobs, now, now), "op")
		if (got != "") != tc.want || tc.want && !strings.Contains(got, "3 (a, b, c), and limits.maxFailedNodes is 3") {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestEachMarkLeavesANodeAlone(t *testing.T) {
	marked := func(meta metav1.ObjectMeta, taints ...corev1.Taint) *Wait {
		meta.Name = "n"
		return LeftAlone(&corev1.Node{ObjectMeta: meta, Spec: corev1.NodeSpec{Taints: taints}}, nil, Fleet{}, now)
	}
	for key, want := range map[string]string{
		"virtual-kubelet.io/provider": "virtual node", "ToBeDeletedByClusterAutoscaler": "autoscaler is removing", "karpenter.sh/disrupted": "Karpenter",
		"node.cloudprovider.kubernetes.io/shutdown": "shut down", "node.kubernetes.io/out-of-service": "out of service",
		"node.cloudprovider.kubernetes.io/uninitialized": "joining", "karpenter.sh/unregistered": "joining",
		"alibabacloud.com/node-needrepair": "ACK", "remediation.medik8s.io/self-node-remediation": "medik8s",
		"node.kubernetes.io/unreachable": "", "DeletionCandidateOfClusterAutoscaler": "",
	} {
		wantWait(t, marked(metav1.ObjectMeta{}, corev1.Taint{Key: key}), want)
	}
	for _, label := range [][3]string{
		{"type", "virtual-kubelet", "virtual node"}, {"alibabacloud.com/node-needrepair", "Inquiring", "ACK"},
		{v1beta1.LabelExclude, "ture", "opted out"}, {v1beta1.LabelExclude, "False", ""},
	} {
		wantWait(t, marked(metav1.ObjectMeta{Labels: map[string]string{label[0]: label[1]}}), label[2])
	}
	for key, want := range map[string]string{v1beta1.LabelExclude: "opted out", "weave.works/kured-reboot-in-progress": "kured"} {
		wantWait(t, marked(metav1.ObjectMeta{Annotations: map[string]string{key: "true"}}), want)
	}
	wantWait(t, marked(metav1.ObjectMeta{DeletionTimestamp: &metav1.Time{}}), "being deleted")
}

var plainNode = &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n"}}

func TestTwinsAreLeftAlone(t *testing.T) {
	wantWait(t, LeftAlone(plainNode, nil, Fleet{Twins: []string{"old"}}, now), "old claims the same ECS instance")
}

func TestACKRepairIsWaitedOut(t *testing.T) {
	event := func(reason string, age time.Duration) corev1.Event {
		return corev1.Event{Reason: reason, LastTimestamp: metav1.NewTime(now.Add(-age))}
	}
	began := event("NodeRepairStart", 10*time.Minute)
	wantWait(t, LeftAlone(plainNode, []corev1.Event{began, event("NodeRepairFailed", 20*time.Minute)}, Fleet{}, now), "ACK's own repair has begun")
	wantWait(t, LeftAlone(plainNode, []corev1.Event{began, event("NodeRepairSucceed", time.Minute)}, Fleet{}, now), "")
	wantWait(t, LeftAlone(plainNode, []corev1.Event{began}, Fleet{}, now.Add(50*time.Minute)), "")
}

func TestTermsComeFromTheRuleAndTheInstall(t *testing.T) {
	f := install(t, `{barRequester: true, rules: [{allowedApprovers: [S1], `+ntp+`}], maintenanceWindows: [
		{schedule: "0 2 * * SAT", duration: 2h}, {schedule: "0 2 * * TUE", duration: 1h, timeZone: Asia/Shanghai}]}`).Faults(nodeWith("NTPProblem"), nil, now)[0]
	window, opens := f.Windows.Next(now), now.Add(15*time.Hour)
	if !f.BarRequester || !slices.Equal(f.Approvers, []string{"S1"}) || !window.Start.Equal(opens) || !window.End.Equal(opens.Add(time.Hour)) {
		t.Errorf("terms = %+v, window = %v", f.terms, window)
	}
}

func TestBadWindowOrProtectionIsReportedAndStopsNoRule(t *testing.T) {
	for spec, path := range map[string]string{
		"maintenanceWindows: [{schedule: soon, duration: 1h}]":                      "spec.maintenanceWindows[0].schedule",
		"maintenanceWindows: [{schedule: '@daily', duration: 0s}]":                  "spec.maintenanceWindows[0].duration",
		"maintenanceWindows: [{schedule: '@daily', duration: 1h, timeZone: Mars}]":  "spec.maintenanceWindows[0].timeZone",
		"protectedPods: {selector: {matchExpressions: [{key: a, operator: Like}]}}": "spec.protectedPods.selector.matchExpressions[0].operator",
	} {
		rules := install(t, "{"+spec+", rules: [{"+ntp+"}]}")
		report := rules.Reports[v1beta1.DefaultRepairerName]
		if report.Active != 1 || len(report.Flaws) != 1 || report.Flaws[0].Path != path || len(rules.install.Windows) > 0 ||
			(rules.Protection.Mistake != "") != strings.Contains(path, "protectedPods") {
			t.Errorf("%s\ngave %+v and %+v", spec, report, rules.Protection)
		}
	}
}

func TestPlanSaysNoDrainWherePodsCannotStopAndAPowerCutAlwaysAsks(t *testing.T) {
	steps := []v1beta1.Step{{Action: v1beta1.ActionDrain}, {Action: v1beta1.ActionReboot}}
	reboots := Catalog{Operations: map[string]Operation{OpReboot: {Name: OpReboot, Steps: steps}, OpForceReboot: {Name: OpForceReboot, Steps: steps}}}
	rules := Compile([]v1beta1.NodeRepairer{repairer(t, "r", "rules: [{detector: {type: conditionType, conditionType: Odd}, healers: [{nodeOperation: reboot, approval: none}]}]")}, reboots)
	for ready, drains := range map[corev1.NodeCondition]bool{
		{Status: corev1.ConditionTrue}: true, {Status: corev1.ConditionFalse, Message: "cni plugin not initialized"}: true,
		{Status: corev1.ConditionUnknown}: false, {Status: corev1.ConditionFalse, Message: "PLEG is not healthy"}: false,
	} {
		node := nodeWith("Odd")
		ready.Type = corev1.NodeReady
		node.Status.Conditions = append(node.Status.Conditions, ready)
		faults := rules.Faults(node, nil, now)
		f := faults[len(faults)-1]
		if step := f.Ladder[0]; Plans(step.Steps, v1beta1.ActionDrain) != drains || strings.Contains(step.Description, "No drain") == drains || f.Forced.Approvals != 1 {
			t.Errorf("%+v gave %+v, then %+v", ready, step, f.Forced)
		}
	}
}
