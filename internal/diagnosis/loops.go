package diagnosis

import "time"

// repeatWindow is the span in which starts and weak events are counted, as node-problem-detector counts them.
const repeatWindow = 20 * time.Minute

// How many starts make a loop. Installers restart kubelet once or twice, and so do repairs.
const (
	startsOfLoop = 5
	// Fewer will do for kubelet's own events, if the node has not been Ready since.
	startsNeverReady = 3
	// A slow loop shows only in the count of one event that is still coming.
	startsOfSlowLoop = 20
)

// restartLoops returns the services that start again and again. A node in a
// loop can be Ready between starts, so only a reboot ends the count.
func (h *history) restartLoops() []sighting {
	starts := map[string][]record{} // by reason, since each start leaves several events
	for _, r := range h.records {
		if r.signal != nil && r.signal.marks >= kubeletStart && !h.ofEarlierLife(r) {
			starts[r.Reason] = append(starts[r.Reason], r)
		}
	}
	var loops []sighting
	for _, series := range starts {
		last := series[0]
		for _, r := range series {
			if r.after(last.moment) {
				last = r
			}
		}
		if g := h.gradeOfStarts(series, last.at.Add(-repeatWindow)); g > supporting {
			loops = append(loops, last.sighting(last.signal.cause, g))
		}
	}
	return loops
}

func (h *history) gradeOfStarts(series []record, since time.Time) grade {
	var all, neverReady, ever int
	for _, r := range series {
		n := RepeatsSince(r.Event, since)
		if r.signal.marks == kubeletStart {
			// Each kubelet makes events of its own, so a count is one process repeating itself.
			n = min(n, 1)
			if !h.isOver(r) {
				neverReady += n
			}
		} else if n > 0 {
			ever += RepeatsSince(r.Event, time.Time{})
		}
		all += n
	}
	switch {
	case all >= startsOfLoop:
		return firm
	case neverReady >= startsNeverReady, ever >= startsOfSlowLoop:
		return lone
	case neverReady > 1:
		return faint
	}
	return supporting
}
