package paste

import (
	"html"
	"regexp"
	"strings"
	"unicode"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
)

// separator stands for whatever ends one piece of output: a code fence or a YAML document marker.
const separator = "---"

var (
	colourCode = regexp.MustCompile(`(?:\x1b|\^\[|␛)\[[0-9;?]*[A-Za-z]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b\(B|\[[0-9;]{1,11}m\b`)
	quoteMarks = regexp.MustCompile(`^ *(?:> ?)+`)
	// margin is what a comment, a diff or a CI log puts before a line.
	margin = regexp.MustCompile(`^(?:\s*(?:#|//) ?|\+|\d{4}-\d\d-\d\dT[\d:]{8}\.\d{7}Z ?)`)
	fence  = regexp.MustCompile("^(?:(?:```+|~~~+) ?[\\w-]*|\\{(?:code|noformat)[^}]*\\})$")
	markup = regexp.MustCompile(`</?(?:b|code|pre|p|details|summary|t[dhr])>|<br ?/?>|\*\*`)
)

// decode returns the text of UTF-8, or of UTF-16 with a byte-order mark. Signals
// are ASCII, so the letters of a legacy encoding can be lost without harm.
func decode(data []byte) (text string, isText bool) {
	decoded, _, err := transform.Bytes(encoding.BOMOverride(encoding.UTF8.NewDecoder()), data)
	if err != nil || isBinary(decoded) {
		return "", false
	}
	return string(decoded), true
}

// isBinary goes by the share of control characters at the start: a tenth in compressed data, next to none in text.
func isBinary(data []byte) bool {
	head := data[:min(len(data), 8192)]
	controls := 0
	for _, b := range head {
		if b < ' ' && !strings.ContainsRune("\t\n\r\x1b", rune(b)) {
			controls++
		}
	}
	return controls*25 > len(head)
}

// clean takes away what terminals, mail and Markdown add. It keeps indentation and the widths of lines.
func clean(text string) string {
	text = strings.ReplaceAll(text, "\r\r\n", "\n")
	text = strings.ReplaceAll(text, "\r\n", "\n")
	text = strings.ReplaceAll(text, "\r", "\n")
	text = withoutLineNumbers(withoutMargin(withLineEnds(text)))
	var cleaned strings.Builder
	cleaned.Grow(len(text) + 1)
	for line := range lines(text) {
		cleaned.WriteString(withoutMarkup(plainCharacters(line)))
		cleaned.WriteByte('\n')
	}
	return cleaned.String()
}

// withLineEnds restores output that a program printed as one escaped string. The reader unescapes JSON itself.
func withLineEnds(text string) string {
	line := strings.TrimSpace(text)
	if strings.Contains(line, "\n") || !strings.Contains(line, `\n`) || strings.ContainsAny(line[:1], "{[") || startsWith(logLine, line) {
		return text
	}
	return strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\"`, `"`).Replace(strings.Trim(line, `"`))
}

// withoutMargin takes away a margin that every line has. On only some lines, the same marks mean something else.
func withoutMargin(text string) string {
	var bare strings.Builder
	for line := range lines(text) {
		mark := margin.FindString(line[:min(len(line), maxHead)])
		if mark == "" && strings.TrimSpace(line) != "" {
			return text
		}
		bare.WriteString(line[len(mark):] + "\n")
	}
	return bare.String()
}

func plainCharacters(line string) string {
	if strings.Contains(line, "\x1b") || strings.Contains(line, "^[") || strings.Contains(line, "␛") || strings.Contains(line, "[0m") {
		line = colourCode.ReplaceAllString(line, "")
	}
	if strings.Contains(line, "&") && strings.Contains(line, ";") {
		line = html.UnescapeString(line)
	}
	if !strings.ContainsFunc(line, func(c rune) bool { return c < ' ' || c > '~' }) {
		return line
	}
	return strings.Map(plainCharacter, norm.NFKC.String(line))
}

func plainCharacter(c rune) rune {
	switch {
	case unicode.IsSpace(c), c >= '─' && c <= '╿':
		return ' '
	case unicode.In(c, unicode.Cc, unicode.Cf):
		return -1
	case c == '“', c == '”':
		return '"'
	case c == '‘', c == '’':
		return '\''
	case c == '•', c == '–', c == '−':
		return '-'
	}
	return c
}

func withoutMarkup(line string) string {
	if strings.HasPrefix(strings.TrimLeft(line, " "), ">") {
		line = quoteMarks.ReplaceAllString(line, "")
	}
	if strings.ContainsAny(line, "<*") {
		line = markup.ReplaceAllString(line, " ")
	}
	trimmed := strings.TrimSpace(line)
	switch {
	case trimmed == "":
		return line
	case strings.ContainsRune("`~{", rune(trimmed[0])) && fence.MatchString(trimmed):
		return separator
	case trimmed[0] == '|':
		line = strings.ReplaceAll(line, "|", " ")
	}
	return strings.ReplaceAll(line, "`", "")
}

func squeeze(text string) string {
	return strings.Join(strings.Fields(text), " ")
}

// cutWord splits squeezed text after its first word.
func cutWord(text string) (word, rest string) {
	word, rest, _ = strings.Cut(text, " ")
	return word, rest
}

// cutMatch splits text after the match of a pattern that is anchored at its start. The groups are nil if there is none.
func cutMatch(pattern *regexp.Regexp, text string) (groups []string, rest string) {
	groups = pattern.FindStringSubmatch(text[:min(len(text), maxHead)])
	if groups == nil {
		return nil, text
	}
	return groups, strings.TrimLeft(text[len(groups[0]):], " ")
}

// maxHead is how far a pattern looks into a line, which may be a whole document.
const maxHead = 512

func startsWith(pattern *regexp.Regexp, text string) bool {
	return pattern.MatchString(text[:min(len(text), maxHead)])
}
