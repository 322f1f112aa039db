package machine

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Report is what a machine tells the cluster about itself.
type Report struct {
	BootID string
	// KubeletUp is false when no Lease is renewed and no pod is updated.
	// Conditions then holds the node controller's Unknown forms.
	KubeletUp bool
	// DetectorUp is whether the node problem detector reports. It outlives kubelet.
	DetectorUp bool
	// DetectorStarts counts the detector's starts.
	DetectorStarts int
	// Conditions is the full set, healthy ones too, without times.
	Conditions []corev1.NodeCondition
	// Events are warnings that repeat for as long as they are listed.
	Events []Event
	// Faults are the ids of the faults in force, oldest first.
	Faults []string
}

// Event is an event about the node.
type Event struct{ Type, Reason, Message, Component string }

// problem is a node condition in its good and its bad form.
type problem struct {
	condition  corev1.NodeConditionType
	bad, good  reading
	falseIsBad bool
	// fromLog makes it bad from a line in a log until the detector restarts.
	fromLog bool
}

type reading struct{ reason, message string }

var (
	memoryProblem = problem{
		condition: corev1.NodeMemoryPressure,
		bad:       reading{"KubeletHasInsufficientMemory", "kubelet has insufficient memory available"},
		good:      reading{"KubeletHasSufficientMemory", "kubelet has sufficient memory available"},
	}
	diskProblem = problem{
		condition: corev1.NodeDiskPressure,
		bad:       reading{"KubeletHasDiskPressure", "kubelet has disk pressure"},
		good:      reading{"KubeletHasNoDiskPressure", "kubelet has no disk pressure"},
	}
	pidProblem = problem{
		condition: corev1.NodePIDPressure,
		bad:       reading{"KubeletHasInsufficientPID", "kubelet has insufficient PID available"},
		good:      reading{"KubeletHasSufficientPID", "kubelet has sufficient PID available"},
	}
	ntpProblem = problem{
		condition: "NTPProblem",
		bad:       reading{"NTPIsDown", "NTP service is not running"},
		good:      reading{"NTPIsUp", "ntp service is up"},
	}
	kubeletProblems = []problem{memoryProblem, diskProblem, pidProblem}
)

// Report returns the machine's present state.
func (m *Machine) Report() Report {
	m.mu.Lock()
	defer m.mu.Unlock()
	report := Report{
		BootID: m.bootID, KubeletUp: m.kubeletUp(), DetectorUp: !m.off, DetectorStarts: m.detector.starts,
		Conditions: m.kubeletConditions(), Events: m.events(),
	}
	for _, p := range m.raised {
		report.Conditions = append(report.Conditions, m.condition(p))
	}
	for _, fault := range m.faults {
		report.Faults = append(report.Faults, fault.id)
	}
	return report
}

func (m *Machine) kubeletUp() bool {
	return !m.off && m.running[kubeletUnit] && !m.has(kubeletUnreachable)
}

func (m *Machine) kubeletConditions() []corev1.NodeCondition {
	var conditions []corev1.NodeCondition
	for _, p := range kubeletProblems {
		conditions = append(conditions, m.condition(p))
	}
	conditions = append(conditions, m.readyCondition())
	if !m.kubeletUp() {
		silent := reading{"NodeStatusUnknown", "Kubelet stopped posting node status."}
		for i, c := range conditions {
			conditions[i] = silent.as(c.Type, corev1.ConditionUnknown)
		}
	}
	return conditions
}

func (m *Machine) readyCondition() corev1.NodeCondition {
	parts := m.notReadyParts()
	if len(parts) == 0 {
		return reading{"KubeletReady", "kubelet is posting ready status"}.as(corev1.NodeReady, corev1.ConditionTrue)
	}
	message := strings.Join(parts, ", ")
	if len(parts) > 1 {
		message = "[" + message + "]"
	}
	return reading{"KubeletNotReady", message}.as(corev1.NodeReady, corev1.ConditionFalse)
}

func (m *Machine) notReadyParts() []string {
	var parts []string
	for _, fault := range m.faults {
		if fault.notReady != "" && !slices.Contains(parts, fault.notReady) {
			parts = append(parts, fault.notReady)
		}
	}
	return parts
}

func (m *Machine) condition(p problem) corev1.NodeCondition {
	bad, good := corev1.ConditionTrue, corev1.ConditionFalse
	if p.falseIsBad {
		bad, good = good, bad
	}
	inForce := slices.ContainsFunc(m.faults, func(f *activeFault) bool { return f.problem == p })
	if inForce && !p.fromLog || slices.Contains(m.detector.latched, p) {
		return p.bad.as(p.condition, bad)
	}
	return p.good.as(p.condition, good)
}

func (r reading) as(condition corev1.NodeConditionType, status corev1.ConditionStatus) corev1.NodeCondition {
	return corev1.NodeCondition{Type: condition, Status: status, Reason: r.reason, Message: r.message}
}

// remember keeps a condition listed from now on, as its writer would.
func (m *Machine) remember(p problem) {
	if p != (problem{}) && !slices.Contains(kubeletProblems, p) && !slices.Contains(m.raised, p) {
		m.raised = append(m.raised, p)
	}
}

func (m *Machine) events() []Event {
	var events []Event
	for _, fault := range m.faults {
		event := fault.event
		if fault.overflows != noList && !fault.expired {
			event = warning(kubeletUnit, "ContainerGCFailed", m.cri.tooLarge(m.cri.bytes[fault.overflows]).Error())
		}
		silenced := m.off || event.Component == kubeletUnit && !m.kubeletUp()
		if event != (Event{}) && !silenced && !slices.Contains(events, event) {
			events = append(events, event)
		}
	}
	return events
}
