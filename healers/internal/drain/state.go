package drain

import (
	"fmt"
	"slices"
	"strings"
)

// namesShown keeps a message short for a node with a hundred pods.
const namesShown = 3

// State is what a drain has yet to move.
type State struct {
	// refused has a clause for each pod whose eviction was refused.
	refused []string
	// leaving names the pods that are waited for, and unconfirmed the evicted ones that no longer are.
	leaving, unconfirmed []string
}

// Done reports whether no pod is left to wait for.
func (s State) Done() bool { return len(s.refused)+len(s.leaving) == 0 }

// String gives the state in sentences, which change only when it does.
func (s State) String() string {
	var sentences []string
	if s.Done() {
		sentences = append(sentences, "The node is drained.")
	}
	if len(s.refused) > 0 {
		sentences = append(sentences, "The pod "+strings.TrimSuffix(slices.Min(s.refused), ".")+".")
	}
	if others := len(s.refused) - 1; others > 0 {
		sentences = append(sentences, fmt.Sprintf("Nor can %d more.", others))
	}
	if len(s.leaving) > 0 {
		sentences = append(sentences, "Yet to leave: "+some(s.leaving)+".")
	}
	if len(s.unconfirmed) > 0 {
		sentences = append(sentences, "Evicted, but not seen to stop: "+some(s.unconfirmed)+".")
	}
	return strings.Join(sentences, " ")
}

func some(names []string) string {
	names = slices.Sorted(slices.Values(names))
	if len(names) <= namesShown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:namesShown], ", "), len(names)-namesShown)
}
