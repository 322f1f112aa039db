package paste

import (
	"regexp"
	"slices"
	"strings"
)

// block is the state of reading "key: value" lines: YAML, and the headings of kubectl describe.
// Indentation is used where it is there, and the known keys of each section where it is not.
type block struct {
	skipping   bool
	skipIndent int

	section       section
	sectionIndent int
	// flat means that the section's fields are not indented under it. seen holds those read so far.
	flat bool
	seen []string

	// inOwner is true within an owner reference, whose kind and name are not the object's.
	inOwner bool
	// inTaints is true under describe's "Taints:", which has one a line.
	inTaints bool

	// message is the value of a message field that the next line may continue.
	message       string
	messageIndent int
	inMessage     bool
}

var innerKey = regexp.MustCompile(`(?:^| )((?:- )?[A-Za-z]+:)`)

// cutKey splits a "key: value" line, which may start a list item. The key is folded.
func cutKey(text string) (key, value string, ok bool) {
	const maxKey = 40
	key, value, ok = strings.Cut(strings.TrimPrefix(text, "- "), ":")
	if !ok || len(key) > maxKey || value != "" && value[0] != ' ' {
		return "", "", false
	}
	return foldKey(key), strings.TrimSpace(value), true
}

// skips reports whether the line lies within a skipped key.
func (b *block) skips(indent int, text string) bool {
	if !b.skipping {
		return false
	}
	inside := indent > b.skipIndent || indent == b.skipIndent && strings.HasPrefix(text, "- ")
	key, _, _ := cutKey(text)
	// Collapsed spaces leave every nested line at the same depth.
	collapsedKey := indent <= 1 && isKnownKey(key) && !strings.HasPrefix(text, "- ")
	b.skipping = inside && !collapsedKey && !landmarks[key] && !holdsRowsSqueezed(text)
	return b.skipping
}

func holdsRowsSqueezed(text string) bool {
	return (hasStatus(text) || hasEventType(text)) && holdsRows(squeeze(text))
}

// readField reports whether the line was a field, or a part of one.
func (r *reader) readField(indent int, text string) bool {
	b := &r.block
	if b.inTaints = b.inTaints && startsWith(describedTaint, text) || isLoneTaint(text); b.inTaints {
		r.draft.addDescribedTaints(text)
		return true
	}
	key, value, ok := cutKey(text)
	// These two also occur inside messages, and so at the start of a wrapped row's next line.
	if !ok || r.row != "" && (key == "reason" || key == "message") || holdsRows(text) {
		return false
	}
	if !isKnownKey(key) && !slices.Contains(b.section.keys, key) {
		return false
	}
	r.endRow()
	if strings.HasPrefix(text, "- ") {
		indent += len("- ")
		if !b.inOwner {
			r.endRecord()
		}
	}
	if b.inOwner {
		if b.inOwner = key == "apiversion" || key == "kind" || key == "name"; b.inOwner {
			return true
		}
	}
	b.leaveSection(indent, key)
	r.setBlockField(indent, key, value, strings.HasPrefix(text, "Name:"))
	return true
}

// isLoneTaint is false of a pod's toleration, which goes on after the effect.
func isLoneTaint(text string) bool {
	if !strings.HasPrefix(text, "node.kubernetes.io/") {
		return false
	}
	groups, rest := cutMatch(describedTaint, text)
	return groups != nil && rest == ""
}

// readJoinedFields reads a line that holds many fields, since its line ends were lost.
func (r *reader) readJoinedFields(text string) bool {
	// Messages quote a reason and a message, so two keys prove nothing.
	const minKeys = 3
	if strings.Count(text, ": ") < minKeys-1 || startsWith(logLine, text) || rowKindOf(text) > partialRow {
		return false
	}
	var starts []int
	keys := map[string]bool{}
	for _, at := range innerKey.FindAllStringSubmatchIndex(text, -1) {
		if key, _, _ := cutKey(text[at[2]:min(at[3]+1, len(text))]); isKnownKey(key) {
			starts, keys[key] = append(starts, at[2]), true
		}
	}
	if len(keys) < minKeys {
		return false
	}
	start := 0
	for _, end := range append(starts, len(text)) {
		r.readLine(strings.TrimRight(text[start:end], " ,"))
		start = end
	}
	return true
}

func (r *reader) setBlockField(indent int, key, value string, isHeading bool) {
	b := &r.block
	switch {
	case skipped[key]:
		b.skipping, b.skipIndent, b.inOwner = true, indent, key == "ownerreferences"
	case isHeading && b.section.name == "":
		r.endObject()
		r.draft.name, _ = cutWord(value)
		r.draft.described = true
	case recordKeys[key] == "message":
		b.inMessage, b.message, b.messageIndent = true, value, indent
	case scalar(value) == "" && (sections[key].name != "" || landmarks[key]):
		r.openSection(key)
		b.section, b.sectionIndent, b.flat, b.seen = sections[key], indent, false, b.seen[:0]
	case key == "conditions" || key == "events":
		r.readLoose(value)
	case value != "":
		b.inTaints = key == "taints"
		r.setField(b.section, key, scalar(value))
	}
}

func (b *block) leaveSection(indent int, key string) {
	if b.section.name == "" {
		return
	}
	if len(b.seen) == 0 {
		b.flat = indent <= b.sectionIndent
	}
	// A repeated key is the parent's, but in metadata the first name may have been a label.
	belongs := slices.Contains(b.section.keys, key) && (!slices.Contains(b.seen, key) || b.section.name == "metadata")
	switch {
	case belongs && (b.flat || indent > b.sectionIndent), skipped[key] && b.section.name == "metadata":
		if !slices.Contains(b.seen, key) {
			b.seen = append(b.seen, key)
		}
	case b.flat || indent <= b.sectionIndent || recordKeys[key] != "":
		b.section = section{}
	}
}
