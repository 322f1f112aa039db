package paste

import (
	"iter"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/noderepair/noderepair/internal/diagnosis"
)

// No terminal is narrower or wider than these.
const minWidth, maxWidth = 30, 400

var (
	// ownLine is the start of a line of YAML, JSON or a description, as opposed to the rest of a broken line.
	ownLine  = regexp.MustCompile(`^(?: *(?:- |[\]}],?$|\{$|$)| +"?[\w./ -]+"?:(?: |$))`)
	jsonLine = regexp.MustCompile(`^ *(?:"[^"]*" ?:|[\]}],? *$|[\[{] *(?:$|[{"]))`)
)

func lines(text string) iter.Seq[string] {
	return strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n")
}

// unwrap mends the lines that a terminal broke at its edge, and JSON strings that a
// mail program broke at a space. The reader mends rows and YAML broken at a space.
func unwrap(text string) string {
	edge := terminalWidth(text)
	var mended strings.Builder
	mended.Grow(len(text))
	var previous string
	var inJSON, inString bool
	for line := range lines(text) {
		switch {
		case edge > 0 && utf8.RuneCountInString(previous) == edge && continues(previous, line):
			mended.WriteString(joint(previous, line, ""))
		case inString && line != separator && !startsWith(jsonLine, line):
			mended.WriteByte(' ')
		default:
			mended.WriteByte('\n')
			inJSON, inString = strings.ContainsAny(line, `"{[`) && startsWith(jsonLine, line), false
		}
		if inJSON && (strings.Count(line, `"`)-strings.Count(line, `\"`))%2 == 1 {
			inString = !inString
		}
		mended.WriteString(line)
		previous = line
	}
	return mended.String()
}

// terminalWidth returns the width at which lines were broken, or 0. Breaking
// at an edge fills lines exactly, while breaking at spaces leaves most of them short.
func terminalWidth(text string) int {
	widest := 0
	for line := range lines(text) {
		widest = max(widest, utf8.RuneCountInString(line))
	}
	if widest < minWidth || widest > maxWidth {
		return 0
	}
	const longWord = 12
	var full, short int
	var previous string
	for line := range lines(text) {
		if gap := widest - utf8.RuneCountInString(previous); gap < longWord && continues(previous, line) {
			if gap == 0 {
				full++
			} else if line[0] != ' ' {
				short++
			}
		}
		previous = line
	}
	if full < 2 || full <= 2*short {
		return 0
	}
	return widest
}

func continues(previous, line string) bool {
	// Rows of one table, and lines of one log, begin alike.
	const alike = 4
	if len(line) > alike && line[0] != ' ' && strings.HasPrefix(previous, line[:alike]) {
		return false
	}
	if key, _, isField := cutKey(line); isField && key != "message" && key != "reason" && isKnownKey(key) {
		return false
	}
	if line == separator {
		return strings.HasSuffix(previous, "-") || strings.HasSuffix(previous, " ")
	}
	return !startsWith(ownLine, line) && rowKindOf(squeeze(line)) < nodeRow
}

// rejoin adds the next line to a row or a message.
func rejoin(text, next string) string {
	return text + joint(text, next, " ") + next
}

// joint returns whichever of a space and nothing makes a known word or signal across a break, or else the usual one.
func joint(before, after, usual string) string {
	const reach = 48
	left, right := before[max(0, len(before)-reach):], after[:min(len(after), reach)]
	first, _ := cutWord(right)
	switch last := left[strings.LastIndexByte(left, ' ')+1:]; {
	case last == "" || first == "":
		return usual
	case isCapital(last) && isKnownWord(last+first):
		return ""
	case isKnownWord(first):
		return " "
	case !diagnosis.CarriesSignal(left+right) && !diagnosis.CarriesSignal(left+" "+right):
		return usual
	}
	return signalJoint(left, right, usual)
}

// signalJoint looks close to the break first, since the rest of either line may hold another signal.
func signalJoint(left, right, usual string) string {
	const step = 8
	for start := len(left) - 1; start >= 0; start-- {
		if start > 0 && left[start-1] != ' ' {
			continue
		}
		for end := step; end < len(right)+step; end += step {
			a, b := left[start:], right[:min(end, len(right))]
			if glued, spaced := diagnosis.CarriesSignal(a+b), diagnosis.CarriesSignal(a+" "+b); glued && !spaced {
				return ""
			} else if spaced && !glued {
				return " "
			}
		}
	}
	return usual
}

func isKnownWord(word string) bool {
	return isCapital(word) && (diagnosis.KnowsReason(word) || diagnosis.KnowsCondition(word))
}
