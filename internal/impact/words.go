package impact

import (
	"fmt"
	"strings"
)

// These keep a card within Slack's limits, whatever the pods' number and names.
const (
	maxLines     = 10
	maxPodLines  = 300
	maxLineBytes = 199
	maxNameBytes = 64
	// maxListBytes is what the names in one line may take.
	maxListBytes = 100
)

const ellipsis = "…"

// finding is a line about one workload, budget or pod.
type finding struct {
	subject, text string
	// stake is how the push notification would put it.
	stake string
}

// squeeze gives each finding a line. If room runs out, the last line names those left.
func squeeze(findings []finding, room int, more string) []string {
	var lines, left []string
	for i, f := range findings {
		if len(findings) <= room || i < room-1 {
			lines = append(lines, short(f.subject)+": "+f.text)
		} else {
			left = append(left, f.subject)
		}
	}
	if len(left) > 0 {
		lines = append(lines, fmt.Sprintf("%d %s: %s", len(left), more, some(left)))
	}
	return lines
}

// listed returns a line that names the pods, or none if there are none.
func listed(heading string, hits []*hit) []string {
	if len(hits) == 0 {
		return nil
	}
	return []string{heading + ": " + some(names(hits))}
}

func names(hits []*hit) []string {
	list := make([]string, len(hits))
	for i, h := range hits {
		list[i] = nameOf(h)
	}
	return list
}

// some gives as many of the names as fit, and counts the rest. There must be one at least.
func some(names []string) string {
	text := short(names[0])
	for i := 1; i < len(names); i++ {
		next := short(names[i])
		switch {
		case len(text)+len(next) > maxListBytes:
			return fmt.Sprintf("%s and %d more", text, len(names)-i)
		case i == len(names)-1:
			text += " and " + next
		default:
			text += ", " + next
		}
	}
	return text
}

// short cuts the middle out of a long name, since pods of one workload differ at the end.
func short(name string) string {
	if len(name) <= maxNameBytes {
		return name
	}
	const half = (maxNameBytes - len(ellipsis)) / 2
	return strings.ToValidUTF8(name[:half]+ellipsis+name[len(name)-half:], "")
}

func clipLines(lines []string) []string {
	for i, line := range lines {
		if len(line) > maxLineBytes {
			lines[i] = strings.ToValidUTF8(line[:maxLineBytes-len(ellipsis)], "") + ellipsis
		}
	}
	return lines
}

func count(n int, noun string) string {
	switch n {
	case 0:
		return "no " + noun + "s"
	case 1:
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
