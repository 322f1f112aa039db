package digest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/incident"
)

// listed is the most lines that a list gets, so that it does not push the later sections off a phone.
const listed = 8

func first[T any](items []T) []T { return items[:min(len(items), listed)] }

// shortList gives the first items a line each, and counts the rest.
func shortList[T any](items []T, line func(T) bot.Line) []bot.Line {
	var lines []bot.Line
	for _, item := range first(items) {
		lines = append(lines, line(item))
	}
	if more := len(items) - len(lines); more > 0 {
		lines = append(lines, say("And %d more.", more))
	}
	return lines
}

func say(format string, args ...any) bot.Line { return bot.Say(bot.Text(format, args...)) }

func agree(n int, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}

// share is a count and what it counts.
type share struct {
	n    int
	what string
}

// shares writes "5 healed, 2 open", without those that are zero.
func shares(all ...share) string {
	var parts []string
	for _, s := range all {
		if s.n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", s.n, s.what))
		}
	}
	return strings.Join(parts, ", ")
}

// roughly drops the seconds of anything over a minute.
func roughly(d time.Duration) string {
	if d > time.Minute {
		d = d.Round(time.Minute)
	}
	return incident.Span(d)
}

// groups sorts items by key, the largest group first. Those with an empty key are left out.
func groups[T any](items []T, key func(T) string) [][]T {
	byKey := map[string][]T{}
	for _, item := range items {
		if k := key(item); k != "" {
			byKey[k] = append(byKey[k], item)
		}
	}
	return slices.SortedFunc(maps.Values(byKey), func(a, b []T) int {
		return cmp.Or(len(b)-len(a), strings.Compare(key(a[0]), key(b[0])))
	})
}

func count[T any](items []T, matches func(T) bool) int {
	n := 0
	for _, item := range items {
		if matches(item) {
			n++
		}
	}
	return n
}
