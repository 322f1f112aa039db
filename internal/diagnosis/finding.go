package diagnosis

import (
	"cmp"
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

// These bound what a node can put into the state file and onto a card.
const (
	maxEvidence = 8
	maxQuote    = 400 // characters
)

func (s *suspect) finding() Finding {
	f := Describe(s.cause)
	own := latestOfEach(s.own)
	f.cite(slices.Concat(own, latestOfEach(s.borrowed)))
	f.vary(own)
	if f.Also = s.also; f.Also != nil {
		f.Summary += fmt.Sprintf(" %s is the symptom, %s.", knowledgeOf(f.Also[0]).asSymptom, cmp.Or(s.moral, "not the cause"))
	}
	if s.frozen {
		f.Summary += " That is the last report from before kubelet fell silent."
	}
	if s.grade <= lone {
		f.Summary += " The evidence is thin, so check that it still holds."
		f.Healers = nil
	}
	return f
}

// latestOfEach keeps one sighting for each signal, conditions first, in an order that does not depend on the events'.
func latestOfEach(sightings []sighting) []sighting {
	sorted := slices.SortedFunc(slices.Values(sightings), func(a, b sighting) int {
		return cmp.Or(cmp.Compare(b.grade, a.grade), cmp.Compare(a.signal, b.signal), b.seen.Compare(a.seen), cmp.Compare(a.message, b.message))
	})
	return slices.CompactFunc(sorted, func(a, b sighting) bool { return a.signal == b.signal && a.cause == b.cause })
}

func (f *Finding) cite(sightings []sighting) {
	for _, s := range sightings {
		if len(f.Evidence) < maxEvidence {
			f.Evidence = union(f.Evidence, quote(s.signal, s.message))
		}
		if s.condition != "" {
			f.Conditions = append(f.Conditions, s.condition)
		}
		if s.event != nil && s.event.Reason != "" {
			f.EventReasons = append(f.EventReasons, s.event.Reason)
		}
		if s.event != nil && s.seen.After(f.LastEvent) {
			f.LastEvent = s.seen
		}
		f.Lingers = f.Lingers || s.lingers
	}
	slices.Sort(f.Conditions)
	slices.Sort(f.EventReasons)
	f.Conditions, f.EventReasons = slices.Compact(f.Conditions), slices.Compact(f.EventReasons)
}

// AddCondition cites a condition as evidence.
func (f *Finding) AddCondition(c corev1.NodeCondition) {
	f.cite([]sighting{{signal: conditionSignalText(c), message: c.Message, condition: string(c.Type)}})
}

// AddEvent cites an event as evidence.
func (f *Finding) AddEvent(e *corev1.Event) {
	f.cite([]sighting{{signal: eventSignalText(e), message: e.Message, event: e, seen: LastSeen(e)}})
}

func conditionSignalText(c corev1.NodeCondition) string {
	return strings.TrimSpace(fmt.Sprintf("%s=%s %s", c.Type, c.Status, c.Reason))
}

func eventSignalText(e *corev1.Event) string { return strings.TrimSpace(e.Type + " " + e.Reason) }

func quote(signal, message string) string {
	line := signal + message
	if signal != "" && message != "" {
		line = signal + ": " + message
	}
	if runes := []rune(line); len(runes) > maxQuote {
		return string(runes[:maxQuote-1]) + "…"
	}
	return line
}

func union(list []string, s string) []string {
	if slices.Contains(list, s) {
		return list
	}
	return append(list, s)
}
