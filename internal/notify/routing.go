package notify

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/incident"
	"github.com/noderepair/noderepair/internal/store"
)

// channelOf returns the channel of the first announced problem's rule. Empty is the default one.
func channelOf(inc *incident.Incident) string {
	if i := slices.IndexFunc(inc.Problems, func(p incident.Problem) bool { return p.State != incident.Watching }); i >= 0 {
		return inc.Problems[i].Channel
	}
	return ""
}

// openCard gives the incident a card in its rule's channel, or else in the default one.
func (d *delivery) openCard(ctx context.Context) error {
	if d.inc.State().Ended() && d.isLate(d.untold()) {
		d.sent.Told = len(d.inc.Timeline) // it began and ended unseen, and the card says how
	}
	if wanted := channelOf(d.inc); wanted != "" {
		refusal := d.openCardIn(ctx, wanted)
		if refusal != nil && !errors.Is(refusal, bot.ErrChannel) {
			return refusal
		}
		if err := d.noteRefusal(wanted, refusal); err != nil || refusal == nil {
			return err
		}
	}
	return d.openCardIn(ctx, "")
}

func (d *delivery) openCardIn(ctx context.Context, channel string) error {
	if err := d.findCard(ctx, channel); err != nil || d.sent.TS != "" {
		return err
	}
	card, err := d.card(channel)
	if err != nil {
		return err
	}
	routed := card
	routed.Channel = channel
	at, err := d.Slack.PostCard(ctx, routed)
	if d.heard(err) == nil {
		d.threads.begin(at)
		return d.placeCard(at, hashOf(card))
	}
	if hadNoEffect(err) {
		return err
	}
	d.unconfirmed.Store(d.id, true) // so that no storm folds a card that may be there
	return errors.Join(err, d.save())
}

// findCard looks in the channel before each first post, for a card whose post was never confirmed.
func (d *delivery) findCard(ctx context.Context, channel string) error {
	cards, err := d.Slack.FindCards(ctx, channel, d.inc.OpenedAt)
	if err := d.unlessUnreadable(err); err != nil {
		return err
	}
	if i := slices.IndexFunc(cards, func(card bot.PostedCard) bool { return card.Incident == d.id && !d.strays.has(card.Ref) }); i >= 0 {
		return d.placeCard(cards[i].Ref, "")
	}
	return nil
}

func (d *delivery) placeCard(at bot.Ref, hash string) error {
	d.sent = store.Delivery{Channel: at.Channel, TS: at.TS, Card: hash, Told: d.sent.Told}
	defer d.unconfirmed.Delete(d.id)
	return d.save()
}

func refusalKey(channel string) string { return "refused-channel/" + channel }

// noteRefusal records how a channel took a card, so that a warning outlasts a restart. A nil refusal clears it.
func (n *Notifier) noteRefusal(channel string, refusal error) error {
	var reason string
	if refusal != nil {
		reason = refusal.Error()
	}
	known, err := n.refusals.get(refusalKey(channel))
	if err == nil && reason != known {
		n.refusals.put(refusalKey(channel), reason)
	}
	return err
}

func (n *Notifier) warningAbout(channel string) (string, error) {
	reason, err := n.refusals.get(refusalKey(channel))
	if reason == "" {
		return "", err
	}
	return fmt.Sprintf("This card is not in its rule's channel, because %s.", reason), nil
}
