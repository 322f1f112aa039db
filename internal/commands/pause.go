package commands

import (
	"context"
	"fmt"
	"time"
	"unicode"

	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/bot"
)

// pause is the emergency stop, so no mistake in what follows the verb keeps it from stopping.
func (d *Desk) pause(ctx context.Context, c *call) bot.Page {
	length, reason, doubt := readPause(c.Command)
	if err := d.Engine.Pause(ctx, c.person(), length, reason); err != nil {
		return d.refused("pause", err)
	}
	return pausedPage(length, d.Now(), reason, doubt)
}

// readPause also returns a sentence about what may have been meant as a length, and is not taken for one.
func readPause(c bot.Command) (length time.Duration, reason, doubt string) {
	length, used := leadingDuration(c.Args)
	switch {
	case length > maxLength:
		return 0, c.Rest(0), fmt.Sprintf("A timed pause lasts at most %s, so this one has no end.", spell(maxLength))
	case used == 0 && len(c.Args) > 0 && unicode.IsDigit(rune(c.Args[0][0])):
		doubt = quoted(c.Args[0]) + " is not a length such as 30m or 2h, so this pause has no end. Pause again to give it one."
	}
	return length, c.Rest(used), doubt
}

func pausedPage(length time.Duration, now time.Time, reason, doubt string) bot.Page {
	page := bot.Page{Tone: bot.ToneWaiting, Headline: "all repairs are paused until someone resumes them"}
	effect := say(text("No repair starts on any node"))
	if length > 0 {
		page.Headline, effect = "all repairs are paused for "+spell(length), effect.time(" until ", now.Add(length))
	}
	page.Subline = effect.text(". One that has been sent still finishes. ").add(bot.Code("resume"), text(" ends the pause.")).Line
	var lines []bot.Line
	if reason != "" {
		lines = append(lines, plain("Reason: "+reason))
	}
	if doubt != "" {
		lines = append(lines, toned(bot.ToneAsk, text(doubt)).Line)
	}
	page.Sections = []bot.Section{{Lines: lines}}
	return page
}

// resume takes no words: whoever adds a node's name does not mean the whole cluster.
func (d *Desk) resume(ctx context.Context, c *call) bot.Page {
	if len(c.Args) > 0 {
		return question("nothing was resumed", bot.Say(bot.Code("resume"), text(", with nothing after it, ends the pause of the whole cluster. For one node, use "),
			bot.Code("unsnooze NODE"), text(".")))
	}
	return d.endPause(ctx, c.person())
}

func (d *Desk) endPause(ctx context.Context, who approvals.Person) bot.Page {
	if err := d.Engine.Resume(ctx, who); err != nil {
		return d.refused("resume", err)
	}
	return bot.Page{Tone: bot.ToneWell, Headline: "repairs are resumed", Subline: plain("Held repairs go on, through the usual guards and approvals.")}
}
