// Package diagnosis works out what is wrong with a node from its conditions
// and events. It is pure: what it knows is in the tables of causes.go and signals.go.
package diagnosis

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Finding is one cause, with its symptoms folded in.
type Finding struct {
	Cause Cause
	// Title is a few words for a headline, and Summary the explanation.
	Title   string
	Summary string
	// Also lists the causes that are symptoms of this one.
	Also []Cause
	// Evidence quotes the node, so it is not to be trusted as markup.
	Evidence []string
	// Healers are the operations that can help, in the order to try.
	Healers []string
	// Futile are operations that the evidence shows cannot help this time. They are not among Healers.
	Futile []string
	// Lingers says that the finding's condition stays bad for minutes after the cure.
	Lingers bool
	// Advice is what a person should do if no healer helps.
	Advice string

	// Conditions and EventReasons name the signals behind the finding.
	Conditions   []string
	EventReasons []string
	// LastEvent is when the latest of those events happened.
	LastEvent time.Time
}

// Diagnose returns what is wrong with the node, gravest first, or nothing if it is healthy.
func Diagnose(node *corev1.Node, events []corev1.Event, now time.Time) []Finding {
	found := findings{}
	found.readConditions(node)
	found.readEvents(events, historyEnd(node, events))

	var ranked []Finding
	for _, k := range causes {
		f := found[k.cause]
		if f == nil {
			continue
		}
		found.foldSymptoms(f, k)
		if len(f.Conditions) > 0 || now.Sub(f.LastEvent) < freshFor {
			ranked = append(ranked, *f)
		}
	}
	return ranked
}

type findings map[Cause]*Finding

func (found findings) of(cause Cause) *Finding {
	if found[cause] == nil {
		f := Describe(cause)
		found[cause] = &f
	}
	return found[cause]
}

func (found findings) readConditions(node *corev1.Node) {
	for _, c := range node.Status.Conditions {
		for _, cause := range causesOf(c) {
			found.of(cause).AddCondition(c)
		}
	}
}

func causesOf(c corev1.NodeCondition) []Cause {
	if c.Type == corev1.NodeReady {
		return readyCauses(c)
	}
	if cause, known := badWhenTrue[c.Type]; known && c.Status == corev1.ConditionTrue {
		return []Cause{cause}
	}
	return nil
}

func readyCauses(c corev1.NodeCondition) []Cause {
	if c.Status == corev1.ConditionTrue {
		return nil
	}
	if c.Status == corev1.ConditionUnknown {
		return []Cause{KubeletUnreachable}
	}
	var named []Cause
	for _, m := range readyMessages {
		if strings.Contains(c.Message, m.part) {
			named = append(named, m.cause)
		}
	}
	if len(named) == 0 {
		return []Cause{Unknown}
	}
	return named
}

// readEvents takes the latest event of each signal.
func (found findings) readEvents(events []corev1.Event, after time.Time) {
	for _, signal := range eventSignals {
		var latest *corev1.Event
		since := after
		for i := range events {
			e := &events[i]
			if e.Reason == signal.reason && LastSeen(e).After(since) && signal.message.MatchString(e.Message) {
				latest, since = e, LastSeen(e)
			}
		}
		if latest != nil {
			found.of(signal.cause).AddEvent(latest)
		}
	}
}

func (found findings) foldSymptoms(f *Finding, k knowledge) {
	for _, other := range causes {
		sentence, explained := k.explains[other.cause]
		symptom := found[other.cause]
		if !explained || symptom == nil {
			continue
		}
		f.Also = append(f.Also, symptom.Cause)
		f.Summary += " " + sentence
		f.Evidence = union(f.Evidence, symptom.Evidence...)
		f.Conditions = union(f.Conditions, symptom.Conditions...)
		delete(found, symptom.Cause)
	}
}

// AddCondition cites a condition as evidence.
func (f *Finding) AddCondition(c corev1.NodeCondition) {
	f.Conditions = union(f.Conditions, string(c.Type))
	f.Evidence = union(f.Evidence, quote(fmt.Sprintf("%s=%s %s", c.Type, c.Status, c.Reason), c.Message))
}

// AddEvent cites an event as evidence.
func (f *Finding) AddEvent(e *corev1.Event) {
	f.EventReasons = union(f.EventReasons, e.Reason)
	f.Evidence = union(f.Evidence, quote(e.Type+" "+e.Reason, e.Message))
	if seen := LastSeen(e); seen.After(f.LastEvent) {
		f.LastEvent = seen
	}
}

// maxQuote bounds what one signal can put into the state file and onto a card, in characters.
const maxQuote = 400

func quote(signal, message string) string {
	line := strings.TrimSpace(signal)
	if message != "" {
		line += ": " + message
	}
	if runes := []rune(line); len(runes) > maxQuote {
		return string(runes[:maxQuote-1]) + "…"
	}
	return line
}

func union(list []string, more ...string) []string {
	for _, s := range more {
		if !slices.Contains(list, s) {
			list = append(list, s)
		}
	}
	return list
}
