package chaos

import (
	"context"
	"slices"
	"time"

	"github.com/noderepair/noderepair/test/internal/fakeoos"
	"github.com/noderepair/noderepair/test/internal/fakeslack"
	"github.com/noderepair/noderepair/test/internal/sandbox"
)

func (g *game) outage(service string, m Move) error {
	return g.during(m, func(down bool) error { return g.box.SetOutage(service, down) })
}

func (g *game) apiDown(_ context.Context, m Move) error {
	defer g.ledger.hamper()()
	return g.outage(sandbox.ServiceAPI, m)
}

func (g *game) dropWatches(context.Context, Move) error {
	g.box.DropWatches()
	return nil
}

func (g *game) expireWatches(ctx context.Context, _ Move) error { return g.box.ExpireWatches(ctx) }

func (g *game) oosDown(_ context.Context, m Move) error { return g.outage(sandbox.ServiceOOS, m) }

func (g *game) oosFault(_ context.Context, m Move) error {
	g.box.OOS.Inject(m.On, fakeoos.Fault(m.How))
	return nil
}

func (g *game) oosSlowStart(_ context.Context, m Move) error {
	g.startDelay.Store(int64(m.For))
	return nil
}

// oosListsLate also loses a start's reply, so that the bot depends on the listing.
func (g *game) oosListsLate(_ context.Context, m Move) error {
	delay, err := time.ParseDuration(m.How)
	if err != nil {
		return err
	}
	g.box.OOS.Inject(fakeoos.StartExecution, fakeoos.LostReply)
	g.box.OOS.SetListingDelay(delay)
	g.pause(m.For)
	g.box.OOS.SetListingDelay(0)
	return nil
}

func (g *game) slackDown(_ context.Context, m Move) error { return g.outage(sandbox.ServiceSlack, m) }

func (g *game) slackLimits(_ context.Context, m Move) error {
	g.box.Slack.Fail(m.How, "ratelimited")
	g.pause(m.For)
	g.box.Slack.Fail(m.How, "")
	return nil
}

func (g *game) slackHangsUp(context.Context, Move) error {
	g.box.Slack.Disconnect("refresh_requested")
	return nil
}

func (g *game) slackRepeats(context.Context, Move) error {
	g.box.Slack.RepeatNextEnvelope()
	return nil
}

func (g *game) slackLosesPost(context.Context, Move) error {
	g.box.Slack.LoseNextPostReply()
	return nil
}

// deleteCard deletes the newest card of an open incident.
func (g *game) deleteCard(context.Context, Move) error {
	for _, m := range slices.Backward(g.box.Slack.Messages()) {
		if m.ThreadTS == "" && m.User == "" && len(m.Buttons) > 0 {
			g.log.Printf("deleting %s: %s", m.TS, m.Text)
			g.witness.CardDeleted(m.TS)
			g.box.Slack.DeleteMessage(m.TS)
			return nil
		}
	}
	return errNoTarget
}

func (g *game) archiveChannel(_ context.Context, m Move) error {
	return g.during(m, infallible(func(archived bool) { g.box.Slack.SetArchived(fakeslack.Channel, archived) }))
}
