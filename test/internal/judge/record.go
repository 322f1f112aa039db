package judge

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/noderepair/noderepair/api/v1beta1"
)

// record is all that was seen. Each of its times is by the witness's clock.
type record struct {
	timing Timing
	whole  span

	nodes     []*node
	pods      []*pod
	jobs      []*job                                       // oldest first
	repairers map[string]history[v1beta1.NodeRepairerSpec] // by name
	// paused leaves out a pause that ends by itself, since the bot's clock says when.
	paused history[bool]
	holder history[string] // of the Lease
	// attentive is whether a leader renewed the Lease while Slack was connected and well.
	attentive history[bool]

	machines map[string]history[machineState] // by the node's name
	commands map[string][]string              // what scripts did to units, by the node's name
	starts   []start                          // oldest first

	messages   []*message // oldest first
	violations []violation
	people
}

type node struct {
	name, pool, instance string
	uid                  types.UID
	states               history[nodeState]
}

type nodeState struct {
	exists, cordoned, podsCannotStop bool
	// cordonedBy names a job. marks are the bot's other annotations.
	cordonedBy string
	marks      []string
}

func (s nodeState) isThere() bool { return s.exists }

// pod is one that a drain has to move.
type pod struct {
	name, node string
	running    history[bool]
	evicted    time.Time
}

type job struct {
	name    string
	spec    v1beta1.NodeJobSpec
	created time.Time
	states  history[jobState]
}

type jobState struct {
	exists bool
	v1beta1.NodeJobStatus
}

func (s jobState) isUnderWay() bool {
	return s.Phase == v1beta1.PhasePending || s.Phase == v1beta1.PhaseRunning
}

func (s jobState) isUnknown() bool { return s.Phase == v1beta1.PhaseUnknown }

type machineState struct {
	bootID string
	faults []string
}

func (s machineState) isWell() bool { return len(s.faults) == 0 }

func (s machineState) isSick() bool { return !s.isWell() }

// start is an execution. Its job is the one that has a step with its key, or nil.
type start struct {
	at                       time.Time
	instance, key, operation string
	reboots, forced, failed  bool
	repeats                  int
	job                      *job
	step                     int
}

type violation struct {
	at   time.Time
	text string
}

const probe = "collect-diagnostics"

// disruptiveOperations are disruptive whatever a job says of its risk.
var disruptiveOperations = []string{"restart-runtime", "drain", "reboot", "force-reboot"}

func (j *job) plans(action v1beta1.Action) bool {
	return slices.ContainsFunc(j.spec.Steps, func(s v1beta1.Step) bool { return s.Action == action })
}

func (j *job) isDisruptive() bool {
	return j.spec.Risk != v1beta1.RiskLow || slices.Contains(disruptiveOperations, j.spec.Operation) ||
		j.plans(v1beta1.ActionDrain) || j.plans(v1beta1.ActionReboot)
}

// isRequested reports whether a person typed heal for the job, or pressed its button.
func (j *job) isRequested() bool { return strings.HasPrefix(j.spec.RequestedBy, "@") }

func (j *job) String() string { return "job " + j.name + " (" + j.spec.Operation + ")" }

func (s start) isRepair() bool { return s.operation != probe }

func (s start) isDisruptive() bool {
	return s.reboots || slices.Contains(disruptiveOperations, s.operation) || s.isRepair() && s.job != nil && s.job.isDisruptive()
}

// node returns a node that never existed for an unknown UID.
func (r *record) node(uid types.UID) *node {
	if i := slices.IndexFunc(r.nodes, func(n *node) bool { return n.uid == uid }); i >= 0 {
		return r.nodes[i]
	}
	return &node{}
}

// target returns the node of a start's instance.
func (r *record) target(s start) *node {
	if i := slices.IndexFunc(r.nodes, func(n *node) bool { return n.instance == s.instance }); i >= 0 {
		return r.nodes[i]
	}
	return &node{name: s.instance}
}

// repairStarted returns when OOS took the job's repair.
func (r *record) repairStarted(j *job) (at time.Time, found bool) {
	if i := slices.IndexFunc(r.starts, func(s start) bool { return s.job == j && s.isRepair() }); i >= 0 {
		return r.starts[i].at, true
	}
	return at, false
}

// drains reports whether the pod was evicted while the job could be draining its node.
func (r *record) drains(j *job, p *pod) bool {
	recently := around(p.evicted, lag, 0)
	return !p.evicted.IsZero() && p.node == j.spec.NodeName && j.plans(v1beta1.ActionDrain) &&
		j.states.ever(recently, jobState.isUnderWay) && r.node(j.spec.NodeUID).states.ever(recently, nodeState.isThere)
}

// disruptions returns when the job evicted a pod, or had OOS start a disruptive step.
func (r *record) disruptions(j *job) []time.Time {
	var times []time.Time
	for _, s := range r.starts {
		if s.job == j && s.isDisruptive() {
			times = append(times, s.at)
		}
	}
	for _, p := range r.pods {
		if r.drains(j, p) {
			times = append(times, p.evicted)
		}
	}
	slices.SortFunc(times, time.Time.Compare)
	return times
}

// faultEnded reports whether, between the job's creation and until, its machine was free of the job's
// fault for the settling time. If the machine had no fault of that name, any of those that it had will do.
func (r *record) faultEnded(j *job, until time.Time) bool {
	machine := r.machines[j.spec.NodeName]
	faults := machine.at(j.created).faults
	if len(faults) == 0 || slices.Contains(faults, j.spec.Problem) {
		faults = []string{j.spec.Problem}
	}
	return slices.ContainsFunc(faults, func(fault string) bool {
		return machine.lasted(span{j.created, until}, r.timing.Settle-slip, func(s machineState) bool { return !slices.Contains(s.faults, fault) })
	})
}

// takeovers returns when the Lease went to another replica. A replica that takes its own Lease back is none.
func (r *record) takeovers() []time.Time {
	var times []time.Time
	holder := ""
	for _, v := range r.holder {
		if v.value == "" || v.value == holder {
			continue
		}
		if holder != "" {
			times = append(times, v.at)
		}
		holder = v.value
	}
	return times
}

// forgot returns the first time in s at which the leader may have lost what it had on file.
func (r *record) forgot(s span) (at time.Time, found bool) {
	times := slices.DeleteFunc(slices.Concat(r.takeovers(), r.statesLost), func(t time.Time) bool { return !s.holds(t) })
	if len(times) == 0 {
		return at, false
	}
	return slices.MinFunc(times, time.Time.Compare), true
}

func (r *record) remembered(s span) bool {
	_, forgot := r.forgot(s)
	return !forgot
}
