package incident

import (
	"fmt"
	"slices"
	"time"

	"github.com/noderepair/noderepair/internal/policy"
)

// flapping is the key of the problem of a node whose faults come and go.
const flapping = "flapping"

// FlapWindow is how long a blip counts.
const FlapWindow = time.Hour

// countBlip reports a node whose faults keep going away too soon for anything to be done.
func (p *pass) countBlip(title string) {
	if p.isBeingDisrupted() || p.now.Before(p.joinedAt()) || p.LeftAlone != nil {
		return
	}
	recent := slices.DeleteFunc(slices.Clone(p.Blips), func(at time.Time) bool { return p.now.Sub(at) >= FlapWindow })
	recent = append(recent, p.now)
	p.Blips = recent[max(len(recent)-p.Limits.MaxBlips-1, 0):]

	pr := p.problem(flapping)
	if pr == nil && len(p.Blips) <= p.Limits.MaxBlips {
		return
	}
	if pr == nil {
		pr = p.addProblem(Problem{Key: flapping, State: Held, FirstSeen: p.Blips[0], Title: "flapping (" + title + ")",
			Advice: "Look at the node's events for what comes and goes, and replace the node if it keeps on.",
			Summary: fmt.Sprintf("A fault came and went %d times in %s, and limits.maxBlips is %d. The last was: %s.",
				len(p.Blips), Span(p.now.Sub(p.Blips[0])), p.Limits.MaxBlips, title)})
	}
	pr.BackSince = p.now
}

func (p *pass) followFlapping(pr *Problem) {
	quiet := latestOf(pr.BackSince, p.WatchedSince).Add(FlapWindow)
	if !p.now.Before(quiet) {
		p.end(pr, Recovered, "The node has not flapped for an hour.")
		return
	}
	p.wakeAt(quiet)
	p.giveUp(pr, policy.Wait{Reason: flapping, Text: fmt.Sprintf(
		"More than %s in an hour (limits.maxBlips), each too short to repair. This ends after an hour without one.", Count(p.Limits.MaxBlips, "blip"))})
}
