package chaos

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
)

// The ways to spoil a state file.
const (
	wiped    = "wiped"
	emptied  = "emptied"
	outdated = "outdated"
	damaged  = "damaged"
)

// spoilState is a kill after which the bot finds its file spoilt.
func (g *game) spoilState(ctx context.Context, m Move) error {
	defer g.riskHistory(ctx)()
	var victim *bot
	var content []byte
	err := g.killAnd(ctx, m, func(b *bot) error {
		g.witness.StateLost()
		victim = b
		if content = spoilt(b, m.How); content == nil {
			return os.RemoveAll(b.StateFile)
		}
		return os.WriteFile(b.StateFile, content, 0o600)
	})
	if err == nil && m.How == damaged && !await(ctx, glance, takeoverLimit, func() bool { return isSetAside(victim, content) }) {
		g.fail("%s did not set its damaged state file aside as it was", victim.Name)
	}
	return err
}

// spoilt returns what the file is to hold, or nil for no file. A bot with no old file loses the one it has.
func spoilt(b *bot, how string) []byte {
	switch how {
	case emptied:
		return []byte{}
	case outdated:
		return b.oldState
	case damaged:
		// bbolt's two meta pages stay, so that only a look at the whole file finds it.
		content, _ := os.ReadFile(b.StateFile) // What is left of no file is damaged too.
		intact := min(len(content), 2*os.Getpagesize())
		return append(content[:intact], bytes.Repeat([]byte{0xA5}, max(len(content)-intact, 1))...)
	default:
		return nil
	}
}

func isSetAside(b *bot, content []byte) bool {
	dir := filepath.Dir(b.StateFile)
	entries, _ := os.ReadDir(dir) // An unreadable folder holds none.
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		path := filepath.Join(dir, entry.Name())
		kept, _ := os.ReadFile(path) // The socket cannot be read.
		return path != b.StateFile && bytes.Equal(kept, content)
	})
}

// restore takes the running leader back to a backup that is m.For old.
func (g *game) restore(ctx context.Context, m Move) error {
	defer g.riskHistory(ctx)()
	b := g.awaitLeader(ctx)
	backup := filepath.Join(filepath.Dir(b.Log), "backup.db")
	defer os.Remove(backup)
	if _, err := g.command(ctx, b, "state", "backup", backup); err != nil {
		g.fail("%v", err)
		return nil
	}
	g.pause(m.For)
	g.witness.StateLost()
	_, err := g.command(ctx, b, "state", "restore", backup)
	switch {
	case err != nil && g.leader() != b:
		return errNoTarget // a standby is right to refuse
	case err != nil:
		g.fail("%v", err)
	}
	return nil
}

func (g *game) fillDisk(ctx context.Context, m Move) error {
	b := g.inRole(ctx, m.On)
	defer g.ledger.hamper()()
	return g.during(m, b.FillDisk)
}

// riskHistory comes before a move that may destroy records. It checks those so far, and forgive writes off those since.
func (g *game) riskHistory(ctx context.Context) (forgive func()) {
	g.checkLedger(ctx)
	return func() {
		for _, b := range g.bots {
			g.readLog(b)
		}
		g.ledger.clear()
	}
}
