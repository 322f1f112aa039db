// Package spelling finds the name that a person meant to type.
package spelling

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// minPart is the shortest word that is taken for a part of a longer name.
const minPart = 4

// Hint ends a sentence about a wrong word: with the name that was meant, or else with all of them.
func Hint(word, field string, names []string) string {
	if meant, ok := Meant(word, names); ok {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	return fmt.Sprintf("set %s to one of %s", field, strings.Join(names, ", "))
}

// Meant returns the name that word is a typo of, or else the only name that it is a part of.
func Meant(word string, names []string) (string, bool) {
	if name, ok := Typo(word, names); ok {
		return name, true
	}
	part := fold(word)
	holders := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !strings.Contains(fold(name), part) })
	if len(part) < minPart || len(holders) != 1 {
		return "", false
	}
	return holders[0], true
}

// Typo returns the nearest name, if it is only a few edits away. Case and separators do not count.
func Typo(word string, names []string) (nearest string, ok bool) {
	word = fold(word)
	// Two letters that changed places are two edits, so even a short word is allowed that many.
	limit := min(max(2, len(word)/4), len(word)-1)
	for _, name := range names {
		if d := levenshtein.ComputeDistance(word, fold(name)); d <= limit {
			nearest, ok, limit = name, true, d-1
		}
	}
	return nearest, ok
}

var separators = strings.NewReplacer("-", "", "_", "", " ", "")

func fold(word string) string { return separators.Replace(strings.ToLower(word)) }
