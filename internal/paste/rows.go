package paste

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/noderepair/noderepair/internal/diagnosis"
)

// Rows are known by their cells, never by a header or by column positions, which seldom survive a paste.
type rowKind int

const (
	noRow rowKind = iota
	// partialRow has lost its first or last cells. It may as well be the rest of the row above.
	partialRow
	nodeRow
	conditionRow
	eventRow
)

var (
	conditionStart = regexp.MustCompile(`^([A-Za-z][\w./-]*) ((?i:true|false|unknown))(?: |$)`)
	// innerRow finds rows that do not begin their line: line ends were lost, or grep or a log put something in front.
	innerRow = regexp.MustCompile(`(?:^|[ :"'])(` + ageCell + `(?: ` + repeats + `)? (?:Normal|Warning) [A-Z]\w+ \w+/\S|(?:Normal|Warning) [A-Z]\w+ ` + ageCell + ` |[A-Z][\w./-]+ (?:True|False|Unknown) ` + dateStart + `)`)
	// camelCase is the form of a reason. GKE's GPU checker writes JSON there.
	camelCase = regexp.MustCompile(`^(?:[A-Z]\w*[A-Z]\w*[a-z]\w*|[A-Z][a-z0-9]+[A-Z]\w*|\{\S*\})$`)
)

func rowKindOf(text string) rowKind {
	text = bareRow(text)
	first, rest := cutWord(text)
	switch {
	case isEventRow(text):
		return eventRow
	case isConditionRow(text):
		return conditionRow
	case (strings.Contains(rest, "Ready") || strings.Contains(rest, "Unknown")) && isNodeRow(text):
		return nodeRow
	case rest == "" && (isEventType(first) || isCapital(first) && diagnosis.KnowsCondition(first)):
		return partialRow
	case isReason(first) || startsWithConditionCells(text):
		return partialRow
	}
	return noRow
}

// bareRow takes away the bullet or the quotes that a row was given in prose.
func bareRow(text string) string {
	text = strings.TrimPrefix(strings.TrimPrefix(text, "- "), "* ")
	if strings.HasPrefix(text, `"`) || strings.HasPrefix(text, "'") {
		return strings.TrimSpace(strings.TrimSuffix(strings.TrimSuffix(text[1:], ","), text[:1]))
	}
	return text
}

func isConditionRow(text string) bool {
	groups, rest := cutMatch(conditionStart, text)
	if groups == nil || !isCapital(groups[1]) && !strings.Contains(groups[1], "/") {
		return false
	}
	next, _ := cutWord(rest)
	_, _, dated := cutTime(rest)
	return dated || diagnosis.KnowsCondition(groups[1]) || isPodCondition(groups[1]) || camelCase.MatchString(next) || camelCase.MatchString(groups[1])
}

// startsWithConditionCells is true of a row that was cut before its status or its times.
func startsWithConditionCells(text string) bool {
	first, rest := cutWord(text)
	if parseStatus(first) == "" && (!isCapital(first) || !diagnosis.KnowsCondition(first)) {
		rest = text
	}
	for ok := true; ok; {
		_, rest, ok = cutTime(rest)
	}
	next, _ := cutWord(rest)
	return rest != text && isReason(next)
}

func isReason(word string) bool {
	word = strings.TrimSuffix(word, ":")
	return isCapital(word) && diagnosis.KnowsReason(word) && camelCase.MatchString(word)
}

func isCapital(word string) bool { return word != "" && word[0] >= 'A' && word[0] <= 'Z' }

func hasStatus(text string) bool {
	return strings.Contains(text, "True") || strings.Contains(text, "False") || strings.Contains(text, "Unknown")
}

func hasEventType(text string) bool {
	return strings.Contains(text, corev1.EventTypeNormal) || strings.Contains(text, corev1.EventTypeWarning)
}

func holdsRows(text string) bool {
	return (hasStatus(text) || hasEventType(text)) && (innerRow.MatchString(text) || timelessRows(text) != nil)
}

// rowStarts returns where each row of the text begins, in order.
func rowStarts(text string) []int {
	starts := timelessRows(text)
	for _, at := range innerRow.FindAllStringSubmatchIndex(text, -1) {
		starts = append(starts, at[2])
	}
	slices.Sort(starts)
	return slices.Compact(starts)
}

// timelessRows finds conditions by a known type before a status. One alone may be prose, unless its reason follows.
func timelessRows(text string) (starts []int) {
	var sure bool
	for rest := text; rest != ""; {
		at := len(text) - len(rest)
		var kind string
		kind, rest = cutWord(rest)
		status, after := cutWord(rest)
		if isCapital(kind) && isCapital(status) && parseStatus(status) != "" && (diagnosis.KnowsCondition(kind) || isPodCondition(kind)) {
			reason, _ := cutWord(after)
			starts, sure = append(starts, at), starts != nil || isReason(reason)
		}
	}
	if !sure {
		return nil
	}
	return starts
}

func parseStatus(word string) corev1.ConditionStatus {
	for _, status := range []corev1.ConditionStatus{corev1.ConditionTrue, corev1.ConditionFalse, corev1.ConditionUnknown} {
		if strings.EqualFold(word, string(status)) {
			return status
		}
	}
	return ""
}

// rowAwaits reports whether a partial row is the rest of the open one.
func (r *reader) rowAwaits(text string) bool {
	if r.row == "" {
		return false
	}
	first, rest := cutWord(text)
	// Where each cell has a line, a type starts the next row, though a reason may be spelt like one.
	if r.cellPerLine && rest == "" && (isEventType(first) || diagnosis.KnowsCondition(first)) {
		return isEventType(r.row) || strings.HasPrefix(r.row, first+" ") && parseCondition(r.row).Reason == ""
	}
	return r.cellPerLine || rowKindOf(r.row) != partialRow
}

func (r *reader) startRow(text string) {
	r.endRow()
	r.endRecord()
	r.row, r.cellPerLine = bareRow(text), !strings.Contains(text, " ")
	// It has no message for the next line to continue.
	if isNodeRow(r.row) && !isConditionRow(r.row) {
		r.endRow()
	}
}

// endRow reads the open row, now that no more lines belong to it.
func (r *reader) endRow() {
	text := r.row
	if r.row = ""; text == "" {
		return
	}
	start := 0
	for _, next := range rowStarts(text) {
		r.readRow(strings.TrimSpace(text[start:next]))
		start = next
	}
	r.readRow(text[start:])
}

func (r *reader) readRow(text string) {
	text = bareRow(text)
	switch rowKindOf(text) {
	case eventRow:
		r.addEvent(parseEvent(text))
	case conditionRow:
		r.addCondition(parseCondition(text))
	case nodeRow:
		r.readNodeRow(text)
	case partialRow:
		r.readPartialRow(text)
	case noRow:
		r.readField(0, text)
	}
}

func (r *reader) readPartialRow(text string) {
	first, rest := cutWord(text)
	switch {
	case startsWithConditionCells(text), isConditionReason(strings.TrimSuffix(first, ":")):
		r.addCondition(parseCondition(text))
	case rest != "" && isReason(first) && hasEventCells(rest):
		r.addEvent(parseEvent(text))
	default:
		r.readLoose(text)
	}
}

// isConditionReason is true of the reasons that kubelet and the node controller give only to conditions.
func isConditionReason(reason string) bool {
	return reason == "KubeletReady" || reason == "KubeletNotReady" || strings.HasPrefix(reason, "KubeletHas") || strings.HasPrefix(reason, "NodeStatus")
}

// parseCondition reads type, status, heartbeat, transition, reason and message, any of which may be missing.
func parseCondition(text string) corev1.NodeCondition {
	var c corev1.NodeCondition
	first, rest := cutWord(text)
	if second, _ := cutWord(rest); parseStatus(second) != "" || diagnosis.KnowsCondition(first) {
		c.Type, text = corev1.NodeConditionType(first), rest
	}
	if word, rest := cutWord(text); parseStatus(word) != "" {
		c.Status, text = parseStatus(word), rest
	}
	for _, cell := range []*metav1.Time{&c.LastHeartbeatTime, &c.LastTransitionTime} {
		cell.Time, text, _ = cutTime(text)
		_, text, _ = cutAge(text)
	}
	c.Reason, c.Message = cutReason(text)
	return c
}

func cutReason(text string) (reason, message string) {
	if word, rest := cutWord(text); camelCase.MatchString(strings.TrimSuffix(word, ":")) {
		return strings.TrimSuffix(word, ":"), rest
	}
	// The times before it may have been shortened, blacked out or broken.
	words := strings.Fields(text)
	for i, word := range words {
		if isConditionReason(word) || i > 0 && isReason(word) && strings.Trim(words[i-1], "+-.:0123456789") == "" {
			return word, strings.Join(words[i+1:], " ")
		}
	}
	return "", text
}
