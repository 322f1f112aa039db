package notify_test

import (
	"testing"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/notify"
)

func TestAnAlarmIsPostedOnceAndKeptCurrent(t *testing.T) {
	c := newChannel(t)
	show := func(alarm *notify.Alarm, headline string) error {
		return alarm.Show(t.Context(), "blind-1", c.now(), bot.Page{Tone: bot.ToneAlarm, Headline: headline})
	}
	alarm := &notify.Alarm{Slack: c.newBot()}
	c.slack.LoseNextPostReply()
	if show(alarm, "the bot is blind") == nil {
		t.Error("an unconfirmed post is no error")
	}
	must(t, show(alarm, "the bot is blind"))

	c.slack.SetDown(true)
	must(t, show(alarm, "the bot is blind")) // it needs no call
	c.slack.SetDown(false)

	must(t, show(&notify.Alarm{Slack: c.newBot()}, "the bot can see again"))
	c.await("can see again")
	c.wantPosts(1)
}
