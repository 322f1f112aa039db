package digest

import (
	"cmp"
	"slices"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/incident"
	"github.com/noderepair/noderepair/internal/notify"
	"github.com/noderepair/noderepair/internal/policy"
)

// need returns the most urgent problem that waits for a person, or for pods that a person could end.
func need(inc *incident.Incident) *incident.Problem {
	var found *incident.Problem
	for i := range inc.Problems {
		p := &inc.Problems[i]
		waits := p.State == incident.AwaitingApproval || p.State == incident.NeedsHuman || p.Wait.Reason == incident.ReasonProtected
		if waits && (found == nil || p.State.Urgency() < found.State.Urgency()) {
			found = p
		}
	}
	return found
}

// needy returns the incidents that wait for a person: asks first, then the oldest.
func (r *report) needy() []*incident.Incident {
	var needy []*incident.Incident
	for i := range r.history {
		if need(&r.history[i]) != nil {
			needy = append(needy, &r.history[i])
		}
	}
	slices.SortStableFunc(needy, func(a, b *incident.Incident) int {
		return cmp.Or(need(a).State.Urgency()-need(b).State.Urgency(), need(a).FirstSeen.Compare(need(b).FirstSeen))
	})
	return needy
}

func (r *report) heldByStorm() int {
	return count(r.history, func(inc incident.Incident) bool {
		return need(&inc) == nil && slices.ContainsFunc(inc.Problems, func(p incident.Problem) bool { return p.Wait.Reason == policy.ReasonStorm })
	})
}

func (r *report) needsYou() []bot.Line {
	var lines []bot.Line
	if n := r.heldByStorm(); n > 0 {
		lines = append(lines, bot.Bullet(bot.Text("Too many nodes are sick, so repairs are held on %s.", incident.Count(n, "node"))))
	}
	return append(lines, shortList(r.needy(), r.needLine)...)
}

func (r *report) needLine(inc *incident.Incident) bot.Line {
	p := need(inc)
	line := bot.Bullet(bot.Link(inc.Node.Name, r.links[inc.ID]), bot.Text(": %s for %s", p.Title, roughly(r.now.Sub(p.FirstSeen))))
	if n := count(inc.Runs, func(run incident.Run) bool { return run.Problem == p.Key && run.OnLadder() && ran(&run) }); n > 0 {
		line.Spans = append(line.Spans, bot.Text(", %s", incident.Count(n, "repair")))
	}
	line.Spans = append(line.Spans, bot.Text(". %s", p.Wait.Text))
	if !inc.Node.Taken() {
		line.Buttons = []bot.Button{notify.TakeButton(inc)}
	}
	return line
}
