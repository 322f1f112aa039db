package notify

import (
	"context"
	"time"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/store"
)

// foundAtStart is how soon after the start an incident must open to be the fault that a lost card showed.
const foundAtStart = 30 * time.Second

// sweep closes the open cards that the state file knows nothing of, so that no dead ask stays on show.
func (n *Notifier) sweep(ctx context.Context) error {
	cards, err := n.Slack.FindCards(ctx, "", n.started)
	if err := n.unlessUnreadable(err); err != nil {
		return err
	}
	for _, card := range cards {
		if err := n.closeIfOrphan(ctx, card); err != nil {
			return err
		}
	}
	return nil
}

func (n *Notifier) closeIfOrphan(ctx context.Context, card bot.PostedCard) error {
	n.adopting.Lock()
	defer n.adopting.Unlock()
	if orphan, err := n.isOrphan(card); err != nil || !orphan || n.adopted[card.Ref] {
		return err
	}
	card.Open, n.closed[card.Ref] = false, true
	return n.heard(n.Slack.UpdateCard(ctx, card.Ref, bot.Card{
		CardTag: card.CardTag, Tone: bot.ToneOver, Since: n.started,
		Headline: "the record of " + card.Node + "'s incident was lost",
		Labels:   []string{"Closed", "If the node is sick, it gets a card again"},
	}))
}

func (n *Notifier) isOrphan(card bot.PostedCard) (bool, error) {
	if !card.Open {
		return false, nil
	}
	owner, err := n.Store.Incident(card.Incident)
	return owner.ID == "", err
}

// adoptCard looks in the channel before each first post. It finds a card whose
// post was never confirmed, and the node's card from before the state file was lost.
func (d *delivery) adoptCard(ctx context.Context, channel string) error {
	cards, err := d.Slack.FindCards(ctx, channel, d.inc.OpenedAt)
	if err := d.unlessUnreadable(err); err != nil {
		return err
	}
	for _, card := range cards {
		if card.NodeUID != string(d.inc.Node.UID) {
			continue
		}
		switch ours, err := d.claims(card); {
		case err != nil:
			return err
		case ours:
			d.sent = store.Delivery{Channel: card.Channel, TS: card.TS, Told: d.sent.Told, Unsure: true}
			return d.save()
		}
	}
	return nil
}

// claims reports whether a card of the node is the incident's own, or is inherited by it.
func (d *delivery) claims(card bot.PostedCard) (bool, error) {
	if card.Incident == d.inc.ID || d.inc.OpenedAt.Sub(d.started) >= foundAtStart {
		return card.Incident == d.inc.ID, nil
	}
	d.adopting.Lock()
	defer d.adopting.Unlock()
	orphan, err := d.isOrphan(card)
	if err != nil || !orphan && !d.closed[card.Ref] {
		return false, err
	}
	delete(d.closed, card.Ref)
	d.adopted[card.Ref] = true
	return true, nil
}
