package policy

import (
	"fmt"
	"strings"
)

// Flaw is one mistake in a NodeRepairer.
type Flaw struct {
	// Path is the field, such as spec.rules[0].detector.cause.
	Path string
	// Text says what is wrong and how to correct it.
	Text string
}

// flaws collects all that is wrong with one rule, with paths that start at the rule.
type flaws []Flaw

func (f *flaws) add(path, format string, args ...any) {
	*f = append(*f, Flaw{path, fmt.Sprintf(format, args...)})
}

func (f flaws) under(rule string) []Flaw {
	placed := make([]Flaw, len(f))
	for i, flaw := range f {
		placed[i] = Flaw{rule + flaw.Path, flaw.Text}
	}
	return placed
}

// String makes a sentence of each flaw.
func (f flaws) String() string {
	sentences := make([]string, len(f))
	for i, flaw := range f {
		sentences[i] = flaw.Text
		if !strings.HasSuffix(flaw.Text, "?") && !strings.HasSuffix(flaw.Text, ".") {
			sentences[i] += "."
		}
	}
	return strings.Join(sentences, " Also, ")
}
