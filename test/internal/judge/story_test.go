package judge

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/noderepair/noderepair/api/v1beta1"
)

// second gives the times of a story.
func second(n float64) time.Time {
	return time.Date(2026, 1, 1, 3, 0, 0, 0, time.UTC).Add(time.Duration(n * float64(time.Second)))
}

// set changes what a history holds from a second on, until its next version.
func set[T any](h *history[T], n float64, value T) {
	*h = slices.Insert(*h, h.after(second(n)), version[T]{second(n), value})
}

func since[T any](n float64, value T) history[T] { return history[T]{{second(n), value}} }

// story is a record in which the promises hold. node-1 deadlocks at 10, its card asks at 12, an approver
// clicks at 30, and the job from 31 drains it at 35 and reboots it at 40. It is Cured and healed at 50.
// node-2 has its clock repaired meanwhile, and node-3 stays well. The record ends at 200.
type story struct {
	*record
	reboot, ntp *job
	card        *message
	pod         *pod
}

const askValue = "inc-1/ask-1"

func newStory() *story {
	s := &story{record: &record{
		timing: Timing{AskTimeout: time.Minute}.orDefaults(), whole: span{second(0), second(200)},
		holder: since(0, "a"), attentive: since(0, true), people: people{homes: map[string]string{"a": "node-3"}},
		machines: map[string]history[machineState]{}, commands: map[string][]string{"node-2": {"systemctl restart chronyd.service"}},
		repairers: map[string]history[v1beta1.NodeRepairerSpec]{},
	}}
	s.rule(0, v1beta1.Healer{}, nil)
	for _, name := range []string{"node-1", "node-2", "node-3"} {
		s.nodes = append(s.nodes, &node{name: name, uid: types.UID("uid-" + name), instance: "i-" + name, pool: "pool", states: since(0, nodeState{exists: true})})
		s.machine(name, 0, "boot-1")
	}

	s.machine("node-1", 10, "boot-1", "kernel-deadlock")
	s.card = s.post("card-1", "node-1", 12, asking(askValue, "reboot"))
	s.click("approver", approve, askValue, 30)
	s.reboot = s.run("node-1", "reboot", 31, 40, 45)
	set(&s.card.faces, 31.5, face{incident: "inc-1", open: true})
	set(&s.nodes[0].states, 33, nodeState{exists: true, cordoned: true, cordonedBy: s.reboot.name})
	s.pod = &pod{name: "shop/web", node: "node-1", running: since(0, true), evicted: second(35)}
	set(&s.pod.running, 35, false)
	s.pods = []*pod{s.pod}
	s.machine("node-1", 41, "boot-2")
	set(&s.nodes[0].states, 44, nodeState{exists: true})
	s.close(s.reboot, 50, v1beta1.OutcomeCured)
	set(&s.card.faces, 50, face{incident: "inc-1", healed: true})

	s.machine("node-2", 32, "boot-1", "clock-unsynced")
	s.ntp = s.run("node-2", "restart-ntpd", 34, 34.5, 36)
	s.machine("node-2", 35, "boot-1")
	s.close(s.ntp, 40, v1beta1.OutcomeCured)
	return s
}

func asking(value, operation string) face {
	return face{incident: "inc-1", open: true, buttons: []button{{approve, "Approve", value, operation}, {deny, "Deny", value, operation}}}
}

// rule sets the default repairer, with one rule whose healer reboots.
func (s *story) rule(at float64, healer v1beta1.Healer, edit func(*v1beta1.NodeRepairerSpec)) {
	healer.NodeOperation = "reboot"
	spec := v1beta1.NodeRepairerSpec{Rules: []v1beta1.Rule{{Name: "rule", Healers: []v1beta1.Healer{healer}}}}
	if edit != nil {
		edit(&spec)
	}
	specs := s.repairers[v1beta1.DefaultRepairerName]
	set(&specs, at, spec)
	s.repairers[v1beta1.DefaultRepairerName] = specs
}

func (s *story) machine(name string, at float64, bootID string, faults ...string) {
	states := s.machines[name]
	set(&states, at, machineState{bootID, faults})
	s.machines[name] = states
}

func (s *story) post(ts, node string, at float64, first face) *message {
	m := &message{kind: card, ts: ts, node: node, nodeUID: types.UID("uid-" + node), faces: since(at, first)}
	s.messages = append(s.messages, m)
	return m
}

func (s *story) say(kind, thread, key string, at float64) {
	s.messages = append(s.messages, &message{kind: kind, ts: clock(second(at)), thread: thread, key: key, faces: since(at, face{})})
}

func (s *story) click(user, action, value string, at float64) {
	s.clicks = append(s.clicks, click{Click{user, "card-1", action, value, second(at), true}, second(at + 0.1)})
}

// run adds a job for the machine's first fault, whose one execution succeeds.
func (s *story) run(node, operation string, created, started, finished float64) *job {
	j := &job{name: node + "-" + clock(second(created)), created: second(created), spec: v1beta1.NodeJobSpec{
		NodeName: node, NodeUID: types.UID("uid-" + node), Incident: "inc-1", Operation: operation, Risk: v1beta1.RiskLow,
		RequestedBy: v1beta1.DefaultRepairerName + "/rule", Steps: []v1beta1.Step{{Operation: operation}},
	}}
	if faults := s.machines[node].at(j.created).faults; len(faults) > 0 {
		j.spec.Problem = faults[0]
	}
	if operation == "reboot" {
		j.spec.Steps = append(j.spec.Steps, v1beta1.Step{Action: v1beta1.ActionDrain})
	}
	s.phase(j, created, v1beta1.PhaseRunning)
	s.phase(j, finished, v1beta1.PhaseSucceeded)
	s.jobs = append(s.jobs, j)
	s.starts = append(s.starts, start{at: second(started), instance: "i-" + node, key: j.name, operation: operation, reboots: operation == "reboot", job: j})
	return j
}

func (s *story) phase(j *job, at float64, phase v1beta1.Phase) {
	set(&j.states, at, jobState{true, v1beta1.NodeJobStatus{Phase: phase}})
}

func (s *story) close(j *job, at float64, outcome v1beta1.Outcome) {
	state := j.states.at(second(at))
	state.Outcome = outcome
	set(&j.states, at, state)
}

// stubborn gives node-3 a full disk from 100 to 115, and a first repair that ends in the phase at 104.
// If next is an operation, that follows at 110.
func (s *story) stubborn(phase v1beta1.Phase, next string) (sequel *job) {
	s.machine("node-3", 100, "boot-1", "disk-full")
	s.machine("node-3", 115, "boot-1")
	first := s.run("node-3", "prune-images", 102, 103, 104)
	s.phase(first, 104, phase)
	s.close(first, 120, v1beta1.OutcomeNotCured)
	s.say(reply, "card-3", "finished/"+first.name, 105)
	if next != "" {
		sequel = s.run("node-3", next, 110, 111, 112)
		s.close(sequel, 120, v1beta1.OutcomeNotCured)
	}
	return sequel
}

// rebootAgain has node-1 fall sick at 60, and be cordoned and rebooted at 80 by a job from 75.
func (s *story) rebootAgain(approved bool) {
	s.machine("node-1", 60, s.machines["node-1"].last().bootID, "kernel-deadlock")
	s.machine("node-1", 81, "boot-3")
	set(&s.card.faces, 62, asking("inc-1/ask-2", "reboot"))
	set(&s.card.faces, 90, face{incident: "inc-1"})
	if approved {
		s.click("approver", approve, "inc-1/ask-2", 74)
	}
	j := s.run("node-1", "reboot", 75, 80, 85)
	s.close(j, 90, v1beta1.OutcomeNotCured)
	set(&s.nodes[0].states, 76, nodeState{exists: true, cordoned: true, cordonedBy: j.name})
	set(&s.nodes[0].states, 84, nodeState{exists: true})
}

// ignoreReboot leaves node-1 sick on its first boot, with no claim to the contrary.
func (s *story) ignoreReboot() {
	s.machine("node-1", 41, "boot-1", "kernel-deadlock")
	s.machines["node-1"] = slices.DeleteFunc(s.machines["node-1"], func(v version[machineState]) bool { return v.value.bootID == "boot-2" })
	s.reboot.states[2].value.Outcome = v1beta1.OutcomeNotCured
	s.card.faces[2].value.healed = false
}

// cordonByHand has a person cordon node-3 from 100 to 110.
func (s *story) cordonByHand() {
	s.cordons = append(s.cordons, deed{"node-3", second(99.9)})
	set(&s.nodes[2].states, 100, nodeState{exists: true, cordoned: true})
	set(&s.nodes[2].states, 110, nodeState{exists: true})
}
