package commands

import (
	"time"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/notify"
	"github.com/noderepair/noderepair/internal/policy"
)

// conditions are what bears on every answer.
type conditions struct {
	now        time.Time
	pause      policy.Pause
	observing  bool
	blind      bool
	blindSince time.Time
}

func (d *Desk) conditions() conditions {
	c := conditions{now: d.Now(), pause: d.Engine.Paused(), observing: d.Engine.Rules().Observing()}
	c.blindSince, c.blind = d.Engine.Blind()
	return c
}

// blindness warns that an answer comes from caches that have stopped.
func (c conditions) blindness() []bot.Line {
	if !c.blind {
		return nil
	}
	return []bot.Line{toned(bot.ToneAlarm, bot.Bold("The bot is blind")).
		time(" since ", c.blindSince).text(": its watch of the API server is broken. This may be out of date, and no repair starts.").Line}
}

func (c conditions) paused() []bot.Line {
	if !c.pause.On {
		return nil
	}
	line := toned(bot.ToneWaiting, bot.Bold("All repairs are paused")).by(c.pause.By).time(" since ", c.pause.Since).until(c.pause.Until, "resumed").text(".")
	if c.pause.Reason != "" {
		line = line.text(" Reason: %s", c.pause.Reason)
	}
	line.Buttons = []bot.Button{notify.ResumeButton(c.pause)}
	return []bot.Line{line.Line}
}

func (c conditions) banner() bot.Section {
	lines := append(c.blindness(), c.paused()...)
	if c.observing {
		lines = append(lines, toned(bot.ToneOver, bot.Bold("The mode is observe"), text(", so the bot tells what it would do and touches nothing.")).Line)
	}
	return bot.Section{Lines: lines}
}
