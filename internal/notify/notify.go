// Package notify brings Slack up to date with the store: the card is a
// function of the incident, and the thread is its timeline. It has its own
// queue, so a Slack outage loses nothing and holds up no repair.
package notify

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/incident"
	"github.com/noderepair/noderepair/internal/queue"
	"github.com/noderepair/noderepair/internal/store"
)

// Config is what a Notifier works with.
type Config struct {
	Slack *bot.Bot
	Store *store.Store
	// Approvers are mentioned when someone is needed, unless the rule has its own.
	Approvers  []string
	SnoozeTime time.Duration
	Log        *slog.Logger
}

// Notifier posts and updates cards and threads.
type Notifier struct {
	Config
	queue     *queue.Queue
	lastError string
	started   time.Time
	// orphans holds, by node UID, the cards that sweep closed.
	orphans map[string]bot.Ref
}

// New returns a Notifier. It posts nothing until it is Run.
func New(config Config) *Notifier {
	return &Notifier{Config: config, queue: queue.New(), orphans: map[string]bot.Ref{}}
}

// Changed asks for the incident to be shown as it now stands.
func (n *Notifier) Changed(incidentID string) { n.queue.Add(incidentID) }

// Run delivers until ctx ends, starting with whatever an earlier run left undone.
func (n *Notifier) Run(ctx context.Context) error {
	ids, err := n.Store.IncidentIDs()
	if err != nil {
		return err
	}
	n.started = time.Now()
	for _, id := range append(ids, sweepKey) {
		n.queue.Add(id)
	}
	// One worker is enough: a channel takes about a post a second.
	n.queue.Run(ctx, 1, n.deliver, n.failed)
	return nil
}

func (n *Notifier) failed(incidentID string, err error) {
	if err.Error() != n.lastError {
		n.Log.Warn("could not bring Slack up to date; retrying", "incident", incidentID, "error", err)
	}
	n.lastError = err.Error()
}

func (n *Notifier) deliver(ctx context.Context, incidentID string) error {
	if incidentID == sweepKey {
		return n.sweep(ctx)
	}
	inc, err := n.Store.Incident(incidentID)
	if err != nil {
		return err
	}
	sent, err := n.Store.Delivery(incidentID)
	if err != nil {
		return err
	}
	d := delivery{Notifier: n, inc: &inc, sent: sent}
	if err = d.showCard(ctx); err == nil {
		err = d.tellNews(ctx)
	}
	if errors.Is(err, bot.ErrMessageGone) {
		// Someone deleted the card. The retry posts a new one, without the old thread.
		d.sent = store.Delivery{Told: d.sent.Told}
		return errors.Join(err, d.save())
	}
	return err
}

// delivery is one attempt to show one incident.
type delivery struct {
	*Notifier
	inc  *incident.Incident
	sent store.Delivery
}

func (d *delivery) save() error { return d.Store.SaveDelivery(d.inc.ID, d.sent) }

func (d *delivery) ref() bot.Ref { return bot.Ref{Channel: d.sent.Channel, TS: d.sent.TS} }

func (d *delivery) showCard(ctx context.Context) error {
	card := cardOf(d.inc, d.SnoozeTime)
	data, err := json.Marshal(card)
	if err != nil {
		return err
	}
	hash := fmt.Sprintf("%x", sha256.Sum256(data))
	if hash == d.sent.Card {
		return nil
	}
	if d.sent.TS == "" {
		if err := d.adoptCard(ctx); err != nil {
			return err
		}
	}

	if d.sent.TS != "" {
		err = d.Slack.UpdateCard(ctx, d.ref(), card)
	} else {
		var at bot.Ref
		at, err = d.Slack.PostCard(ctx, card)
		d.sent.Channel, d.sent.TS = at.Channel, at.TS
	}
	if err != nil {
		return err
	}
	d.sent.Card = hash
	if d.sent.Link == "" {
		// Only the status command uses the link, so a failure waits for the card's next change.
		d.sent.Link, _ = d.Slack.Link(ctx, d.ref())
	}
	return d.save()
}

// cannotRead reports a refusal to show the channel's history. A message that might be a repeat is then better than silence.
func (n *Notifier) cannotRead(err error) bool {
	_, refused := errors.AsType[*bot.SetupError](err)
	if refused {
		n.Log.Warn("cannot read the channel, so a message may be repeated", "error", err)
	}
	return refused
}

// tellNews posts the entries that the thread lacks.
func (d *delivery) tellNews(ctx context.Context) error {
	if d.sent.Told >= len(d.inc.Timeline) {
		return nil
	}
	var present []string
	var err error
	if d.sent.Unsure {
		present, err = d.Slack.ReplyKeys(ctx, d.ref())
	} else {
		d.sent.Unsure = true // so that a crash during a post leads to that look
		err = d.save()
	}
	if err != nil && !d.cannotRead(err) {
		return err
	}

	for _, entry := range d.inc.Timeline[d.sent.Told:] {
		if !slices.Contains(present, entry.Key) {
			if err := d.Slack.PostReply(ctx, d.ref(), replyOf(d.inc, entry, d.Approvers)); err != nil {
				return errors.Join(err, d.save())
			}
		}
		d.sent.Told++
	}
	d.sent.Unsure = false
	return d.save()
}
