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

func (s *spell) extend(now time.Time) {
	if s.till = now; s.from.IsZero() {
		s.from = now
	}
}

func (s *spell) length() string { return incident.Span(s.till.Sub(s.from)) }

func (a *app) tell(ctx context.Context, s *spell, tone bot.Tone, headline, text string) error {
	s.told = true
	return a.alarm.Show(ctx, s.key(), s.from, bot.Page{Tone: tone, Headline: headline, Subline: bot.Say(bot.Text("%s", text))})
}

// tellOver edits the spell's message if it has one, and ends the spell once Slack has that.
func (a *app) tellOver(ctx context.Context, s *spell, tone bot.Tone, headline, text string) {
	if !s.told || a.tell(ctx, s, tone, headline, text) == nil {
		*s = spell{kind: s.kind}
	}
}

// mindTroubles posts what keeps the bot from working, and when that is over. These are the only
// messages of a replica without the Lease, and it begins one only if it was the last to lead.
func (a *app) mindTroubles(ctx context.Context) {
	blind, full := spell{kind: "blind"}, spell{kind: "disk"}
	wait.UntilWithContext(bot.Unfenced(ctx), func(ctx context.Context) {
		a.tellBlindness(ctx, &blind)
		a.tellDisk(ctx, &full)
		a.metrics.SetCheck("standby-copy", a.link.Failing())
		if a.store.Trouble() != nil && a.store.Probe() != nil && len(a.link.Standbys()) > 0 {
			a.office.interrupt(handOver{"its state file cannot be written"})
		}
	}, a.leaseDuration/4)
}

func (a *app) tellBlindness(ctx context.Context, blind *spell) {
	sees, now := a.office.sees(), a.clock.Now()
	switch {
	case !sees && a.front.isOpen():
		if blind.extend(now); now.Sub(blind.from) >= blindLeases*a.leaseDuration {
			_ = a.tell(ctx, blind, bot.ToneAlarm, "the bot is blind, as it cannot reach the API server", "No node is watched or repaired. "+a.askStatus(blind))
		}
	case sees:
		a.tellOver(ctx, blind, bot.ToneWell, "the bot can see again", "It was blind for "+blind.length()+", which does not count as waiting or settling time.")
	default:
		a.tellOver(ctx, blind, bot.ToneOver, "a replica that was blind has given way to another", "It could not reach the API server. "+a.askStatus(blind))
	}
}

func (a *app) tellDisk(ctx context.Context, full *spell) {
	warning, now := a.diskWarning(), a.clock.Now()
	a.metrics.SetCheck("state-writes", warning != "")
	switch {
	case warning != "":
		if full.from.IsZero() {
			a.log.Error(warning)
		}
		if full.extend(now); a.election.Holds() {
			_ = a.tell(ctx, full, bot.ToneAlarm, "the bot cannot write its state file", warning+" "+a.askStatus(full))
		}
	case now.Sub(full.till) >= calmLeases*a.leaseDuration:
		a.tellOver(ctx, full, bot.ToneWell, "the bot can write its state file again", "It could not for "+full.length()+".")
	}
}

// askStatus keeps a message true even if its replica dies before the end.
func (a *app) askStatus(s *spell) string {
	return fmt.Sprintf("That began at %s, and /%s status says how things are now.", s.from.UTC().Format("15:04 MST"), strings.TrimPrefix(a.slack.Command, "/"))
}

// followNotices posts what has befallen any replica's state file.
func (a *app) followNotices(ctx context.Context) {
	var toldUpTo string
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if revision, _ := a.store.Revision(); revision != toldUpTo && a.tellNotices(ctx) {
			toldUpTo = revision
		}
	}, a.leaseDuration/4)
}

func (a *app) tellNotices(ctx context.Context) (told bool) {
	notices, err := a.store.Notices()
	if err != nil {
		a.log.Warn("could not read the state file's notices", "error", err)
	}
	for _, notice := range notices {
		page := bot.Page{Tone: bot.ToneOver, Headline: "about the bot's state file; repairs go on", Subline: bot.Say(bot.Text("%s", notice.Text))}
		if a.alarm.Show(ctx, notice.Key, notice.At, page) != nil {
			return false
		}
	}
	return err == nil
}

func (a *app) diskWarning() string {
	trouble := a.store.Trouble()
	if trouble == nil {
		return ""
	}
	return fmt.Sprintf("The state file of %s cannot be written (%v). Until it can, that replica starts no repair and takes no approval, "+
		"and hands over if it has a standby. Free or grow its volume.", a.election.Self.Identity, trouble)
}

func (a *app) standbyWarning() string {
	if !a.link.Failing() {
		return ""
	}
	return "A standby cannot take its copy of the state file, so a failover would lose history. Its log says why: most often its volume is full."
}

func (a *app) clockWarning() string {
	skew := a.clock.Skew().Abs()
	if skew < skewWorthTelling {
		return ""
	}
	return fmt.Sprintf("The clock of the bot's node is %s off the API server's. The bot goes by the API server's, "+
		"but OOS refuses its calls beyond 15m. Set that clock, or delete the bot's pod.", incident.Span(skew))
}
