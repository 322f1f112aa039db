package notify

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/queue"
)

// surveyReach is how far back a term's first look at a channel goes, beyond its latest 200 messages and within 2,000.
const surveyReach = 14 * 24 * time.Hour

// awaitSurvey returns once Slack has been read, or ctx has ended. The state file may be
// seconds or days behind Slack, so nothing is posted before that.
func (n *Notifier) awaitSurvey(ctx context.Context) {
	ctx, done := context.WithCancel(ctx)
	defer done()
	tries := queue.New()
	tries.Add("survey")
	tries.Run(ctx, 1, func(ctx context.Context, _ string) error {
		err := n.survey(ctx)
		if err == nil {
			done()
		}
		return err
	}, n.failed)
}

func (n *Notifier) survey(ctx context.Context) error {
	since := n.started.Add(-surveyReach)
	cards, err := n.cardsIn(ctx, n.channels(), since)
	if err != nil {
		return err
	}
	pages, err := n.Slack.FindPages(ctx, "", since)
	if err := n.unlessUnreadable(err); err != nil && !errors.Is(err, bot.ErrChannel) {
		return err
	}
	for _, card := range cards {
		if err := n.sortCard(card); err != nil {
			return err
		}
	}
	return errors.Join(n.inheritStorm(pages), n.inheritPause(pages))
}

// channels returns the default channel and those of the rules.
func (n *Notifier) channels() []string {
	channels := []string{""}
	for _, rule := range n.engine.Rules().List() {
		channels = append(channels, rule.Channel)
	}
	return channels
}

// cardsIn reads each channel once, and passes over one that is closed to the bot.
func (n *Notifier) cardsIn(ctx context.Context, channels []string, since time.Time) (all []bot.PostedCard, _ error) {
	for _, channel := range slices.Compact(slices.Sorted(slices.Values(channels))) {
		cards, err := n.Slack.FindCards(ctx, channel, since)
		if err := n.unlessUnreadable(err); err != nil && !errors.Is(err, bot.ErrChannel) {
			return nil, err
		}
		all = append(all, cards...)
	}
	return all, nil
}

// sortCard has a card that is on file redrawn if Slack shows something else, and counts any other among the strays.
func (n *Notifier) sortCard(card bot.PostedCard) error {
	owner, err := n.Store.IncidentOfThread(card.Channel, card.TS)
	if err != nil {
		return err
	}
	if owner.ID != "" {
		if card.CardTag != tagOf(&owner) {
			n.redraw(owner.ID)
		}
		return nil
	}
	named, err := n.Store.Incident(card.Incident)
	if err != nil {
		return err
	}
	n.strays.add(stray{PostedCard: card, onFile: named.ID != ""})
	if named.ID != "" && card.Open {
		n.Changed(named.ID)
	}
	return nil
}
