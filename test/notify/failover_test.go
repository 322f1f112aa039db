package notify_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/noderepair/noderepair/internal/incident"
	"github.com/noderepair/noderepair/internal/policy"
	"github.com/noderepair/noderepair/internal/store"
)

func renamed(inc incident.Incident) incident.Incident {
	inc.ID += "-again"
	return inc
}

func TestNewsThatAnotherLeaderToldIsNotToldAgain(t *testing.T) {
	for name, knowsCard := range map[string]bool{"the file has the card": true, "the file lacks the card": false} {
		t.Run(name, func(t *testing.T) {
			c := newChannel(t)
			c.start()
			inc := routed(c.sick(1))
			c.deliver(inc)
			old, err := c.store.Delivery(inc.ID)
			must(t, err)
			c.deliver(c.told(c.told(inc, incident.EntryStarted, "started"), incident.EntrySucceeded, "finished"))

			c.newFile()
			if knowsCard {
				must(t, c.store.SaveDelivery(inc.ID, old))
			}
			c.start()
			for _, key := range []string{"other news", "started", "finished", "latest"} {
				inc = c.told(inc, incident.EntryProgress, key)
				c.deliver(inc)
			}
			c.wantPosts(5)
		})
	}
}

func TestACardIsRedrawnWhateverAnOldFileSaysOfIt(t *testing.T) {
	c := newChannel(t)
	c.start()
	held, over := c.sick(1), ended(c.sick(2), incident.Recovered)
	old := map[string]store.Delivery{}
	for _, inc := range []incident.Incident{held, over} {
		c.deliver(inc)
		old[inc.ID], _ = c.store.Delivery(inc.ID)
	}
	c.deliver(asking(c.sick(1)))
	c.deliver(asking(c.sick(2)))

	c.newFile()
	for _, inc := range []incident.Incident{held, over} {
		c.save(inc)
		must(t, c.store.SaveDelivery(inc.ID, old[inc.ID]))
		must(t, c.store.MarkDelivered(&inc))
	}
	c.start()
	c.await("repair of node-1 is held")
	c.await("node-2 recovered")
	c.wantPosts(4)
}

func TestUnknownCardsAreAdoptedOrClosedAfterAnOutage(t *testing.T) {
	c := newChannel(t)
	c.start()
	stuck := func() incident.Incident {
		inc := routed(c.sick(1))
		inc.Problems[0].State = incident.NeedsHuman
		return c.told(inc, incident.EntryStuck, fmt.Sprint("stuck/no-healers/disk-full/", c.now().UnixMilli()))
	}
	c.deliver(stuck())
	c.deliver(routed(asking(c.sick(2))))
	c.deliver(asking(c.sick(3)))

	c.newFile()
	c.pass(time.Hour)
	back := renamed(stuck())
	c.watch(back)
	c.slack.SetDown(true)
	c.start()
	c.until("a warning", func() bool { return c.warnings.Load() > 0 })
	c.slack.SetDown(false)
	for _, node := range []string{"node-2", "node-3"} {
		if card := c.await(node + "'s incident was lost"); len(card.Buttons) > 0 {
			t.Errorf("a closed card has the buttons %v", card.Buttons)
		}
	}
	if len(c.matching("node-1 needs you")) != 1 {
		t.Errorf("the card of a fault that is being watched was closed:\n%s", c.transcript())
	}
	c.deliver(back)
	c.deliver(renamed(c.sick(3)))
	c.await("repair of node-3 is held")
	c.wantPosts(6)
}

func TestManyCardsThatAreFoundAgainAreNoStorm(t *testing.T) {
	c := newChannel(t)
	c.start()
	for n := range 11 {
		c.deliver(c.sick(n))
	}
	c.newFile()
	for n := range 11 {
		c.save(renamed(c.sick(n)))
	}
	c.start()
	c.awaitDelivery()
	c.wantPosts(11)
}

func TestAStormAndAPauseAreTakenOverFromAnotherLeader(t *testing.T) {
	c := newChannel(t)
	c.pause.Store(&policy.Pause{On: true, Since: c.now()})
	for n := range 6 {
		c.save(inStorm(c.sick(n)))
	}
	c.start()
	c.await("6 nodes are sick together")
	c.await("repairs are paused")

	c.newFile()
	c.pass(time.Minute)
	for n := range 7 {
		c.save(renamed(inStorm(c.sick(n))))
	}
	c.start()
	c.await("7 nodes are sick together")
	c.until("the pause to be redrawn", func() bool { return c.await("repairs are paused").Edits > 0 })
	c.wantPosts(2)

	c.newFile()
	c.pause.Store(&policy.Pause{})
	c.start()
	c.await("the record of this storm was lost")
	c.await("repairs were paused")
	c.wantPosts(3)
}

func TestAnOldFileDoesNotEndAPauseTwice(t *testing.T) {
	c := newChannel(t)
	c.pause.Store(&policy.Pause{On: true, Since: c.now()})
	c.start()
	c.await("repairs are paused")
	old := c.store

	c.newFile()
	c.pause.Store(&policy.Pause{})
	c.start()
	c.await("repairs were paused")

	c.stop()
	c.store = old
	c.pass(time.Hour)
	c.start()
	c.until("the pause to be off the file", func() bool {
		mark, err := store.Get[struct{ Start struct{ Key string } }](old, "announced-pause")
		return err == nil && mark.Start.Key == ""
	})
	c.wantPosts(2)
}
