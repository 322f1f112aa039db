package chaos

import (
	"context"
	"os"
	"time"

	"github.com/noderepair/noderepair/test/internal/sandbox"
)

func (g *game) kill(ctx context.Context, m Move) error {
	return g.killAnd(ctx, m, func(*bot) error { return nil })
}

// killAnd kills a bot, calls whileDead, and starts it again: at once, or when the standby leads if the move lasts.
func (g *game) killAnd(ctx context.Context, m Move, whileDead func(*bot) error) error {
	b := g.inRole(ctx, m.On)
	var died time.Time
	g.strike(ctx, m, func() {
		g.end(b, (*sandbox.Replica).Kill)
		died = time.Now()
	})
	g.count(func(t *Tally) { t.Kills++ })
	if err := whileDead(b); err != nil {
		return err
	}
	if b.oldState == nil {
		b.oldState, _ = os.ReadFile(b.StateFile) // It may have none yet.
	}
	if m.On == onLeader && m.For > 0 {
		g.awaitLeader(ctx)
	} else {
		g.pause(m.For)
	}
	if err := g.start(ctx, b); err != nil || m.On != onLeader {
		return err
	}
	g.awaitLeader(ctx)
	g.count(func(t *Tally) { t.LongestTakeover = max(t.LongestTakeover, time.Since(died)) })
	return nil
}

// upgrade restarts each bot with SIGTERM, as a StatefulSet would.
func (g *game) upgrade(ctx context.Context, _ Move) error {
	for _, b := range g.bots {
		if err := g.roll(ctx, b); err != nil {
			return err
		}
	}
	return nil
}

// roll returns once the bot is back and stands for the Lease.
func (g *game) roll(ctx context.Context, b *bot) error {
	g.end(b, (*sandbox.Replica).Stop)
	if err := g.start(ctx, b); err != nil {
		return err
	}
	await(ctx, glance, takeoverLimit, func() bool { return b.Identity() != "" })
	return nil
}

func (g *game) freeze(ctx context.Context, m Move) error {
	b := g.inRole(ctx, m.On)
	var thawed, freed func()
	g.strike(ctx, m, func() {
		thawed, freed = g.witness.Frozen(), g.ledger.hamper()
		b.Freeze()
		g.log.Printf("%s is frozen", b.Name)
	})
	g.pause(m.For)
	b.Thaw()
	g.log.Printf("%s is thawed", b.Name)
	thawed()
	freed()
	return nil
}

func (g *game) partition(ctx context.Context, m Move) error {
	b := g.inRole(ctx, m.On)
	defer g.ledger.hamper()()
	return g.during(m, infallible(b.Partition))
}

// jumpClock has the bot with the movable clock lead. Its clock jumps back during later rounds.
func (g *game) jumpClock(ctx context.Context, m Move) error {
	b := g.bots[1]
	if b.clockFile == "" {
		return errNoTarget
	}
	if leader := g.awaitLeader(ctx); leader != b {
		if err := g.roll(ctx, leader); err != nil {
			return err
		}
		g.pause(m.After)
	}
	g.meanwhile(m, func() error {
		return g.during(m, func(moved bool) error {
			if !moved {
				return os.RemoveAll(b.clockFile)
			}
			if err := os.WriteFile(b.clockFile+".new", []byte(m.How), 0o600); err != nil {
				return err
			}
			return os.Rename(b.clockFile+".new", b.clockFile)
		})
	})
	g.pause(shortSpell)
	return nil
}

// breakOwnNode gives the leader some time to hand over before the next blow.
func (g *game) breakOwnNode(ctx context.Context, m Move) error {
	leader := g.awaitLeader(ctx)
	g.meanwhile(m, func() error {
		return g.breakNode(ctx, Move{Kind: breakOwn, On: leader.node, How: needsReboot, For: m.For})
	})
	await(ctx, glance, longSpell, func() bool { return g.leader() == g.other(leader) })
	return nil
}

// meanwhile lets the rest of a blow go on beside later rounds.
func (g *game) meanwhile(m Move, rest func() error) {
	g.troubles.Go(func() {
		if err := rest(); err != nil {
			g.fail("the move %s could not be made: %v", m, err)
		}
	})
}

func infallible(set func(bool)) func(bool) error {
	return func(on bool) error {
		set(on)
		return nil
	}
}
