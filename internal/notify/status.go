package notify

import (
	"context"
	"maps"
	"slices"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/engine"
	"github.com/noderepair/noderepair/internal/incident"
)

// Handlers answers clicks and commands from the store and the engine's caches.
// The status command repeats the warnings, which say what the install lacks.
func (n *Notifier) Handlers(e *engine.Engine, warnings []string) bot.Handlers {
	return bot.Handlers{
		Click:  func(ctx context.Context, click bot.Click) bot.Answer { return n.click(ctx, e, click) },
		Status: func() (bot.Status, error) { return n.status(e, warnings) },
	}
}

func (n *Notifier) status(e *engine.Engine, warnings []string) (bot.Status, error) {
	fleet, rules := e.Fleet(), e.Rules()
	status := bot.Status{Notes: slices.Clone(warnings)}
	status.Ready, status.Nodes = e.Ready()
	if storm := rules.Limits.Storm(fleet); storm != nil {
		status.Notes = append(status.Notes, storm.Text)
	}
	for _, name := range slices.Sorted(maps.Keys(rules.Reports)) {
		for _, mistake := range rules.Reports[name].Mistakes {
			status.Notes = append(status.Notes, name+": "+mistake)
		}
	}

	for _, inc := range e.Unannounced() {
		if wait := inc.Lead().Wait; wait.Reason == incident.ReasonJoining {
			status.Notes = append(status.Notes, inc.Node.Name+": "+wait.Text)
		}
	}

	active, err := n.Store.Active()
	if err != nil {
		return status, err
	}
	slices.SortStableFunc(active, func(a, b incident.Incident) int { return a.State().Urgency() - b.State().Urgency() })
	for _, inc := range active {
		lead := inc.Lead()
		if lead.State.Ended() {
			continue // it is only watching for a relapse
		}
		sent, err := n.Store.Delivery(inc.ID)
		if err != nil {
			return status, err
		}
		look := looks[lead.State]
		status.Incidents = append(status.Incidents, bot.StatusLine{
			Tone: look.tone, Node: inc.Node.Name, Fault: lead.Title, State: look.label, Since: lead.FirstSeen, Link: sent.Link,
		})
	}
	return status, nil
}
