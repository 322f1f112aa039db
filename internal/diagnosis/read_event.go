package diagnosis

import (
	"regexp"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
)

// meaning is what an event says: a row of eventSignals, or that a condition took a status.
type meaning struct {
	signal *eventSignal
	change reading
}

func (m meaning) known() bool { return m.signal != nil || m.change.signal != nil }

// noFault is the meaning of what is understood and shows nothing.
var noFault = meaning{signal: &eventSignal{}}

func readEvent(e *corev1.Event) meaning {
	if isFromBot(e) {
		return noFault
	}
	if e.Reason == "" || e.Reason == ProbeReason {
		return readLine(beforeBot(e.Message))
	}
	if strings.Contains(e.Message, "ondition ") {
		if m := readChange(e.Message); m.known() {
			return m
		}
	}
	text := strings.ToLower(e.Message)
	if containsAny(text, failedChecks) {
		return noFault
	}
	if m := readReason(e.Reason, e.Message, text); m.known() {
		if m.change.isReady() && m.change.Status == corev1.ConditionFalse && isFromController(e) {
			m.change.Status = corev1.ConditionUnknown
		}
		return m
	}
	if signal := conditionsByName.first(e.Reason); isOwnReason(signal) && !signal.is(byReason) && e.Type != corev1.EventTypeNormal {
		bad, _ := signal.statuses()
		return changeTo(state{signal, bad}, e.Reason, e.Message)
	}
	// This finds the real reason at the head of the EKS agent's messages too.
	return readLine(e.Message)
}

// isOwnReason reports whether the condition's detector may give its type as a reason.
func isOwnReason(s *conditionSignal) bool { return s != nil && !s.is(ofKubelet) && s.cause != "" }

// isFromController tells the node controller's NodeNotReady, which means silence, from kubelet's own.
func isFromController(e *corev1.Event) bool {
	return strings.Contains(e.Source.Component+e.ReportingController, "controller")
}

func readReason(reason, message, text string) meaning {
	if signal := signalOfReason(reason, text); signal != nil {
		return meaning{signal: signal}
	}
	if implied := statesByReason.first(reason); implied.signal != nil {
		return changeTo(implied, reason, message)
	}
	return meaning{}
}

func changeTo(s state, reason, message string) meaning {
	c := corev1.NodeCondition{Type: corev1.NodeConditionType(s.signal.name), Status: s.status, Reason: reason, Message: message}
	return meaning{change: reading{c, s.signal}}
}

// readLine reads text that has no reason beside it, the surest reading first.
func readLine(line string) meaning {
	if c, ok := readCheck(line); ok {
		return c.meaning()
	}
	if m := readChange(line); m.known() {
		return m
	}
	text := strings.ToLower(line)
	if namedInReady(line) != nil {
		return changeTo(state{conditionsByName.first(ready), corev1.ConditionFalse}, "", line)
	}
	m := readWords(line, text)
	if !m.known() {
		m.signal = signalOfText(text)
	}
	if m.known() && containsAny(text, failedChecks) {
		return noFault
	}
	return m
}

// readWords reads the line by the first reason in it.
func readWords(line, text string) meaning {
	tried := map[string]bool{}
	for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if !isCamelCase(word) || tried[word] {
			continue
		}
		if m := readReason(word, line, text); m.known() {
			return m
		}
		tried[word] = true
	}
	return meaning{}
}

// isCamelCase keeps prose out: "Starting" and "Rebooted" are words as well as reasons.
func isCamelCase(word string) bool {
	return unicode.IsUpper(rune(word[0])) && strings.ContainsFunc(word[1:], unicode.IsUpper)
}

// changePattern matches a type beside a status, as node-problem-detector, Karpenter and people write it.
var changePattern = regexp.MustCompile(`(\w+)( is now:|, Status: \w+ ->|,? [Ss]tatus:|[=:]|\s)\s*"?(True|False|Unknown)\b(?:,? [Rr]eason: ?(\w+))?`)

// maxChanges bounds the search for a known type in one line.
const maxChanges = 8

func readChange(line string) meaning {
	if !containsAny(line, list{"True", "False", "Unknown"}) {
		return meaning{}
	}
	for _, m := range changePattern.FindAllStringSubmatch(line, maxChanges) {
		kind, joint, status, reason := m[1], m[2], corev1.ConditionStatus(m[3]), m[4]
		signal := conditionsByName.first(kind)
		switch {
		case signal == nil && joint == " is now:":
			return changeTo(state{guessSignal(kind, line), status}, reason, line)
		case signal == nil:
		case signal.name == ready && !containsAny(line, list{"Kubelet", "NodeStatus"}): // pods are Ready too
		default:
			if reason == "" && signal.is(byReason) {
				reason = firstReason(line)
			}
			return changeTo(state{signal, status}, reason, line)
		}
	}
	return meaning{}
}

func firstReason(line string) string {
	for word := range strings.FieldsSeq(line) {
		if eventsByReason.all(word) != nil {
			return word
		}
	}
	return ""
}
