package diagnosis

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// reading is a condition with its row, which is nil for a type that is not known.
type reading struct {
	corev1.NodeCondition
	signal *conditionSignal
}

// readCondition looks a condition up. Its reason makes good a lost type or status.
func readCondition(c corev1.NodeCondition) reading {
	r := reading{c, conditionsByName.first(string(c.Type))}
	if c.Type != "" && c.Status != "" {
		return r
	}
	implied := statesByReason.first(c.Reason)
	if c.Type == "" {
		r.signal = cmp.Or(implied.signal, conditionsByName.first(c.Reason))
		if r.signal == nil && namedInReady(c.Message) != nil {
			r.signal = conditionsByName.first(ready)
		}
		if r.signal != nil {
			r.Type = corev1.NodeConditionType(r.signal.name)
		}
	}
	r.Status = cmp.Or(c.Status, implied.status)
	return r
}

func (r reading) isReady() bool { return r.signal != nil && r.signal.name == ready }

func (r reading) isGood() bool {
	if r.signal == nil {
		return false
	}
	_, good := r.signal.statuses()
	return r.Status == good
}

// cause returns the fault that the condition shows, if any.
func (r reading) cause() Cause {
	if r.signal == nil {
		return ""
	}
	if r.signal.is(ofKubelet) && r.Status == corev1.ConditionUnknown {
		return KubeletUnreachable
	}
	if bad, _ := r.signal.statuses(); r.Status != bad {
		return ""
	}
	text := strings.ToLower(r.Reason + " " + r.Message)
	if !r.isReady() && containsAny(text, failedChecks) {
		return ""
	}
	if s := signalOfReason(r.Reason, text); s != nil && r.signal.is(byReason) {
		return s.cause
	}
	return r.signal.cause
}

// namedInReady returns the parts of a Ready=False message that count.
func namedInReady(message string) []readyPart {
	text := strings.ToLower(message)
	var named []readyPart
	for _, part := range readyParts {
		if (!part.atStart || named == nil) && containsAny(text, part.texts) {
			named = append(named, part)
		}
	}
	return named
}

// sightings returns what the condition shows, as copies of how it was seen.
func (r reading) sightings(seen sighting) []sighting {
	seen.cause = r.cause()
	if seen.cause == "" {
		return nil
	}
	if seen.cause != notReady {
		return []sighting{seen}
	}
	var all []sighting
	for _, part := range namedInReady(r.Message) {
		seen.cause, seen.atStart = part.cause, part.atStart
		all = append(all, seen)
	}
	if all == nil {
		seen.cause = causeOfError(r.Message)
		return []sighting{seen}
	}
	return all
}

// causeOfError reads a Ready=False message that is only the error which kubelet met, as a collector's is.
func causeOfError(message string) Cause {
	if s := signalOfReason(containerGCFailed, strings.ToLower(message)); s != nil && s.grade == firm {
		return s.cause
	}
	return notReady
}

// status is what the node object says of itself.
type status struct {
	conditions map[string]reading // by the name of their row
	sightings  []sighting
	// scraps are conditions so damaged that they can be read only as events.
	scraps []corev1.Event
	// guesses are True conditions that no table holds, but that read like a fault.
	guesses []sighting
}

func readStatus(node *corev1.Node) status {
	st := status{conditions: make(map[string]reading, len(node.Status.Conditions))}
	var readings []reading
	for _, c := range node.Status.Conditions {
		r := readCondition(c)
		if r.Type == "" || r.Status == "" {
			st.scraps = append(st.scraps, corev1.Event{Message: strings.TrimSpace(c.Reason + " " + c.Message)})
			continue
		}
		if r.signal == nil {
			st.addGuess(r.NodeCondition)
			continue
		}
		if _, have := st.conditions[r.signal.name]; !have || c.Type != "" {
			st.conditions[r.signal.name] = r
		}
		if !r.isGood() {
			readings = append(readings, r)
		}
	}
	for _, r := range readings {
		st.addCondition(r)
	}
	for _, taint := range node.Spec.Taints {
		st.addTaint(taint)
	}
	st.addRuntimeVersion(node.Status.NodeInfo.ContainerRuntimeVersion)
	return st
}

func (st *status) addGuess(c corev1.NodeCondition) {
	r := reading{c, guessSignal(string(c.Type), c.Message)}
	st.guesses = append(st.guesses, r.sightings(sightingOf(c))...)
}

// addRuntimeVersion reads the version that kubelet posts when the runtime does not answer. Ready knows better, if it says anything.
func (st *status) addRuntimeVersion(version string) {
	own, have := st.conditions[ready]
	if strings.HasSuffix(version, "://Unknown") && (!have || own.cause() == notReady && namedInReady(own.Message) == nil) {
		st.sightings = append(st.sightings, sighting{cause: RuntimeDown, grade: firm, signal: "Container runtime version", message: version})
	}
}

func sightingOf(c corev1.NodeCondition) sighting {
	return sighting{
		grade: stated, signal: conditionSignalText(c), message: c.Message, condition: string(c.Type),
		began: c.LastTransitionTime.Time, seen: c.LastHeartbeatTime.Time,
	}
}

func (st *status) addCondition(r reading) {
	// Ready says whether kubelet is silent. The pressures only stand in for it.
	if own, have := st.conditions[ready]; have && r.cause() == KubeletUnreachable && (!r.isReady() || own.Status != r.Status) {
		return
	}
	seen := sightingOf(r.NodeCondition)
	seen.lingers = r.signal.is(lingers) && r.Status == corev1.ConditionTrue
	st.sightings = append(st.sightings, r.sightings(seen)...)
}

func (st *status) addTaint(taint corev1.Taint) {
	for _, s := range taintSignals {
		if _, mirrored := st.conditions[s.mirrors]; s.key == taint.Key && !mirrored {
			st.sightings = append(st.sightings, sighting{cause: s.cause, grade: stated, signal: "Taint " + taint.Key, condition: s.mirrors})
		}
	}
}

// isFragment reports whether the Ready condition is missing, as it is only from a paste.
func (st status) isFragment() bool {
	_, whole := st.conditions[ready]
	return !whole
}
