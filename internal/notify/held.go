package notify

import (
	"context"
	"slices"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/incident"
	"github.com/noderepair/noderepair/internal/policy"
)

// spell is a time during which a storm guard holds repairs. It is stored as a mark.
type spell struct {
	notice
	// Incident is the one in whose thread people are told.
	Incident string `json:"incident,omitempty"`
	Told     bool   `json:"told,omitempty"`
}

// tellHeld tells the approvers, once in a spell, that a guard holds too few nodes for a storm message.
func (n *Notifier) tellHeld(ctx context.Context) error {
	now := n.Now()
	held, stormTells := n.crowd.held(now)
	told, err := n.spells.get(heldKey)
	switch {
	case err != nil || len(held) == 0 && told == (spell{}):
		return err
	case len(held) == 0:
		n.spells.put(heldKey, spell{})
		return nil
	case told.Told:
		return nil
	case stormTells:
		n.spells.put(heldKey, spell{Told: true})
		return nil
	}
	i := slices.IndexFunc(held, func(m member) bool { return m.hasCard() && m.id == told.Incident })
	if i < 0 {
		if i = slices.IndexFunc(held, func(m member) bool { return m.hasCard() && m.isHeldBack() }); i < 0 {
			return nil
		}
		if wait := held[i].heldSince.Add(2 * n.Gather).Sub(now); wait > 0 {
			n.notices.AddAfter(heldKey, wait) // it may be the start of a storm
			return nil
		}
		told = spell{notice: newNotice(heldKey, now), Incident: held[i].id}
		n.spells.put(heldKey, told)
	}
	return n.postHeld(bot.Urgent(ctx), told, holdOf(held))
}

// isHeldBack reports that only the storm keeps the node from a repair, or people from being called.
func (m *member) isHeldBack() bool {
	return m.wait.Reason == policy.ReasonStorm || m.held && m.state == incident.NeedsHuman
}

func (n *Notifier) postHeld(ctx context.Context, told spell, why string) error {
	d, err := n.load(told.Incident)
	if err != nil {
		return err
	}
	err = n.postIn(ctx, d.ref(), func(t *thread) []bot.Reply {
		// A spell that is found soon after the start may be one that an earlier leader has told of.
		if t.holds(told.Key) || t.endsAlike(told.Key) && told.Since.Sub(n.started) < sweepPatience {
			return nil
		}
		return []bot.Reply{{Key: told.Key, Tone: bot.ToneAlarm, Text: "Repairs are held. " + why, Mention: n.approversOf(d.inc.Lead().Approvers)}}
	})
	if err == nil {
		told.Told = true
		n.spells.put(heldKey, told)
	}
	return err
}
