package paste

import (
	"regexp"
	"strings"
)

var (
	// lineNumber is what cat -n, grep -n or an editor puts before a line. grep may name the file, and marks context with a dash.
	lineNumber = regexp.MustCompile(`^(?:([\w./-]+\.[a-z]+)[:-])? *(\d{1,7})( *[|│]|[:\t -]|$)`)
	// dateOrClock begins as a line number does.
	dateOrClock = regexp.MustCompile(`^ *(?:\d{4}-\d\d-\d\d|\d\d?:\d\d:\d\d|\d\d? [A-Z][a-z]{2} \d{4}|\d+ (?:sec|min|hour|day))`)
)

// withoutLineNumbers takes away numbers that every line has, if they rise. Any others are cells.
func withoutLineNumbers(text string) string {
	var bare strings.Builder
	var file string
	var last int32
	var sure bool
	for line := range lines(text) {
		groups, _ := cutMatch(lineNumber, line)
		switch {
		case groups != nil && !startsWith(dateOrClock, line):
			number, follows := parseCount(groups[2]), last > 0 && groups[1] == file
			if follows && number <= last {
				return text
			}
			// A name may begin with a number and a dash, and a sentence with a number.
			sure = sure || groups[3] != "-" && (follows || groups[3] != " ")
			file, last, line = groups[1], number, line[len(groups[0]):]
		case surroundsOutput(strings.TrimSpace(line)):
			last = 0
		default:
			return text
		}
		bare.WriteString(line + "\n")
	}
	if !sure {
		return text
	}
	return bare.String()
}

// surroundsOutput is true of the lines that go unnumbered: a command, a fence, and the mark of a gap.
func surroundsOutput(line string) bool {
	return strings.Trim(line, "-.") == "" || startsWith(fence, line) || startsWith(prompt, line) || startsWith(command, line)
}
