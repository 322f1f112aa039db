package commands

import (
	"context"
	"fmt"
	"time"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/engine"
)

func (d *Desk) snooze(ctx context.Context, c *call) bot.Page {
	node, length, unread := readSnooze(c.Args)
	look, unclear := d.look(c, node, toChange)
	if unclear != nil {
		return *unclear
	}
	name := c.node.name
	switch hint := bot.Say(text("Give a length such as 90m, 2h or 1d, up to "+spell(maxLength)+": "), bot.Code("snooze "+name+" 2h")); {
	case length == 0 && len(unread) > 0:
		return question(quoted(joined(unread))+" is not a length of time, so "+name+" is not snoozed", hint)
	case length == 0:
		return question("snooze "+name+" for how long?", hint)
	case length > maxLength:
		return question("a snooze lasts at most "+spell(maxLength)+", so "+name+" is not snoozed", hint)
	}
	if err := d.Engine.GrantNode(ctx, name, engine.Wish{Verb: engine.Snooze, By: c.person(), For: length}); err != nil {
		return d.refused("snooze "+name, err, look.Incident.Approvers()...)
	}
	return bot.Page{Tone: bot.ToneWaiting, Headline: fmt.Sprintf("%s is snoozed for %s", name, spell(length)),
		Subline: say(text("Nothing is asked or repaired on it")).time(" until ", d.Now().Add(length)).
			add(text(". "), bot.Code("unsnooze "+name), text(" ends that sooner.")).Line}
}

// readSnooze takes the node before the length, after it, or not at all.
func readSnooze(words []string) (node []string, length time.Duration, unread []string) {
	if length, ok := readDuration(words); ok || len(words) == 0 {
		return nil, length, nil
	}
	if length, ok := readDuration(words[1:]); ok {
		return words[:1], length, nil
	}
	last := len(words) - 1
	if length, ok := readDuration(words[:last]); ok {
		return words[last:], length, nil
	}
	return words[:1], 0, words[1:]
}

func (d *Desk) unsnooze(ctx context.Context, c *call) bot.Page {
	look, unclear := d.look(c, c.Args, toChange)
	if unclear != nil {
		return *unclear
	}
	if err := d.Engine.GrantNode(ctx, c.node.name, engine.Wish{Verb: engine.Unsnooze, By: c.person()}); err != nil {
		return d.refused("unsnooze "+c.node.name, err, look.Incident.Approvers()...)
	}
	return bot.Page{Tone: bot.ToneWell, Headline: c.node.name + " is no longer snoozed"}
}
