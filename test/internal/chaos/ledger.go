package chaos

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/noderepair/noderepair/internal/audit"
	"github.com/noderepair/noderepair/test/internal/fakeslack"
	"github.com/noderepair/noderepair/test/internal/judge"
	"github.com/noderepair/noderepair/test/internal/sandbox"
)

const (
	// promptAck is the longest that the bot waits for a vote's commit. After that it acks in any case.
	promptAck = 2 * time.Second
	// refusalWithin is how soon after a click its refusal shows.
	refusalWithin = 5 * time.Second
	// handBackTimeout is how long a former leader may take to hand its last records to the present one.
	handBackTimeout = 30 * time.Second
)

// voteActions gives the audit action of each button that is a vote.
var voteActions = map[string]string{
	"approve": "approve", "deny": "deny", "stop": "stop", "keep-waiting": "postpone", "ask-again": "renew",
	"settle-ran": "ran", "settle-not-run": "not-run",
}

// ledger holds what must be in the leader's audit trail.
type ledger struct {
	mu sync.Mutex
	debts
	// cleared is when the debts were last written off.
	cleared time.Time
	// hampered are the times when a bot lacked the API server, its disk or the CPU.
	hampered []*spell
}

// debts are the records that a bot has printed, and the clicks that one has acknowledged.
type debts struct {
	records []audit.Record
	clicks  []judge.Click
}

// spell has no end while it lasts.
type spell struct{ from, to time.Time }

func (l *ledger) locked(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}

func (l *ledger) announced(record audit.Record) {
	l.locked(func() { l.records = append(l.records, record) })
}

// clicked leaves out a click that a bot may rightly have acknowledged without filing it.
func (l *ledger) clicked(click judge.Click) {
	if !click.Acknowledged || time.Since(click.Sent) > promptAck || l.wasHampered(click.Sent) {
		return
	}
	l.locked(func() {
		if click.Sent.After(l.cleared) {
			l.clicks = append(l.clicks, click)
		}
	})
}

func (l *ledger) clear() { l.locked(func() { l.debts, l.cleared = debts{}, time.Now() }) }

func (l *ledger) owed() (owed debts) {
	l.locked(func() { owed = l.debts })
	return owed
}

// hamper begins a spell, which lasts until a Lease's time after its end is called.
func (l *ledger) hamper() (end func()) {
	s := &spell{from: time.Now().Add(-promptAck)}
	l.locked(func() { l.hampered = append(l.hampered, s) })
	return func() { l.locked(func() { s.to = time.Now().Add(sandbox.LeaseDuration) }) }
}

func (l *ledger) wasHampered(at time.Time) (was bool) {
	l.locked(func() {
		was = slices.ContainsFunc(l.hampered, func(s *spell) bool { return at.After(s.from) && (s.to.IsZero() || at.Before(s.to)) })
	})
	return was
}

// checkLedger waits until the leader's trail has all that is owed now.
func (g *game) checkLedger(ctx context.Context) {
	g.awaitLeader(ctx)
	owed := g.ledger.owed()
	var missing []string
	await(ctx, 10*glance, handBackTimeout, func() bool {
		export, err := g.command(ctx, g.awaitLeader(ctx), "audit")
		if err != nil {
			missing = []string{err.Error()}
			return false
		}
		missing = owed.missingFrom(parseTrail(export), g.box.Slack.Messages())
		return len(missing) == 0
	})
	if len(missing) > 0 {
		g.fail("the leader's audit trail lacks %d entries, the first being: %s", len(missing), missing[0])
		g.log.Print(strings.Join(missing, "\n"))
	}
	g.count(func(t *Tally) { t.Audited += len(owed.records) + len(owed.clicks) - len(missing) })
}

func parseTrail(export []byte) (trail []audit.Record) {
	for line := range bytes.Lines(export) {
		var record audit.Record
		if json.Unmarshal(line, &record) == nil {
			trail = append(trail, record)
		}
	}
	return trail
}

// missingFrom excuses a click whose maker was told that it did nothing.
func (d debts) missingFrom(trail []audit.Record, messages []fakeslack.Message) (missing []string) {
	type vote struct{ user, incident, action string }
	filed, votes := map[audit.Record]bool{}, map[vote]int{}
	for _, record := range trail {
		filed[inUTC(record)] = true
		if record.Kind == audit.Vote || record.Kind == audit.Refusal {
			votes[vote{record.UserName, record.Incident, record.Action}]++
		}
	}
	for _, record := range d.records {
		if !filed[inUTC(record)] {
			missing = append(missing, fmt.Sprintf("the record %+v", record))
		}
	}
	for _, click := range d.clicks {
		if wasRefused(click, messages) {
			continue
		}
		incident, _, _ := strings.Cut(click.Value, "/")
		// A refusal can be lost with the bot, and names no incident if that is no longer on file.
		key := vote{click.User, incident, voteActions[click.ActionID]}
		if votes[key] == 0 {
			key.incident = ""
		}
		if votes[key] == 0 {
			missing = append(missing, fmt.Sprintf("%s's %s of %s at %s", click.User, click.ActionID, click.Value, click.Sent.Format(time.StampMilli)))
			continue
		}
		votes[key]--
	}
	return missing
}

func inUTC(record audit.Record) audit.Record {
	record.At = record.At.UTC()
	return record
}

func wasRefused(click judge.Click, messages []fakeslack.Message) bool {
	from, to := slackTime(click.Sent), slackTime(click.Sent.Add(refusalWithin))
	return slices.ContainsFunc(messages, func(m fakeslack.Message) bool { return m.User == click.User && from <= m.TS && m.TS <= to })
}

func slackTime(at time.Time) string { return fmt.Sprintf("%d.%06d", at.Unix(), at.Nanosecond()/1e3) }
