package judge

import (
	"slices"
	"time"
)

// span is a stretch of time, with both its ends.
type span struct{ from, to time.Time }

// around reaches back from t by before, and on by after.
func around(t time.Time, before, after time.Duration) span { return span{t.Add(-before), t.Add(after)} }

// deciding is when the bot may have looked at the world, for an effect that came at t.
func deciding(t time.Time) span { return around(t, stall, 0) }

func (s span) holds(t time.Time) bool { return !t.Before(s.from) && !t.After(s.to) }

func (s span) overlaps(other span) bool { return !s.to.Before(other.from) && !other.to.Before(s.from) }

func (s span) length() time.Duration { return s.to.Sub(s.from) }

type version[T any] struct {
	at    time.Time
	value T
}

// history is what a thing was, oldest first. Before its first version it is the zero value.
type history[T any] []version[T]

func (h *history[T]) add(at time.Time, value T) { *h = append(*h, version[T]{at, value}) }

// after returns the index of the first version that is later than t.
func (h history[T]) after(t time.Time) int {
	i, _ := slices.BinarySearchFunc(h, t, func(v version[T], t time.Time) int {
		if v.at.After(t) {
			return 1
		}
		return -1
	})
	return i
}

func (h history[T]) at(t time.Time) (value T) {
	if i := h.after(t); i > 0 {
		return h[i-1].value
	}
	return value
}

func (h history[T]) last() (value T) {
	if len(h) > 0 {
		return h[len(h)-1].value
	}
	return value
}

// during returns the versions in force in s, the first of them as of its start.
func (h history[T]) during(s span) history[T] {
	if s.length() < 0 {
		return nil
	}
	return append(history[T]{{s.from, h.at(s.from)}}, h[h.after(s.from):h.after(s.to)]...)
}

// first returns when is first held.
func (h history[T]) first(is func(T) bool) (at time.Time, found bool) {
	if i := slices.IndexFunc(h, func(v version[T]) bool { return is(v.value) }); i >= 0 {
		return h[i].at, true
	}
	return at, false
}

func (h history[T]) ever(s span, is func(T) bool) bool {
	_, found := h.during(s).first(is)
	return found
}

func (h history[T]) always(s span, is func(T) bool) bool {
	return !h.ever(s, func(value T) bool { return !is(value) })
}

// stretches returns the unbroken parts of s in which is held.
func (h history[T]) stretches(s span, is func(T) bool) []span {
	var found []span
	held := false
	for _, v := range h.during(s) {
		switch holds := is(v.value); {
		case holds && !held:
			found, held = append(found, span{v.at, s.to}), true
		case !holds && held:
			found[len(found)-1].to, held = v.at, false
		}
	}
	return found
}

// lasted reports whether is held for that long, without a gap, within s.
func (h history[T]) lasted(s span, length time.Duration, is func(T) bool) bool {
	return slices.ContainsFunc(h.stretches(s, is), func(stretch span) bool { return stretch.length() >= length })
}

func isTrue(b bool) bool { return b }
