package diagnosis

import corev1 "k8s.io/api/core/v1"

// Latch is a bad condition that stays until its detector restarts, with the cause that it shows.
type Latch struct {
	Condition corev1.NodeCondition
	Cause     Cause
}

// Latched returns the node's bad conditions that no cure clears. Neither their
// staying nor their reset says anything about the fault.
func Latched(node *corev1.Node) []Latch {
	var latched []Latch
	for _, c := range node.Status.Conditions {
		if r := readCondition(c); r.signal != nil && r.signal.is(latches) && r.cause() != "" {
			latched = append(latched, Latch{c, r.cause()})
		}
	}
	return latched
}

// IsBad reports whether the condition has the status that shows a fault, and
// whether its type is known. True is taken as bad for a type that is not.
func IsBad(c corev1.NodeCondition) (bad, known bool) {
	signal := conditionsByName.first(string(c.Type))
	if signal == nil {
		return c.Status == corev1.ConditionTrue, false
	}
	badStatus, _ := signal.statuses()
	return c.Status == badStatus || signal.name == ready && c.Status == corev1.ConditionUnknown, true
}

// KnowsCondition reports whether the tables hold the condition type, in any case.
func KnowsCondition(name string) bool { return conditionsByName.first(name) != nil }

// KnowsReason reports whether the tables hold the reason of an event or a
// condition, in any case. Many detectors give a condition's type as the reason.
func KnowsReason(reason string) bool {
	return eventsByReason.all(reason) != nil || statesByReason.all(reason) != nil || isOwnReason(conditionsByName.first(reason))
}

// CarriesSignal reports whether a loose line holds something that the tables know, good or bad.
func CarriesSignal(text string) bool {
	return readEvent(&corev1.Event{Message: text}).known()
}
