package commands

import (
	"context"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/notify"
)

// Click answers the Heal and Resume buttons, each as the command that it stands for.
func (d *Desk) Click(ctx context.Context, click bot.Click) (answer bot.Answer, handled bool) {
	if click.Action != bot.Heal && click.Action != bot.Resume {
		return answer, false
	}
	verb := string(click.Action)
	c := &call{Command: bot.Command{Verb: verb, Raw: verb + " (button)", UserID: click.UserID, UserName: click.UserName, Outsider: click.Outsider}}
	defer d.record(c)
	switch {
	case c.Outsider:
		return bot.Answer{Page: new(outsiderPage())}, true
	case click.Action == bot.Heal:
		return bot.Answer{Page: new(d.clickHeal(ctx, c, click.Value))}, true
	}
	return bot.Answer{Page: new(d.clickResume(ctx, c, click.Value))}, true
}

func (d *Desk) clickHeal(ctx context.Context, c *call, value string) bot.Page {
	name, uid, operation, ok := notify.ReadHealButton(value)
	if !ok {
		return question("the bot does not know this button", example("heal NODE OPERATION"))
	}
	node := target{name: name, uid: uid}
	look, gone := d.lookAt(node)
	if gone != nil {
		return *gone
	}
	c.node, c.Raw = node, "heal "+node.name+" "+operation+" (button)"
	return d.request(ctx, c, &look, operation)
}

func (d *Desk) clickResume(ctx context.Context, c *call, value string) bot.Page {
	if now := d.conditions(); now.pause.On && value != notify.ResumeButton(now.pause).Value {
		return question("that button is from an earlier pause, so nothing was resumed", now.paused()...)
	}
	return d.endPause(ctx, c.person())
}
