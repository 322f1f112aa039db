package diagnosis

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// index finds a table's rows by a name, whatever its case. Exact names go before patterns.
type index[Row any] struct {
	exact    map[string][]Row
	patterns []pattern[Row]
}

type pattern[Row any] struct {
	prefix, suffix string
	row            Row
}

func (x *index[Row]) add(row Row, names ...string) {
	if x.exact == nil {
		x.exact = map[string][]Row{}
	}
	for _, name := range names {
		name = strings.ToLower(name)
		if prefix, suffix, isPattern := strings.Cut(name, "*"); isPattern {
			x.patterns = append(x.patterns, pattern[Row]{prefix, suffix, row})
		} else {
			x.exact[name] = append(x.exact[name], row)
		}
	}
}

func (x *index[Row]) all(name string) []Row {
	name = strings.ToLower(name)
	if rows := x.exact[name]; rows != nil {
		return rows
	}
	for _, p := range x.patterns {
		if rest, ok := strings.CutPrefix(name, p.prefix); ok && strings.HasSuffix(rest, p.suffix) {
			return []Row{p.row}
		}
	}
	return nil
}

// first returns the zero Row for a name that is not known.
func (x *index[Row]) first(name string) (row Row) {
	if rows := x.all(name); rows != nil {
		return rows[0]
	}
	return row
}

// state is a condition in one status, as a reason implies it.
type state struct {
	signal *conditionSignal
	status corev1.ConditionStatus
}

var (
	conditionsByName, statesByReason = indexConditions()
	eventsByReason                   = indexEvents()
)

func indexConditions() (byName index[*conditionSignal], byReason index[state]) {
	for i := range conditionSignals {
		s := &conditionSignals[i]
		bad, good := s.statuses()
		byName.add(s, s.name)
		byReason.add(state{s, bad}, s.bad...)
		byReason.add(state{s, good}, s.good...)
	}
	byReason.add(state{byName.first(ready), corev1.ConditionUnknown}, silenceReasons...)
	return byName, byReason
}

func indexEvents() (byReason index[*eventSignal]) {
	for i := range eventSignals {
		byReason.add(&eventSignals[i], eventSignals[i].reasons...)
	}
	return byReason
}

// signalOfReason returns the meaning of a reason with that message, which is in lower case.
func signalOfReason(reason, text string) *eventSignal {
	for _, s := range eventsByReason.all(reason) {
		if s.texts == nil || containsAny(text, s.texts) {
			return s
		}
	}
	return nil
}

// signalOfText returns the meaning of a message alone, which is in lower case.
func signalOfText(text string) *eventSignal {
	for i := range eventSignals {
		if s := &eventSignals[i]; s.telling && containsAny(text, s.texts) {
			return s
		}
	}
	return nil
}

func containsAny(text string, parts list) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
