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
			if diagnosis.CarriesSignal(previous+" "+line) && !diagnosis.CarriesSignal(previous+line) {
				mended.WriteByte(' ')
			}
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
			} else {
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
	return line != separator && !startsWith(ownLine, line) && rowKindOf(squeeze(line)) < nodeRow
}

// rejoin adds the next line to a row or a message. The break counts as a space unless it cut a known word or signal in two.
func rejoin(text, next string) string {
	word, _ := cutWord(next)
	whole := text[strings.LastIndexByte(text, ' ')+1:] + word
	if diagnosis.KnowsReason(whole) || diagnosis.KnowsCondition(whole) {
		return text + next
	}
	spaced := text + " " + next
	if diagnosis.CarriesSignal(text+next) && !diagnosis.CarriesSignal(spaced) {
		return text + next
	}
	return spaced
}
