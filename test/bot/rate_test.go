package bot_test

import (
	"errors"
	"testing"
	"time"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/test/internal/fakeslack"
)

func TestAFloodIsHeldBackAndStallsNothingElse(t *testing.T) {
	w := newWorkspace(t)
	defer w.wantNoViolations()
	ctx := bot.NoWait(t.Context())
	var last bot.Ref
	for posts := 0; ; posts++ {
		at, err := w.bot.PostCard(ctx, bot.Card{})
		if busy, held := errors.AsType[*bot.BusyError](err); held && busy.Wait > 0 && posts >= 50 {
			break
		}
		must(t, err)
		last = at
	}
	_, err := w.bot.PostCard(ctx, bot.Card{Channel: fakeslack.SecondChannel})
	must(t, err)
	must(t, w.bot.UpdateCard(ctx, last, bot.Card{}))
	must(t, w.bot.PostReply(bot.Urgent(ctx), last, bot.Reply{Text: "Reboot?"}))
}

func TestSlacksOwnLimitIsABusyErrorToo(t *testing.T) {
	w := newWorkspace(t)
	w.Fail("chat.postMessage", "ratelimited")
	_, err := w.bot.PostCard(t.Context(), bot.Card{})
	if busy, held := errors.AsType[*bot.BusyError](err); !held || busy.Wait != time.Second {
		t.Errorf("got %v", err)
	}
}
