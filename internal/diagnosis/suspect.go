package diagnosis

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// grade is how much a sighting proves.
type grade int

const (
	// supporting only adds evidence to a finding that exists anyway.
	supporting grade = iota
	// faint can name the reason for a NotReady that nothing else explains.
	faint
	// lone is a weak event. It speaks only in a paste that has nothing better.
	lone
	// repeated is a weak event that keeps coming. It shows a fault, but is not blamed for a surer one.
	repeated
	// firm is an event that shows a fault while it is fresh, and explains a symptom for longer.
	firm
	// stated is a condition or a taint, which holds until it is withdrawn.
	stated
)

// repeatsOfFault is how many weak events within repeatWindow show a fault.
const repeatsOfFault = 3

// sighting is one signal of one cause.
type sighting struct {
	cause           Cause
	grade           grade
	signal, message string
	condition       string        // the condition behind it, if any
	event           *corev1.Event // or the event
	began, seen     time.Time     // zero if not known
	lingers         bool
	atStart         bool
}

// suspect is a cause with all that points to it.
type suspect struct {
	knowledge
	own []sighting
	// borrowed holds the sightings of its symptoms, and of causes too weak to be blamed for it.
	borrowed []sighting
	also     []Cause
	// grade is the best of its own sightings, and current the best of those that are fresh.
	grade, current grade
	// stands says that it is to be reported.
	stands bool
	// frozen says that it is only the last thing heard before kubelet fell silent.
	frozen bool
}

// weigh grades the suspect. Events up to the horizon are stale.
func (s *suspect) weigh(horizon time.Time, enough grade) {
	recurs := s.recurs()
	for _, seen := range s.own {
		g := seen.grade
		if g == lone && recurs {
			g = repeated
		}
		s.grade = max(s.grade, g)
		if g == stated || seen.seen.IsZero() || seen.seen.After(horizon) {
			s.current = max(s.current, g)
		}
	}
	s.stands = s.current >= enough
}

func (s *suspect) recurs() bool {
	since := s.lastSeen().Add(-repeatWindow)
	repeats := 0
	for _, seen := range s.own {
		if seen.grade == lone {
			repeats += RepeatsSince(seen.event, since)
		}
	}
	return repeats >= repeatsOfFault
}

func (s *suspect) lastSeen() time.Time {
	return slices.MaxFunc(s.own, func(a, b sighting) int { return a.seen.Compare(b.seen) }).seen
}

// began is when the latest of its signals began.
func (s *suspect) began() time.Time {
	return slices.MaxFunc(s.own, func(a, b sighting) int { return a.began.Compare(b.began) }).began
}

// restsOnReady reports whether the Ready condition is among its evidence.
func (s *suspect) restsOnReady() bool {
	isReady := func(seen sighting) bool { return seen.condition == ready }
	return slices.ContainsFunc(s.own, isReady) || slices.ContainsFunc(s.borrowed, isReady)
}

// livedWith is how long a node must have worked with a fault of its host for that not to be blamed for the next.
const livedWith = time.Hour

// canExplain reports whether the evidence is good enough to blame the suspect for the symptom.
func (s *suspect) canExplain(symptom *suspect) bool {
	if s.frozen {
		return false
	}
	if s.ofHost && (!s.stands || !s.began().IsZero() && symptom.began().Sub(s.began()) > livedWith) {
		return false
	}
	return s.grade >= firm || s.stands && s.grade >= symptom.grade
}
