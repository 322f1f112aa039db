package notify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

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
	if wanted := channelOf(d.inc); wanted != "" {
		refusal := d.openCardIn(ctx, wanted)
		if refusal != nil && !errors.Is(refusal, bot.ErrChannel) {
			return refusal
		}
		if err := d.refused.set(wanted, refusal); err != nil || refusal == nil {
			return err
		}
	}
	return d.openCardIn(ctx, "")
}

func (d *delivery) openCardIn(ctx context.Context, channel string) error {
	if err := d.adoptCard(ctx, channel); err != nil || d.sent.TS != "" {
		return err
	}
	card, err := d.card(channel)
	if err != nil {
		return err
	}
	d.sent.Unsure = true // so that no storm folds a card that may be there
	if err := d.save(); err != nil {
		return err
	}
	routed := card
	routed.Channel = channel
	at, err := d.Slack.PostCard(ctx, routed)
	if d.heard(err) != nil {
		return err
	}
	d.sent = store.Delivery{Channel: at.Channel, TS: at.TS, Card: hashOf(card), Told: d.sent.Told}
	return d.save()
}

// refusedChannels remembers why each channel refused its latest card, so that a warning outlasts a restart.
type refusedChannels struct {
	store *store.Store
	mu    sync.Mutex
}

const refusedKey = "refused-channels"

// set records how a channel took a card. A nil refusal clears it.
func (r *refusedChannels) set(channel string, refusal error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	reasons, err := store.Get[map[string]string](r.store, refusedKey)
	switch {
	case err != nil || refusal == nil && reasons[channel] == "":
		return err
	case refusal == nil:
		delete(reasons, channel)
	case reasons == nil:
		reasons = map[string]string{channel: refusal.Error()}
	default:
		reasons[channel] = refusal.Error()
	}
	return store.Put(r.store, refusedKey, reasons)
}

func (r *refusedChannels) warning(channel string) (string, error) {
	reasons, err := store.Get[map[string]string](r.store, refusedKey)
	if reasons[channel] == "" {
		return "", err
	}
	return fmt.Sprintf("This card is not in its rule's channel, because %s.", reasons[channel]), nil
}
