package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/incident"
)

// These count in Lease durations, which are 15 seconds by default.
const (
	// blindLeases is how long the bot is blind before it says so unasked.
	blindLeases = 4
	// calmLeases is how long the disk must work again before its trouble is over.
	calmLeases = 2
)

// skewWorthTelling is well below the 15 minutes at which OOS refuses a request.
const skewWorthTelling = time.Minute

// spell is a trouble that has one message, which is edited when it ends.
type spell struct {
	kind       string
	from, till time.Time
	// told is set once the message may have been posted.
	told bool
}

func (s *spell) key() string { return fmt.Sprintf("%s-%d", s.kind, s.from.UnixMilli()) }

func (s *spell) length() string { return incident.Span(s.till.Sub(s.from)) }

func (a *app) tell(ctx context.Context, s *spell, tone bot.Tone, headline, text string) error {
	s.told = true
	return a.alarm.Show(ctx, s.key(), s.from, bot.Page{Tone: tone, Headline: headline, Subline: bot.Say(bot.Text("%s", text))})
}

// tellBlindness has the last replica to lead say that nothing is being watched. It is the one
// message of a replica without the Lease, which gives way as soon as it learns of a successor.
func (a *app) tellBlindness(ctx context.Context) {
	blind := spell{kind: "blind"}
	wait.UntilWithContext(bot.Unfenced(ctx), func(ctx context.Context) {
		now := a.clock.Now()
		switch isBlind := a.front.isOpen() && !a.office.sees(); {
		case isBlind && blind.from.IsZero():
			blind.from = now
		case isBlind:
			if blind.till = now; now.Sub(blind.from) >= blindLeases*a.leaseDuration {
				_ = a.tell(ctx, &blind, bot.ToneAlarm, "the bot is blind, as it cannot reach the API server", fmt.Sprintf(
					"No node has been watched or repaired since %s. /%s status says whether that is still so.", blind.from.UTC().Format("15:04 MST"), strings.TrimPrefix(a.slack.Command, "/")))
			}
		case !blind.told || a.tell(ctx, &blind, bot.ToneWell, "the bot can see again", "It was blind for "+blind.length()+", which does not count as waiting or settling time.") == nil:
			blind = spell{kind: blind.kind}
		}
	}, a.leaseDuration/4)
}

// mindStateFile tells what has happened to the state file, and gives way to a standby if it cannot be written.
func (a *app) mindStateFile(ctx context.Context) {
	var toldUpTo string
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if revision, _ := a.store.Revision(); revision != toldUpTo && a.tellNotices(ctx) {
			toldUpTo = revision
		}
		a.tellDisk(ctx)
		if a.store.Trouble() != nil && a.store.Probe() != nil && len(a.link.Standbys()) > 0 {
			a.office.interrupt(handOver{"its state file cannot be written"})
		}
	}, a.leaseDuration/4)
}

func (a *app) tellNotices(ctx context.Context) (told bool) {
	notices, err := a.store.Notices()
	if err != nil {
		a.log.Warn("could not read the state file's notices", "error", err)
	}
	for _, notice := range notices {
		page := bot.Page{Tone: bot.ToneAlarm, Headline: "the bot's state file was replaced", Subline: bot.Say(bot.Text("%s", notice.Text))}
		if a.alarm.Show(ctx, notice.Key, notice.At, page) != nil {
			return false
		}
	}
	return err == nil
}

// tellDisk keeps its spell across terms, so that one trouble stays one message.
func (a *app) tellDisk(ctx context.Context) {
	full, now, warning := &a.fullDisk, a.clock.Now(), a.diskWarning()
	a.metrics.SetCheck("state-writes", warning != "")
	switch {
	case warning != "":
		if full.till = now; full.from.IsZero() {
			full.kind, full.from = "disk", now
			a.log.Error(warning)
		}
		_ = a.tell(ctx, full, bot.ToneAlarm, "the bot cannot write its state file", warning)
	case !full.told || now.Sub(full.till) < calmLeases*a.leaseDuration:
	case a.tell(ctx, full, bot.ToneWell, "the bot can write its state file again", "It could not for "+full.length()+".") == nil:
		*full = spell{}
	}
}

func (a *app) diskWarning() string {
	trouble := a.store.Trouble()
	if trouble == nil {
		return ""
	}
	return fmt.Sprintf("The state file of %s cannot be written (%v). Until it can, that replica starts no repair and takes no approval, "+
		"and hands over if it has a standby. Free or grow its volume.", a.election.Self.Identity, trouble)
}

func (a *app) clockWarning() string {
	skew := a.clock.Skew().Abs()
	if skew < skewWorthTelling {
		return ""
	}
	return fmt.Sprintf("The clock of the bot's node is %s off the API server's. The bot goes by the API server's, "+
		"but OOS refuses its calls beyond 15m. Set that clock, or delete the bot's pod.", incident.Span(skew))
}
