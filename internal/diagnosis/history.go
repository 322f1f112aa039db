package diagnosis

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// bootSlack covers kubelet's collector failing just before kubelet reports the reboot.
const bootSlack = 30 * time.Second

// postSlack covers an event that comes before the status which shows its condition.
const postSlack = 30 * time.Second

// LastSeen is when the event last happened, in either event API's terms.
func LastSeen(e *corev1.Event) time.Time {
	switch {
	case e.Series != nil && !e.Series.LastObservedTime.IsZero():
		return e.Series.LastObservedTime.Time
	case !e.LastTimestamp.IsZero():
		return e.LastTimestamp.Time
	case !e.EventTime.IsZero():
		return e.EventTime.Time
	}
	return e.CreationTimestamp.Time
}

// RepeatsSince estimates how many of an event's repeats fall after since. Only
// the first and last times are kept, so the others are taken as evenly spread.
func RepeatsSince(e *corev1.Event, since time.Time) int {
	count, first, last := e.Count, e.FirstTimestamp.Time, LastSeen(e)
	if e.Series != nil {
		count, first = e.Series.Count, e.EventTime.Time
	}
	switch {
	case !last.IsZero() && !last.After(since):
		return 0
	case count <= 1 || first.IsZero() || last.IsZero() || first.After(since):
		return max(int(count), 1)
	}
	return 1 + int(float64(count-1)*float64(last.Sub(since))/float64(last.Sub(first)))
}

// record is an event with its meaning and its moment.
type record struct {
	*corev1.Event
	meaning
	moment
}

// moment orders events. The ages in a paste are so coarse that its order of rows breaks ties.
type moment struct {
	at  time.Time
	row int // from 1; the same for all where the order means nothing
}

func (m moment) after(other moment) bool {
	return m.at.After(other.at) || m.at.Equal(other.at) && m.row > other.row
}

func (m *moment) advance(to moment) {
	if to.after(*m) {
		*m = to
	}
}

// history holds the turning points of a node. Events are never withdrawn, so
// those from before a turn for the better describe faults that are over.
type history struct {
	status
	records []record
	created time.Time
	booted  moment
	started moment // kubelet's last start
	// recovered holds, by condition, its last turn to good.
	recovered map[string]moment
}

func readHistory(node *corev1.Node, st status, events []corev1.Event) history {
	h := history{status: st, created: node.CreationTimestamp.Time, recovered: map[string]moment{}}
	for _, batch := range [][]corev1.Event{st.scraps, events} {
		for i := range batch {
			h.add(&batch[i])
		}
	}
	for name, c := range st.conditions {
		if c.isGood() {
			h.recover(name, moment{c.LastTransitionTime.Time, 1})
		}
	}
	return h
}

func (h *history) add(e *corev1.Event) {
	r := record{e, readEvent(e), moment{LastSeen(e), 1}}
	if h.isFragment() {
		r.row += len(h.records)
	}
	h.records = append(h.records, r)
	switch {
	case r.change.isGood():
		h.recover(r.change.signal.name, r.moment)
	case r.signal == nil:
	case r.signal.marks == boot:
		h.booted.advance(r.moment)
	case r.signal.marks == kubeletStart:
		h.started.advance(r.moment)
	}
}

func (h *history) recover(condition string, at moment) {
	if at.after(h.recovered[condition]) {
		h.recovered[condition] = at
	}
}

// ofEarlierLife reports whether the event is from before the last boot, or about an earlier node of this name.
func (h *history) ofEarlierLife(r record) bool {
	booted := h.booted
	if r.Reason == containerGCFailed {
		booted.at = booted.at.Add(-bootSlack)
	}
	return !r.at.IsZero() && (r.at.Before(h.created) || !r.after(booted))
}

// isOver reports whether the node as a whole has been well since the event.
func (h *history) isOver(r record) bool {
	return h.ofEarlierLife(r) || !r.at.IsZero() && h.recoveredSince(r, ready)
}

// recoveredSince reports whether the condition has turned good since the event. Two events with no time go by their order.
func (h *history) recoveredSince(r record, condition string) bool {
	turn, turned := h.recovered[condition]
	return turned && turn.at.IsZero() == r.at.IsZero() && !r.after(turn) && (!r.at.IsZero() || turn.row > r.row)
}

// overrules reports whether a condition that the event implies says otherwise, or speaks of a later spell.
func (h *history) overrules(r record, condition string) bool {
	c, have := h.conditions[condition]
	if !have {
		return h.recoveredSince(r, condition)
	}
	return c.cause() == "" || c.Status != corev1.ConditionUnknown && !r.at.IsZero() && r.at.Before(c.LastTransitionTime.Add(-postSlack))
}

// sightings returns what the events still show.
func (h *history) sightings() []sighting {
	var all []sighting
	for _, r := range h.records {
		switch {
		case !r.known() || h.isOver(r):
		case r.signal == nil:
			all = append(all, h.sightingsOfChange(r)...)
		case r.signal.cause == "" || r.signal.marks != 0:
		case !h.overrules(r, r.signal.implies) && !h.recoveredSince(r, r.signal.clearedBy):
			all = append(all, r.sighting(r.signal.cause, h.gradeOf(r)))
		}
	}
	return append(all, h.restartLoops()...)
}

func (h *history) gradeOf(r record) grade {
	if r.signal.replayed && h.isFragment() {
		return r.signal.grade
	}
	if since := r.at.Sub(h.started.at); !h.started.at.IsZero() && since >= 0 && since < r.signal.quietFor {
		return supporting
	}
	return r.signal.grade
}

func (h *history) sightingsOfChange(r record) []sighting {
	name := r.change.signal.name
	if r.change.signal.is(guessed) && !h.isFragment() {
		return nil
	}
	// A loose line may hold the message that a condition's row has lost. An event only repeats the row.
	if _, have := h.conditions[name]; have && r.Reason != "" || h.overrules(r, name) {
		return nil
	}
	all := r.change.sightings(r.sighting("", firm))
	for i := range all {
		if s := &all[i]; s.cause == KubeletUnreachable && h.started.after(r.moment) {
			s.cause = notReady
		}
	}
	return all
}

func (r record) sighting(cause Cause, g grade) sighting {
	return sighting{cause: cause, grade: g, signal: eventSignalText(r.Event), message: r.Message, event: r.Event, began: r.at, seen: r.at}
}
