package incident_test

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/incident"
	"github.com/noderepair/noderepair/internal/policy"
)

var timing = incident.Timing{
	ReportAfter: time.Minute, JoinGrace: 10 * time.Minute, CureTimeout: 3 * time.Minute, Settle: 5 * time.Minute,
	AskTimeout: 30 * time.Minute, RemindBefore: 10 * time.Minute, DrainPatience: 2 * time.Minute, DrainTimeout: 10 * time.Minute,
	ResumeInterval: 30 * time.Second,
}

// A maintenance window opens on every hour.
const windowLength = 40 * time.Minute

// The faults, by their problem's key. Pods cannot stop on a silent node.
const silent = "kubelet-unreachable"

var (
	faultKeys   = []string{"condition/Leak", "condition/Jam", silent}
	conditionOf = map[string]string{"condition/Leak": "Leak", "condition/Jam": "Jam", silent: "Ready"}
)

var ladders = [][]v1beta1.Healer{
	{{NodeOperation: "reboot"}},
	{{NodeOperation: "reboot", Approvers: 2}},
	{{NodeOperation: "reboot", Approval: v1beta1.ApprovalNone}},
	{{NodeOperation: "restart-runtime"}, {NodeOperation: "reboot"}},
	{{NodeOperation: "restart-runtime", Approval: v1beta1.ApprovalNone}, {NodeOperation: "tidy"}},
	{{NodeOperation: "tidy"}, {NodeOperation: "sweep"}, {NodeOperation: "restart-runtime"}},
	{{NodeOperation: "cordon"}, {NodeOperation: "reboot"}},
	{{NodeOperation: "drain", Approval: v1beta1.ApprovalNone}},
}

// setup is what the cluster's owners have written. The oracle reads this, and the bot what it compiles to.
type setup struct {
	observe, barRequester, badSelector bool
	script                             string
	rules                              map[string]*rule

	sick, sickInZone, sickInPool, disrupted, parked, jobs, hourly, attempts, attemptsPerNode, failedNodes int
}

type rule struct {
	ladder          []v1beta1.Healer
	approvers       []string
	wait            time.Duration
	paused, observe bool
}

func (f *fleet) drawRule() *rule {
	return &rule{ladder: oneOf(f, ladders...), approvers: oneOf(f, nil, nil, []string{"UBOB", "SONCALL"}), wait: oneOf(f, 0, 0, time.Minute)}
}

// drawLimits leaves most limits wide, so that each of the others gets to be the one that holds.
func (f *fleet) drawLimits() {
	s := &f.setup
	s.sick, s.sickInZone, s.sickInPool = oneOf(f, 6, 6, 6, 6, 3), oneOf(f, 3, 3, 3, 3, 3, 1), oneOf(f, 3, 3, 3, 3, 3, 1)
	s.disrupted, s.parked, s.jobs, s.hourly = oneOf(f, 1, 1, 2), oneOf(f, 1, 2), oneOf(f, 9, 9, 2), oneOf(f, 99, 99, 99, 4)
	s.attempts, s.attemptsPerNode, s.failedNodes = oneOf(f, 3, 1), oneOf(f, 6, 6, 2), oneOf(f, 3, 1)
}

func (s *setup) compile() *policy.Rules {
	count := func(n int) *int32 { return new(int32(n)) }
	share := func(n int) *intstr.IntOrString { return new(intstr.FromInt(n)) }
	modes := map[bool]v1beta1.Mode{true: v1beta1.ModeObserve}
	spec := v1beta1.NodeRepairerSpec{
		Mode: modes[s.observe], BarRequester: s.barRequester,
		MaintenanceWindows: []v1beta1.Window{{Schedule: "@hourly", Duration: v1beta1.Duration(windowLength.String())}},
		Limits: &v1beta1.Limits{
			MaxUnhealthy: share(s.sick), MaxUnhealthyPerZone: share(s.sickInZone), MaxUnhealthyPerPool: share(s.sickInPool),
			MaxDisrupted: count(s.disrupted), MaxParked: share(s.parked), MaxJobs: count(s.jobs), MaxJobsPerHour: count(s.hourly),
			MaxAttempts: count(s.attempts), MaxAttemptsPerNode: count(s.attemptsPerNode), MaxFailedNodes: count(s.failedNodes),
		},
	}
	if s.badSelector {
		spec.ProtectedPods = &v1beta1.ProtectedPods{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"not a key": ""}}}
	}
	for _, key := range faultKeys {
		r := s.rules[key]
		spec.Rules = append(spec.Rules, v1beta1.Rule{Mode: modes[r.observe], Healers: r.ladder, AllowedApprovers: r.approvers, Detector: v1beta1.Detector{
			Type: v1beta1.DetectCondition, ConditionType: conditionOf[key], For: v1beta1.Duration(r.wait.String()), Paused: r.paused,
		}})
	}
	return policy.Compile([]v1beta1.NodeRepairer{{ObjectMeta: metav1.ObjectMeta{Name: v1beta1.DefaultRepairerName}, Spec: spec}}, s.catalog())
}

func (s *setup) catalog() policy.Catalog {
	script, cordon, drain := v1beta1.Step{Script: s.script}, v1beta1.Step{Action: v1beta1.ActionCordon}, v1beta1.Step{Action: v1beta1.ActionDrain}
	reboot := []v1beta1.Step{cordon, drain, {Action: v1beta1.ActionReboot}, {Action: v1beta1.ActionUncordon}}
	catalog := policy.Catalog{Operations: map[string]policy.Operation{}}
	for risk, operations := range map[v1beta1.Risk]map[string][]v1beta1.Step{
		v1beta1.RiskLow:        {"tidy": {script}, "sweep": {script}, "cordon": {cordon}},
		v1beta1.RiskDisruptive: {"restart-runtime": {script}, "drain": {cordon, drain}, "reboot": reboot, "force-reboot": reboot},
	} {
		for name, steps := range operations {
			catalog.Operations[name] = policy.Operation{Name: name, Risk: risk, Steps: steps}
		}
	}
	return catalog
}
