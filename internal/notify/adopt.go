package notify

import (
	"context"
	"time"

	"github.com/noderepair/noderepair/bot"
)

// sweepKey shares the queue with incident ids, which always hold a dash.
const sweepKey = "sweep"

// foundAtStart is how soon after the start an incident must open to be the fault that a lost card showed.
const foundAtStart = 30 * time.Second

// sweep closes the open cards that the state file knows nothing of, so that no dead ask stays on show.
func (n *Notifier) sweep(ctx context.Context) error {
	cards, err := n.Slack.FindCards(ctx, n.started)
	if err != nil && !n.cannotRead(err) {
		return err
	}
	for _, card := range cards {
		if orphan, err := n.isOrphan(card); err != nil {
			return err
		} else if !orphan {
			continue
		}
		card.Open = false
		if err := n.Slack.UpdateCard(ctx, card.Ref, bot.Card{
			CardTag: card.CardTag, Tone: bot.ToneOver, Since: n.started,
			Headline: "the record of " + card.Node + "'s incident was lost",
			Labels:   []string{"Closed", "If the node is sick, it gets a card again"},
		}); err != nil {
			return err
		}
		n.orphans[card.NodeUID] = card.Ref
	}
	return nil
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
func (d *delivery) adoptCard(ctx context.Context) error {
	cards, err := d.Slack.FindCards(ctx, d.inc.OpenedAt)
	if err != nil && !d.cannotRead(err) {
		return err
	}
	for _, card := range cards {
		if card.NodeUID != string(d.inc.Node.UID) {
			continue
		}
		orphan, err := d.isOrphan(card)
		if err != nil {
			return err
		}
		inherits := (orphan || d.orphans[card.NodeUID] == card.Ref) && d.inc.OpenedAt.Sub(d.started) < foundAtStart
		if card.Incident == d.inc.ID || inherits {
			delete(d.orphans, card.NodeUID)
			d.sent.Channel, d.sent.TS, d.sent.Unsure = card.Channel, card.TS, true
			return d.save()
		}
	}
	return nil
}
