package notify

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/engine"
	"github.com/noderepair/noderepair/internal/incident"
)

// valueSeparator stands between the incident's id and the ask's in a button's value.
const valueSeparator = "/"

var choices = map[bot.Action]approvals.Choice{bot.Approve: approvals.Approve, bot.Deny: approvals.Deny, bot.AskAgain: approvals.Renew}

// Handlers answers clicks and commands from the store and the engine's caches.
// The status command repeats the warnings, which say what the install lacks.
func (n *Notifier) Handlers(e *engine.Engine, warnings []string) bot.Handlers {
	return bot.Handlers{
		Click:  func(click bot.Click) *bot.Refusal { return n.click(e, click) },
		Status: func() (bot.Status, error) { return n.status(e, warnings) },
	}
}

func (n *Notifier) click(e *engine.Engine, click bot.Click) *bot.Refusal {
	choice, known := choices[click.Action]
	if !known {
		return &bot.Refusal{Text: "Your click did nothing: the bot does not know this button."}
	}
	incidentID, askID, _ := strings.Cut(click.Value, valueSeparator)
	err := e.Vote(incidentID, askID, approvals.Person{ID: click.UserID, Name: click.UserName, Outsider: click.Outsider}, choice)
	if err == nil {
		return nil
	}
	refusal := &bot.Refusal{Text: fmt.Sprintf("Your click did nothing: %v.", err)}
	if errors.Is(err, approvals.ErrNotApprover) {
		refusal.Approvers = n.approvers
	}
	return refusal
}

func (n *Notifier) status(e *engine.Engine, warnings []string) (bot.Status, error) {
	fleet, rules := e.Fleet(), e.Rules()
	status := bot.Status{Nodes: fleet.Nodes, Ready: e.Ready(), Notes: slices.Clone(warnings)}
	if storm := rules.Limits.Storm(fleet); storm != nil {
		status.Notes = append(status.Notes, storm.Text)
	}
	for _, name := range slices.Sorted(maps.Keys(rules.Reports)) {
		for _, mistake := range rules.Reports[name].Mistakes {
			status.Notes = append(status.Notes, name+": "+mistake)
		}
	}

	active, err := n.store.Active()
	if err != nil {
		return status, err
	}
	slices.SortStableFunc(active, func(a, b incident.Incident) int { return a.State().Urgency() - b.State().Urgency() })
	for _, inc := range active {
		lead := inc.Lead()
		if lead.State.Ended() {
			continue // it is only watching for a relapse
		}
		sent, err := n.store.Delivery(inc.ID)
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
