package paste

import (
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// flow is the state of reading fields between brackets: JSON, and objects as Go and Python print them.
// Brackets need not balance, so a depth is only compared with another.
type flow struct {
	depth int
	// key is waiting for its value.
	key     string
	section section
	// ofField is true within the brackets of a YAML field, whose key is at fieldIndent.
	ofField     bool
	fieldIndent int

	skipped, inSection, inRecord, inObject scope
}

// scope is a pair of brackets that is open.
type scope struct {
	open  bool
	depth int
}

func (s *scope) enter(depth int) {
	if !s.open {
		*s = scope{open: true, depth: depth}
	}
}

// leave reports whether a bracket that closes at the depth ends the scope.
func (s *scope) leave(depth int) bool {
	ends := s.open && depth <= s.depth
	s.open = s.open && !ends
	return ends
}

var (
	flowStart = regexp.MustCompile(`^(?:- )?'?(?:\\?"\w+\\?" ?:|'\w+': |[\]}][\]}, ]*(?:$|[{"])|(?:\[ ?)*(?:\{ ?(?:$|\\?["']|\w+:)|map\[|\[$))`)
	// embedded finds a condition or an event that a log line quotes.
	embedded = regexp.MustCompile(`(?:\b[Tt]ype\\?["']?[:=] ?\\?["']?[A-Z]\w+.*\b(?:[Ss]tatus|[Rr]eason)|\b(?:[Ss]tatus|[Rr]eason)\\?["']?[:=] ?\\?["']?[A-Z]\w+.*\b[Tt]ype)\\?["']?[:=]`)
	// recorded is how client-go logs an event that it sends.
	recorded = regexp.MustCompile(`Event\(\w+\.ObjectReference\{Kind:"(\w+)", Namespace:"[^"]*", Name:"([^"]*)".*?\}\): type: '(\w+)' reason: '(\w+)' ?(.*)`)
	// afterMessage finds the field that follows a message with no quotes.
	afterMessage = regexp.MustCompile(`,? (?:reason: ?\S+ )?(?:status: ?\w+,? )?type: ?[A-Z]|, ?(?:Source|Reason|Type):`)
)

func (r *reader) isFlow(text string) bool {
	if r.flow.depth > 0 && (text[0] == '"' || r.flow.key != "") {
		return true
	}
	return strings.ContainsRune(`"'\[]{}m-`, rune(text[0])) && startsWith(flowStart, text) && (r.row == "" || !strings.HasPrefix(text, `{"`) || embedded.MatchString(text)) &&
		!r.block.skipping
}

// readFlowField reads a YAML field whose value is in brackets, and reports whether the line was one, or the rest of one.
func (r *reader) readFlowField(indent int, text string) bool {
	f := &r.flow
	if f.ofField && (f.depth <= 0 || indent <= f.fieldIndent) {
		*f = flow{}
	}
	if !f.ofField {
		key, value, ok := cutFlowField(text)
		if !ok || f.depth > 0 || r.block.skips(indent, text) {
			return false
		}
		r.endRow()
		if strings.HasPrefix(text, "- ") {
			r.endRecord()
		}
		r.block.section = section{}
		*f, text = flow{key: key, ofField: true, fieldIndent: indent}, value
	}
	r.readFlow(text)
	return true
}

// cutFlowField splits a field that holds an object, or a list of them, in brackets.
func cutFlowField(text string) (key, value string, ok bool) {
	if !strings.ContainsAny(text, "{[") {
		return "", "", false
	}
	key, value, _ = cutKey(text)
	holdsObjects := sections[key].name != "" || landmarks[key] || key == "status" || key == "spec" || key == "items"
	return key, value, holdsObjects && (value == "[" || strings.HasPrefix(strings.TrimLeft(value, "[ "), "{"))
}

// readLogged reports whether the line held a condition or an event.
func (r *reader) readLogged(text string) bool {
	if !strings.Contains(text, "ype") || !embedded.MatchString(text) {
		return false
	}
	if groups := recorded.FindStringSubmatch(text); groups != nil {
		r.addEvent(event{Event: corev1.Event{
			InvolvedObject: corev1.ObjectReference{Kind: groups[1], Name: groups[2]}, Type: groups[3], Reason: groups[4], Message: groups[5],
		}})
		return true
	}
	before := r.all.facts
	line := reader{all: r.all, source: r.source}
	line.readFlow(text)
	line.endOutput()
	return r.all.facts > before
}

func (r *reader) readFlow(text string) {
	if quote := strings.IndexByte(text, '"'); quote > 0 && text[quote-1] == '\\' {
		text = unescape.Replace(text)
	}
	if strings.HasPrefix(text, "'{") || strings.HasPrefix(text, "'[") {
		text = text[1:]
	}
	for text != "" {
		switch c := text[0]; {
		case c == '{' || c == '[':
			r.openBracket(c)
			text = text[1:]
		case c == '}' || c == ']':
			r.closeBracket()
			text = text[1:]
		case c == ',':
			r.flow.key, text = "", text[1:]
		case c == ' ' || c == ':' || c == '=':
			text = text[1:]
		case isQuote(c):
			text = r.readQuoted(text)
		default:
			text = r.readBare(text)
		}
	}
}

func (r *reader) openBracket(bracket byte) {
	f := &r.flow
	key := f.key
	f.key = ""
	f.depth++
	if landmarks[key] {
		f.skipped.open, f.inSection.open, f.section = false, false, section{}
	}
	switch {
	case f.skipped.open:
	case skipped[key]:
		f.skipped.enter(f.depth)
	case key == "" && bracket == '{':
		r.endRecord()
	default:
		r.openSection(key)
		if sections[key].name != "" {
			f.section = sections[key]
			f.inSection.enter(f.depth)
		}
	}
}

func (r *reader) closeBracket() {
	f := &r.flow
	f.skipped.leave(f.depth)
	if f.inSection.leave(f.depth) {
		f.section = section{}
	}
	if f.inRecord.leave(f.depth) {
		r.endRecord()
	}
	if f.inObject.leave(f.depth) {
		r.endObject()
	}
	f.key = ""
	f.depth--
}

func (r *reader) readQuoted(text string) (rest string) {
	content, rest, closed := cutQuoted(text)
	switch f := &r.flow; {
	case strings.HasPrefix(strings.TrimLeft(rest, " "), ":"):
		f.key = foldKey(content)
	case closed || recordKeys[f.key] == "message":
		r.setFlowValue(content)
	}
	return rest
}

func (r *reader) readBare(text string) (rest string) {
	f := &r.flow
	if recordKeys[f.key] == "message" {
		end := messageEnd(text)
		r.setFlowValue(strings.TrimRight(text[:end], ", "))
		return text[end:]
	}
	if recordKeys[f.key] != "" && text[0] >= '0' && text[0] <= '9' {
		if _, rest, ok := cutTime(text); ok {
			r.setFlowValue(text[:len(text)-len(rest)])
			return rest
		}
	}
	end := strings.IndexAny(text, ` ,:={}[]"`)
	if end < 0 {
		end = len(text)
	}
	word, rest := text[:end], text[end:]
	switch {
	case strings.HasPrefix(rest, ":"), strings.HasPrefix(rest, "="):
		f.key = foldKey(word)
	case strings.HasPrefix(rest, "{"), strings.HasPrefix(rest, "["): // the name of a Go type
	default:
		r.setFlowValue(word)
	}
	return rest
}

func (r *reader) setFlowValue(value string) {
	f := &r.flow
	key, depth := f.key, f.depth
	f.key = ""
	if f.inSection.open {
		depth = f.inSection.depth - 1
	}
	switch {
	case f.skipped.open:
	case !f.inSection.open && !isKnownKey(key):
		r.readInner(value)
	case (key == "kind" && !strings.HasSuffix(value, "List") || key == "name") && (f.section.name == "" || f.section.name == "metadata"):
		r.setField(f.section, key, value)
		f.inObject.enter(depth)
	default:
		r.setField(f.section, key, squeeze(value))
		if len(r.record) > 0 {
			f.inRecord.enter(depth)
		}
	}
}

// readInner reads a string that some other program's JSON holds: a log line, or the whole output of a command.
func (r *reader) readInner(value string) {
	// Escapes double at each level, but single and double quotes can take turns, so only one level is read.
	if r.inner || !strings.Contains(value, " ") && !strings.Contains(value, `"`) || r.draft.kind != "" {
		return
	}
	inner := reader{all: r.all, source: r.source, inner: true}
	inner.read(clean(value))
}

// messageEnd finds the end of a message that has no quotes: a bracket that it did not open, or the next field.
func messageEnd(text string) int {
	end, depth := min(len(text), maxMessage), 0
	for i := range end {
		switch text[i] {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		}
		if depth < 0 {
			end = i
			break
		}
	}
	if next := afterMessage.FindStringIndex(text[:end]); next != nil {
		return next[0]
	}
	return end
}
