package machine

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// detector is the node problem detector.
type detector struct {
	starts int
	// latched holds the problems that it has seen in a log since it started.
	latched []problem
}

// RestartDetector restarts the node problem detector. It forgets what it saw in
// the logs, so those conditions turn good whether or not the machine is cured.
func (m *Machine) RestartDetector() {
	m.update(m.detector.restart)
}

func (d *detector) restart() {
	d.starts++
	d.latched = nil
}

func (d *detector) notice(p problem) {
	if p.fromLog && !slices.Contains(d.latched, p) {
		d.latched = append(d.latched, p)
	}
}

// FromDetector reports whether the node problem detector writes a condition,
// and not kubelet or the route controller.
func FromDetector(condition corev1.NodeConditionType) bool {
	return condition != corev1.NodeReady && condition != corev1.NodeNetworkUnavailable &&
		!slices.ContainsFunc(kubeletProblems, func(p problem) bool { return p.condition == condition })
}

// FromLog reports whether a condition comes from a log pattern, so that each start of the detector sets it anew.
func FromLog(condition corev1.NodeConditionType) bool {
	return slices.ContainsFunc(catalog, func(spec faultSpec) bool { return spec.problem.condition == condition && spec.problem.fromLog })
}
