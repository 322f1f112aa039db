package incident

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/noderepair/noderepair/internal/diagnosis"
	"github.com/noderepair/noderepair/internal/policy"
)

// Latch remembers a condition that comes from a log pattern. Such a condition
// stays bad after a cure, and turns good when its detector restarts, so it is
// ended by a look at the machine.
type Latch struct {
	Condition corev1.NodeCondition `json:"condition"`
	Cause     diagnosis.Cause      `json:"cause"`
	BootID    string               `json:"bootID"`
	// Rebooted is set once the node has booted since the reading.
	Rebooted bool `json:"rebooted,omitempty"`
	// ResetAt is when the node stopped reporting it, or rebooted.
	ResetAt time.Time `json:"resetAt,omitzero"`
	// Over is set once this reading is known to be history.
	Over bool `json:"over,omitempty"`
}

// sameReading tells the remembered report from a new one of the same type.
func (l *Latch) sameReading(c corev1.NodeCondition) bool {
	return c.Type == l.Condition.Type && c.Status == l.Condition.Status && c.LastTransitionTime.Equal(&l.Condition.LastTransitionTime)
}

// checkable reports whether collect-diagnostics looks at what this condition watches.
// Its word that the cause is absent says nothing of, say, a disk's bad blocks.
func (l *Latch) checkable() bool {
	c := l.Condition
	return slices.Contains([]corev1.NodeConditionType{"KernelDeadlock", "ReadonlyFilesystem", "XfsShutdown", "CperHardwareErrorFatal"}, c.Type) ||
		strings.Contains(strings.ToLower(string(c.Type)+c.Reason), "xid")
}

// Believed returns the node with its latched conditions as the incident knows them to be.
func (inc *Incident) Believed(node *corev1.Node) *corev1.Node {
	if len(inc.Latches) == 0 || inc.Node.UID != node.UID {
		return node
	}
	believed := *node
	conditions := slices.Clone(node.Status.Conditions)
	for _, latch := range inc.Latches {
		i := slices.IndexFunc(conditions, func(c corev1.NodeCondition) bool { return c.Type == latch.Condition.Type })
		switch {
		case latch.Over:
			conditions = slices.DeleteFunc(conditions, latch.sameReading)
		case i < 0:
			conditions = append(conditions, latch.Condition)
		case conditions[i].Status != latch.Condition.Status:
			conditions[i] = latch.Condition
		}
	}
	believed.Status.Conditions = conditions
	return &believed
}

// followLatches brings the latches in line with what the node reports.
func (p *pass) followLatches() {
	var latches []Latch
	for _, latch := range p.inc.Latches {
		if latch.BootID != p.Node.BootID {
			latch.BootID, latch.Rebooted, latch.ResetAt = p.Node.BootID, true, p.now
		}
		i := slices.IndexFunc(p.Latched, func(l diagnosis.Latch) bool { return l.Condition.Type == latch.Condition.Type })
		switch {
		case i >= 0 && latch.sameReading(p.Latched[i].Condition):
			latches = append(latches, latch)
		case i < 0 && !latch.Over:
			if latch.ResetAt.IsZero() {
				latch.ResetAt = p.now
			}
			latches = append(latches, latch)
		}
	}
	for _, reported := range p.Latched {
		if !slices.ContainsFunc(latches, func(l Latch) bool { return l.Condition.Type == reported.Condition.Type }) {
			latches = append(latches, Latch{Condition: reported.Condition, Cause: reported.Cause, BootID: p.Node.BootID})
		}
	}
	p.inc.Latches = latches
}

// latchesOf returns the latches on which the fault rests.
func (p *pass) latchesOf(f *policy.Fault) []*Latch {
	var latches []*Latch
	for i := range p.inc.Latches {
		if latch := &p.inc.Latches[i]; !latch.Over && slices.Contains(f.Conditions, string(latch.Condition.Type)) {
			latches = append(latches, latch)
		}
	}
	return latches
}
