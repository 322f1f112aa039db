package notify_test

import (
	"testing"
	"time"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/policy"
)

func TestAPauseAndItsEndAreAnnouncedOnceEach(t *testing.T) {
	c := newChannel(t)
	c.start()
	c.slack.LoseNextPostReply()
	c.pause.Store(&policy.Pause{On: true, Since: c.now(), Until: c.now().Add(time.Hour), By: approver, Reason: "upgrade"})
	c.notifier.PauseChanged()
	paused := c.await("repairs are paused")
	wantText(t, paused.Shown, "@approver", "upgrade", "until")
	if len(paused.Buttons) != 1 || paused.Buttons[0].ActionID != string(bot.Resume) {
		t.Errorf("got the buttons %v, want Resume", paused.Buttons)
	}

	c.stop()
	c.pass(2 * time.Hour)
	c.start()
	wantText(t, c.await("repairs have resumed").Shown, "The pause has run out.")
	if past := c.await("repairs were paused"); len(past.Buttons) > 0 {
		t.Errorf("a pause that is over has the buttons %v", past.Buttons)
	}
	c.wantPosts(2)
}

func TestAPauseSetWithKubectlWhileTheBotWasDownIsAnnounced(t *testing.T) {
	c := newChannel(t)
	c.pause.Store(&policy.Pause{On: true})
	c.start()
	wantText(t, c.await("repairs are paused").Shown, "from outside Slack", "until someone resumes them")
	c.start()
	c.pause.Store(&policy.Pause{})
	c.notifier.PauseChanged()
	wantText(t, c.await("repairs have resumed").Shown, "The pause was lifted.")
	c.await("repairs were paused")
	c.wantPosts(2)
}
