package notify_test

import (
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/noderepair/noderepair/internal/policy"
)

// failWrites swaps the store's file descriptor for one that can only read.
func (c *channel) failWrites() (mend func()) {
	links, err := filepath.Glob("/proc/self/fd/*")
	must(c.t, err)
	for _, link := range links {
		if target, _ := os.Readlink(link); target != c.file {
			continue
		}
		fd, err := strconv.Atoi(filepath.Base(link))
		must(c.t, err)
		writable, err := syscall.Dup(fd)
		must(c.t, err)
		readOnly, err := os.Open(c.file)
		must(c.t, err)
		defer readOnly.Close()
		must(c.t, syscall.Dup3(int(readOnly.Fd()), fd, 0))
		return func() {
			must(c.t, syscall.Dup3(writable, fd, 0))
			must(c.t, syscall.Close(writable))
		}
	}
	c.t.Fatal("the state file is not open")
	return nil
}

// With the channel unreadable too, only the Notifier's memory stands between it and a repeat.
func TestAFileThatCannotBeWrittenRepeatsNothing(t *testing.T) {
	c := newChannel(t)
	c.slack.Fail("conversations.history", "missing_scope")
	c.slack.Fail("conversations.replies", "missing_scope")
	c.save(asking(c.sick(1)))
	c.pause.Store(&policy.Pause{On: true})
	mend := c.failWrites()
	c.start()
	c.await("May the bot reboot it?")
	c.await("repairs are paused")
	c.until("warnings of the channel, the incident and the records", func() bool { return c.warnings.Load() >= 3 })
	mend()
	c.awaitDelivery()
	c.until("the card to be on file", func() bool {
		sent, err := c.store.Delivery("inc-node-1")
		return err == nil && sent.Told == 1
	})
	c.wantPosts(3)
	if edits := c.count("chat.update").Load(); edits > 0 {
		t.Errorf("got %d edits of messages that have not changed", edits)
	}
}
