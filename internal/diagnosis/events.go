package diagnosis

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// freshFor is how long an event alone shows a fault. Kubelet's spam filter
// can stretch a warning that fires each minute to one in five.
const freshFor = 10 * time.Minute

// bootSlack covers kubelet reporting a live fault just before it reports the reboot.
const bootSlack = 30 * time.Second

// LastSeen is when the event last happened, in either event API's terms.
func LastSeen(e *corev1.Event) time.Time {
	switch {
	case e.Series != nil:
		return e.Series.LastObservedTime.Time
	case !e.LastTimestamp.IsZero():
		return e.LastTimestamp.Time
	case !e.EventTime.IsZero():
		return e.EventTime.Time
	}
	return e.CreationTimestamp.Time
}

// historyEnd is the node's last recovery, reboot or creation. Events are never
// withdrawn, so those up to then describe faults that are over.
func historyEnd(node *corev1.Node, events []corev1.Event) time.Time {
	// Timestamps are whole seconds, and an event of the node's first second is its own.
	end := node.CreationTimestamp.Add(-time.Second)
	note := func(t time.Time) {
		if t.After(end) {
			end = t
		}
	}
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue {
			note(c.LastTransitionTime.Time)
		}
	}
	for i := range events {
		switch e := &events[i]; e.Reason {
		case "NodeReady":
			note(LastSeen(e))
		case "Rebooted":
			note(LastSeen(e).Add(-bootSlack))
		}
	}
	return end
}
