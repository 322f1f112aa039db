package notify

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/policy"
)

const pauseKind = "pause"

// announcement is the pause that the channel has been told of, until it has been told of its end.
type announcement struct {
	// Pause is the zero value if only its announcement is known.
	Pause policy.Pause `json:"pause"`
	Start notice       `json:"start"`
	End   notice       `json:"end,omitzero"`
}

// announcePause compares the pause with the last announcement, so it does not matter how or when that was set.
func (n *Notifier) announcePause(ctx context.Context) error {
	told, err := n.pauses.get(pauseKey)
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
		next = announcement{Pause: pause, Start: newNotice(pauseKind, now)}
	case told.End.Key != "":
		return n.retire(ctx, told)
	case !pause.On:
		next.End = notice{Key: "resume/" + told.Start.Key, Since: now}
	case !pause.Since.Equal(told.Pause.Since):
		return n.retire(ctx, told)
	default:
		next.Pause = pause
		if next.Start.Hash == hashOf(pausePage(pause)) {
			return nil
		}
		err = n.show(ctx, &next.Start, pausePage(pause))
	}
	n.pauses.put(pauseKey, next)
	if err == nil {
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
		told.Start.Over = true
		if err = n.show(ctx, &told.Start, pastPausePage(told.Pause)); errors.Is(err, bot.ErrMessageGone) {
			err = nil
		}
	}
	if err != nil {
		n.pauses.put(pauseKey, told)
		return err
	}
	n.pauses.put(pauseKey, announcement{})
	n.PauseChanged()
	return nil
}

// inheritPause goes by the channel's latest announcement of a pause, where the file knows of another or of none.
func (n *Notifier) inheritPause(pages []bot.PostedPage) error {
	pages = slices.DeleteFunc(slices.Clone(pages), func(page bot.PostedPage) bool { return !isNotice(page, pauseKind) })
	told, err := n.pauses.get(pauseKey)
	if err != nil || len(pages) == 0 {
		return err
	}
	switch latest := pages[0]; {
	case isOver(latest):
		told = announcement{}
	case !told.Start.is(latest):
		told = announcement{Start: noticeAt(latest)}
		if pause := n.engine.Paused(); pause.On && pause.Since.UnixMilli() <= told.Start.Since.UnixMilli() {
			told.Pause = pause
		}
	}
	told.Start.Hash = ""
	n.pauses.put(pauseKey, told)
	for _, page := range slices.DeleteFunc(pages[1:], isOver) {
		n.strays.addPage(page)
	}
	return nil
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
	page := bot.Page{Tone: bot.ToneOver, Headline: "repairs were paused"}
	if pause.On {
		page.Subline = pausedBy(pause)
	}
	return page
}

func resumePage(told announcement) bot.Page {
	how := "The pause was lifted."
	if until := told.Pause.Until; !until.IsZero() && !told.End.Since.Before(until) {
		how = "The pause has run out."
	}
	if told.Pause.On {
		how += " It was set " + origin(told.Pause)
	}
	return bot.Page{Tone: bot.ToneWell, Headline: "repairs have resumed", Subline: bot.Say(bot.Text("%s", how))}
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
