package diagnosis

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Latch is a bad condition that stays until its detector restarts, with the cause that it shows.
type Latch struct {
	Condition corev1.NodeCondition
	Cause     Cause
}

// Latched returns the node's bad conditions that no cure clears.
func Latched(node *corev1.Node) []Latch {
	var latches []Latch
	for _, c := range node.Status.Conditions {
		if c.Status == corev1.ConditionTrue && (c.Type == "KernelDeadlock" || c.Type == "ReadonlyFilesystem") {
			latches = append(latches, Latch{c, badWhenTrue[c.Type]})
		}
	}
	return latches
}

// IsBad reports whether the condition's status shows a fault, and whether its type is known.
func IsBad(c corev1.NodeCondition) (bad, known bool) {
	return len(causesOf(c)) > 0, KnowsCondition(string(c.Type))
}

// KnowsCondition reports whether the tables hold the condition type.
func KnowsCondition(name string) bool {
	return name == "Ready" || badWhenTrue[corev1.NodeConditionType(name)] != ""
}

// KnowsReason reports whether the tables hold the reason.
func KnowsReason(reason string) bool { return strings.EqualFold(reason, "ContainerGCFailed") }

// CarriesSignal reports whether a loose line holds something that the tables know.
func CarriesSignal(text string) bool { return strings.Contains(text, "PLEG is not healthy") }
