// Package diagnosis works out what is wrong with a node from its conditions,
// taints and events. It is pure. What it knows is in the tables of causes.go,
// conditions.go, events.go, routine.go and variants.go, and docs/causes.md tells how it reasons.
package diagnosis

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// freshFor is how long an event alone shows a fault. Kubelet's spam filter
// can stretch a warning that fires each minute to one in five.
const freshFor = 10 * time.Minute

// startGrace is how long a new kubelet may take to hear from the runtime.
const startGrace = 30 * time.Second

// Diagnose returns what is wrong with the node, the main fault first, or nothing if it is healthy.
// On a Ready node it passes over what is routine, since a finding calls for a person.
//
// A node with no Ready condition is taken as part of a paste. Its newest
// evidence then speaks, however old and however weak.
func Diagnose(node *corev1.Node, events []corev1.Event, now time.Time) []Finding {
	st, sightings := observe(node, events)
	if st.conditions[ready].isGood() {
		sightings = slices.DeleteFunc(sightings, sighting.isRoutine)
	}
	return conclude(st, sightings, now)
}

// Explain is Diagnose for someone who has asked about the node, and so wants the routine too.
func Explain(node *corev1.Node, events []corev1.Event, now time.Time) []Finding {
	st, sightings := observe(node, events)
	return conclude(st, append(sightings, st.guesses...), now)
}

func observe(node *corev1.Node, events []corev1.Event) (status, []sighting) {
	st := readStatus(node)
	sightings := st.sightings
	if len(events)+len(st.scraps) > 0 {
		h := readHistory(node, st, events)
		sightings = append(sightings, h.sightings()...)
	}
	return st, sightings
}

func conclude(st status, sightings []sighting, now time.Time) []Finding {
	if len(sightings) == 0 {
		return nil
	}
	excuseStart(sightings, now)
	in := newInquiry(sightings, st, now)
	in.freeze()
	in.foldSymptoms()
	in.lendWeakCauses()
	in.explainNotReady()
	return in.findings()
}

// excuseStart keeps what every new kubelet says from being blamed on the
// runtime, while it is new or is the one that keeps restarting.
func excuseStart(sightings []sighting, now time.Time) {
	loops := slices.ContainsFunc(sightings, func(s sighting) bool {
		return s.cause == KubeletUnhealthy && s.event != nil && s.grade >= lone
	})
	for i := range sightings {
		switch s := &sightings[i]; {
		case !s.atStart:
		case loops:
			s.cause = KubeletUnhealthy
		case s.cause == RuntimeDown && !s.began.IsZero() && now.Sub(s.began) < startGrace:
			s.cause = notReady
		}
	}
}

// inquiry is the weighing of one node's suspects.
type inquiry struct {
	status
	now      time.Time
	suspects map[Cause]*suspect
}

func newInquiry(sightings []sighting, st status, now time.Time) inquiry {
	in := inquiry{st, now, map[Cause]*suspect{}}
	for _, seen := range sightings {
		if in.suspects[seen.cause] == nil {
			in.suspects[seen.cause] = &suspect{knowledge: knowledgeOf(seen.cause)}
		}
		in.suspects[seen.cause].own = append(in.suspects[seen.cause].own, seen)
	}
	horizon, enough := now.Add(-freshFor), repeated
	if st.isFragment() {
		horizon, enough = newestEvent(sightings).Add(-freshFor), lone
	}
	for _, s := range in.suspects {
		s.weigh(horizon, enough)
	}
	return in
}

// newestEvent is the time of the last event that names a cause.
func newestEvent(sightings []sighting) (newest time.Time) {
	for _, s := range sightings {
		if s.event != nil && s.grade >= lone && s.cause != notReady && s.cause != Unknown && s.seen.After(newest) {
			newest = s.seen
		}
	}
	return newest
}

// inOrder yields the suspects that are left, each cause before its symptoms.
func (in inquiry) inOrder(yield func(*suspect) bool) {
	for _, k := range causes {
		if s := in.suspects[k.cause]; s != nil && !yield(s) {
			return
		}
	}
}

// absorb moves the evidence of one suspect to another.
func (in inquiry) absorb(into *suspect, from Cause) {
	s := in.suspects[from]
	into.borrowed = slices.Concat(into.borrowed, s.own, s.borrowed)
	delete(in.suspects, from)
}

// freeze deals with what has not been heard of since kubelet fell silent.
// Such events become evidence of the silence. Such conditions stay findings,
// since they have not cleared, but explain nothing.
func (in inquiry) freeze() {
	silence := in.suspects[KubeletUnreachable]
	if silence == nil || silence.grade < stated {
		return
	}
	for s := range in.inOrder {
		switch {
		case s == silence || s.ofHost || s.lastSeen().After(silence.began()):
		case s.grade == stated:
			s.frozen = true
		default:
			in.absorb(silence, s.cause)
		}
	}
}

func (in inquiry) foldSymptoms() {
	// A detector's crictl fails on an oversized reply too. Only kubelet can tell that the runtime is down as well.
	oversized, down := in.suspects[MessageTooLarge], in.suspects[RuntimeDown]
	if oversized != nil && down != nil && !down.restsOnReady() {
		in.fold(oversized, []Cause{PLEGUnhealthy, RuntimeDown})
	}
	for s := range in.inOrder {
		in.fold(s, s.symptoms)
	}
}

// fold takes in those of the symptoms that the suspect explains, and their symptoms in turn.
func (in inquiry) fold(s *suspect, symptoms []Cause) {
	for _, cause := range symptoms {
		symptom := in.suspects[cause]
		if symptom == nil || !symptom.stands || !s.canExplain(symptom) {
			continue
		}
		s.stands, s.also = true, append(s.also, cause)
		in.absorb(s, cause)
		in.fold(s, symptom.symptoms)
	}
}

// lendWeakCauses turns a cause that is too weak to be blamed for a surer fault into evidence of that fault.
func (in inquiry) lendWeakCauses() {
	for s := range in.inOrder {
		i := slices.IndexFunc(s.symptoms, func(c Cause) bool { return in.suspects[c] != nil && in.suspects[c].stands })
		if i >= 0 && s.grade < firm && s.current >= lone && s.also == nil {
			in.absorb(in.suspects[s.symptoms[i]], s.cause)
		}
	}
}

// explainNotReady gives a NotReady that names no reason to a cause that can stop a node, or else to Unknown.
func (in inquiry) explainNotReady() {
	unexplained := in.suspects[notReady]
	if unexplained == nil || !unexplained.stands && !in.isFragment() {
		return
	}
	for s := range in.inOrder {
		if s.stopsNode && (s.stands || s.canExplain(unexplained) || s.current >= faint && !s.ofHost) {
			s.stands = true
			in.absorb(s, notReady)
			return
		}
	}
	if other := in.suspects[Unknown]; other != nil && other.stands {
		unexplained.own = append(unexplained.own, other.own...)
	}
	unexplained.stands, in.suspects[Unknown] = true, unexplained
}

func (in inquiry) findings() []Finding {
	standing := slices.DeleteFunc(slices.Collect(in.inOrder), func(s *suspect) bool { return !s.stands })
	slices.SortStableFunc(standing, func(a, b *suspect) int { return cmp.Compare(b.rank(), a.rank()) })
	var findings []Finding
	for _, s := range standing {
		f := s.finding()
		if s.cause == KubeletUnreachable {
			in.noteSignOfLife(&f, s.began())
		}
		findings = append(findings, f)
	}
	return findings
}

// rank puts first what makes the node NotReady, then the surer before the less sure, and Unknown last.
func (s *suspect) rank() grade {
	switch {
	case s.cause == Unknown:
		return supporting
	case s.restsOnReady():
		return stated + 1
	case slices.ContainsFunc(s.borrowed, func(seen sighting) bool { return seen.grade == stated }):
		return stated
	case s.grade == firm:
		return repeated
	}
	return s.grade
}

// noteSignOfLife says so if a detector on the machine has reported since kubelet fell silent, and still does.
func (in inquiry) noteSignOfLife(f *Finding, silentSince time.Time) {
	for _, signal := range conditionSignals {
		c, have := in.conditions[signal.name]
		beat := c.LastHeartbeatTime.Time
		if have && !signal.is(ofKubelet|offHost) && !silentSince.IsZero() && beat.After(silentSince) && in.now.Sub(beat) < freshFor {
			hostAlive.apply(f)
			f.Evidence = append(f.Evidence, string(c.Type)+" has a newer heartbeat than kubelet")
			return
		}
	}
}
