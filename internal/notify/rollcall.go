package notify

import (
	"context"

	"k8s.io/apimachinery/pkg/util/sets"
)

// rollGathers is how many times Config.Gather passes between roll calls.
const rollGathers = 30

// rollCall looks for the cards of open incidents among each channel's latest messages, since Slack does not tell of
// a deletion, and a card that waits for a person gets no edit that would fail. One that is not listed is redrawn once.
func (n *Notifier) rollCall(ctx context.Context) error {
	expected := n.crowd.cards()
	var channels []string
	for at := range expected {
		channels = append(channels, at.Channel)
	}
	listed, err := n.cardsIn(ctx, channels, n.Now())
	if err != nil {
		return err
	}
	for _, card := range listed {
		delete(expected, card.Ref)
	}
	for at, incidentID := range expected {
		if !n.unlisted.Has(at) {
			n.redraw(incidentID)
		}
	}
	n.unlisted = sets.KeySet(expected)
	n.notices.AddAfter(rollKey, rollGathers*n.Gather)
	return nil
}

// redraw has the incident's card sent again, whatever the file says that Slack shows.
func (n *Notifier) redraw(incidentID string) {
	n.doubted.Store(incidentID, true)
	n.Changed(incidentID)
}
