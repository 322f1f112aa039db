package machine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const healthy = "healthy"

// effect is something that happened to the machine and may cure a fault. It is
// named after the operation that is meant to bring it about.
type effect string

const (
	timeDaemonRestarted effect = "restart-ntpd"
	kubeletRestarted    effect = "restart-kubelet"
	runtimeRestarted    effect = "restart-runtime"
	containersPruned    effect = "prune-containers"
	imagesPruned        effect = "prune-images"
	logsVacuumed        effect = "vacuum-logs"
	rebooted            effect = "reboot"
	powerCut            effect = "force-reboot"
	never               effect = "nothing"
)

var effects = []effect{
	timeDaemonRestarted, kubeletRestarted, runtimeRestarted, containersPruned,
	imagesPruned, logsVacuumed, rebooted, powerCut, never,
}

// activeFault is a fault in force.
type activeFault struct {
	faultSpec
	// pile is the list that dead entries keep too large while the fault lasts.
	pile listKind
}

// Break puts a fault in force beside any others, or clears them all, and what
// the detector remembers of them, if it is "healthy".
// If curedBy is not empty, it names the only operation whose effect
// cures the fault, or "nothing". With "force-reboot" the machine also ignores Reboot.
func (m *Machine) Break(fault, curedBy string) error {
	if curedBy != "" && !slices.Contains(effects, effect(curedBy)) {
		return fmt.Errorf("unknown curedBy %q: use one of %s", curedBy, join(effects, func(e effect) string { return string(e) }))
	}
	if fault == healthy {
		m.update(m.heal)
		return nil
	}
	spec, ok := lookupFault(fault)
	if !ok {
		return fmt.Errorf("unknown fault %q: use one of %s, %s", fault, join(catalog, func(s faultSpec) string { return s.id }), healthy)
	}
	if curedBy != "" {
		spec.cures = []effect{effect(curedBy)}
	}
	m.update(func() { m.raise(spec) })
	return nil
}

func (m *Machine) raise(spec faultSpec) {
	m.cure(func(f *activeFault) bool { return f.id == spec.id })
	fault := &activeFault{faultSpec: spec, pile: spec.overflows}
	if fault.curedBy(containersPruned) && !fault.onDisk() {
		// Pruning can only cure what dead containers cause, so there must be some.
		fault.pile = cmp.Or(fault.pile, containerList)
	}
	if fault.pile != noList {
		m.cri.overflow(fault.pile)
	}
	m.hoard(fault)
	m.showInKernel(fault)
	m.faults = append(m.faults, fault)
	m.detector.notice(spec.problem)
	m.remember(spec.problem)
	m.setRunning(m.unitStoppedBy(spec.id), false)
}

func (m *Machine) heal() {
	m.cure(func(*activeFault) bool { return true })
	m.detector.latched, m.kernelLog = nil, nil
	if m.off {
		m.boot()
	}
}

// apply cures the faults that e cures.
func (m *Machine) apply(e effect) {
	m.cure(func(f *activeFault) bool { return f.curedBy(e) })
}

// cure ends the faults that match and undoes what they did.
func (m *Machine) cure(match func(*activeFault) bool) {
	var left []*activeFault
	for _, fault := range m.faults {
		if !match(fault) {
			left = append(left, fault)
			continue
		}
		m.setRunning(m.unitStoppedBy(fault.id), true)
		if fault.id == runtimeDown {
			m.setRunning(m.config.Runtime, true)
		}
	}
	for _, fault := range m.faults {
		held := slices.ContainsFunc(left, func(f *activeFault) bool { return f.pile == fault.pile })
		if fault.pile != noList && !held && !m.cri.fits(fault.pile) {
			m.cri.dropPile(fault.pile)
		}
	}
	m.faults = left
}

// settle lets the consequences of a change follow. A list that fits again cures
// its fault; if pruning is not that fault's cure, the list fills up again.
func (m *Machine) settle() {
	for _, fault := range m.faults {
		if fault.pile != noList && !fault.curedBy(containersPruned) {
			m.cri.overflow(fault.pile)
		}
	}
	m.cure(func(f *activeFault) bool { return f.pile != noList && m.cri.fits(f.pile) })
	m.settleDisk()
	if m.cri.fits(containerList) && m.cri.fits(sandboxList) {
		m.cri.startPods()
	}
}

// kubeletStarted notes that a new kubelet has never seen PLEG work, which
// makes the node NotReady at once if PLEG cannot.
func (m *Machine) kubeletStarted() {
	for _, fault := range m.faults {
		if fault.notReady == plegStalled || fault.overflows != noList {
			fault.notReady = plegNeverRan
		}
	}
}

// unitStoppedBy returns the unit that a fault stops, if any. A frozen runtime
// is not one: systemd still calls it active.
func (m *Machine) unitStoppedBy(fault string) string {
	return map[string]string{clockUnsynced: m.config.TimeDaemon, kubeletUnreachable: kubeletUnit}[fault]
}

func (m *Machine) has(fault string) bool {
	return slices.ContainsFunc(m.faults, func(f *activeFault) bool { return f.id == fault })
}

// hung reports whether the machine is past shutting down by itself.
func (m *Machine) hung() bool {
	return !m.off && slices.ContainsFunc(m.faults, func(f *activeFault) bool { return f.curedBy(powerCut) })
}

func (f *activeFault) curedBy(e effect) bool {
	return slices.Contains(f.cures, e)
}

func join[T any](items []T, name func(T) string) string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return strings.Join(names, ", ")
}
