package notify

import (
	"context"
	"errors"
	"fmt"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/policy"
	"github.com/noderepair/noderepair/internal/store"
)

// announcement is the pause that the channel has been told of, until it has been told of its end.
type announcement struct {
	Pause policy.Pause `json:"pause"`
	Start notice       `json:"start"`
	End   notice       `json:"end,omitzero"`
}

// announcePause compares the pause with the last announcement, so it does not matter how or when that was set.
func (n *Notifier) announcePause(ctx context.Context) error {
	told, err := store.Get[announcement](n.Store, pauseKey)
	if err != nil {
		return err
	}
	now := n.Now()
	pause := n.engine.Paused().At(now)
	if pause.On && !pause.Until.IsZero() {
		n.notices.AddAfter(pauseKey, pause.Until.Sub(now))
	}
	next := told
	switch {
	case told.Start.Key == "" && !pause.On:
		return nil
	case told.Start.Key == "":
		next = announcement{Pause: pause, Start: newNotice("pause", now)}
	case told.End.Key != "":
		return n.retire(ctx, told)
	case !pause.On:
		next.End = newNotice("resume", now)
	case !pause.Since.Equal(told.Pause.Since):
		return n.retire(ctx, told)
	default:
		next.Pause = pause
		if next.Start.Hash == hashOf(pausePage(pause)) {
			return nil
		}
		err = n.show(ctx, &next.Start, pausePage(pause))
	}
	if err = errors.Join(err, store.Put(n.Store, pauseKey, next)); err == nil {
		n.PauseChanged() // for the next step
	}
	return err
}

// retire takes the button off the announcement of a pause that has ended, or that another has replaced.
func (n *Notifier) retire(ctx context.Context, told announcement) error {
	err := n.find(ctx, &told.Start)
	if err == nil && told.End.Key != "" {
		err = n.show(ctx, &told.End, resumePage(told))
	}
	if err == nil && told.Start.posted() {
		if err = n.show(ctx, &told.Start, pastPausePage(told.Pause)); errors.Is(err, bot.ErrMessageGone) {
			err = nil
		}
	}
	if err != nil {
		return errors.Join(err, store.Put(n.Store, pauseKey, told))
	}
	n.PauseChanged()
	return n.Store.Delete(pauseKey)
}

func pausePage(pause policy.Pause) bot.Page {
	until := bot.Say(bot.Text("No repair starts until someone resumes them."))
	if !pause.Until.IsZero() {
		until = bot.Say(bot.Text("No repair starts until "), bot.At(pause.Until), bot.Text("."))
	}
	until.Buttons = []bot.Button{ResumeButton(pause)}
	return bot.Page{Tone: bot.ToneWaiting, Headline: "repairs are paused", Subline: pausedBy(pause), Sections: []bot.Section{{Lines: []bot.Line{until}}}}
}

// ResumeButton names the pause that it is for, since an old message keeps its buttons.
func ResumeButton(pause policy.Pause) bot.Button {
	return bot.Button{Action: bot.Resume, Label: "Resume", Value: fmt.Sprint("since-", pause.Since.Unix()), Confirm: "Repairs start again on every node."}
}

func pastPausePage(pause policy.Pause) bot.Page {
	return bot.Page{Tone: bot.ToneOver, Headline: "repairs were paused", Subline: pausedBy(pause)}
}

func resumePage(told announcement) bot.Page {
	how := "The pause was lifted."
	if until := told.Pause.Until; !until.IsZero() && !told.End.Since.Before(until) {
		how = "The pause has run out."
	}
	return bot.Page{Tone: bot.ToneWell, Headline: "repairs have resumed", Subline: bot.Say(bot.Text("%s It was set %s", how, origin(told.Pause)))}
}

func pausedBy(pause policy.Pause) bot.Line { return bot.Say(bot.Text("Paused %s", origin(pause))) }

// origin ends a sentence with who set the pause, and why.
func origin(pause policy.Pause) string {
	who := "from outside Slack"
	if pause.By.Name != "" {
		who = "by @" + pause.By.Name
	}
	if pause.Reason == "" {
		return who + "."
	}
	return who + ": “" + pause.Reason + "”"
}
