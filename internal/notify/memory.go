package notify

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/utils/lru"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/internal/incident"
	"github.com/noderepair/noderepair/internal/store"
)

const (
	// memorySpan is how far back from an incident's start its card looks. The lines call it 7d.
	memorySpan = 7 * 24 * time.Hour
	// nodeHistory is the most incidents of one node that are counted.
	nodeHistory = 200
	keptLines   = 4096
)

// memory writes the line on a card that says what has happened before. A line tells only
// of what came before its incident and is kept, so an edit neither reads history nor changes it.
type memory struct {
	store *store.Store
	// known holds lines by their recollection.
	known *lru.Cache
	// stale is set once an incident with repairs has changed since fleet was read.
	stale atomic.Bool

	mu         sync.Mutex
	fleet      []incident.Incident
	fleetSince time.Time
}

// recollection is what a line is about. The operation is empty if none is planned or running.
type recollection struct{ incident, fault, operation string }

func newMemory(s *store.Store) *memory { return &memory{store: s, known: lru.New(keptLines)} }

// follow is told of each incident that changes.
func (m *memory) follow(inc *incident.Incident) {
	if slices.ContainsFunc(inc.Runs, func(r incident.Run) bool { return isJudged(&r) }) {
		m.stale.Store(true)
	}
}

// lines returns a line for each fault, by the problem's key.
func (m *memory) lines(inc *incident.Incident) (map[string]string, error) {
	lines := map[string]string{}
	for _, p := range byUrgency(inc) {
		if !isFault(&p) {
			continue
		}
		about := recollection{inc.ID, p.Key, healerOf(inc, &p)}
		if line, ok := m.known.Get(about); ok {
			lines[p.Key], _ = line.(string)
			continue
		}
		here, everywhere, err := m.before(inc, about.operation != "")
		if err != nil {
			return nil, err
		}
		lines[p.Key] = memoryLine(about, inc.OpenedAt, here, everywhere)
		m.known.Add(about, lines[p.Key])
	}
	return lines, nil
}

// before reads the node's incidents and, if asked, the fleet's.
func (m *memory) before(inc *incident.Incident, fleetToo bool) (here, everywhere []incident.Incident, err error) {
	if here, err = m.store.History(inc.Node.Name, nodeHistory); err != nil || !fleetToo {
		return here, nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if since := inc.OpenedAt.Add(-memorySpan); m.stale.Swap(false) || m.fleetSince.IsZero() || since.Before(m.fleetSince) {
		m.fleetSince = time.Time{}
		since = since.Add(-time.Hour) // so that one read serves the incidents of a storm in any order
		if m.fleet, err = m.store.Since(since); err != nil {
			return nil, nil, err
		}
		m.fleet = slices.DeleteFunc(m.fleet, func(other incident.Incident) bool { return len(other.Runs) == 0 })
		m.fleetSince = since
	}
	return here, m.fleet, nil
}

// healerOf returns the operation that is planned for the problem, or that runs or is being verified.
func healerOf(inc *incident.Incident, p *incident.Problem) string {
	if p.State.Ended() {
		return ""
	}
	if p.Next != nil {
		return p.Next.Operation
	}
	for _, run := range slices.Backward(inc.Runs) {
		if run.Problem == p.Key && run.OnLadder() && p.State != incident.NeedsHuman {
			return run.Operation
		}
	}
	return ""
}

func memoryLine(about recollection, opened time.Time, here, everywhere []incident.Incident) string {
	times, others := 1, 0
	for _, past := range here {
		switch {
		case past.ID == about.incident || !past.Announced() || !isRecent(past.OpenedAt, opened):
		case slices.ContainsFunc(past.Problems, func(p incident.Problem) bool { return p.Key == about.fault }):
			times++
		default:
			others++
		}
	}
	line := "First incident in 7d."
	if times > 1 {
		line = ordinal(times) + " time in 7d."
	} else if others > 0 {
		line = "First time with this fault in 7d."
	}

	onNode, inFleet := recordOf(about, opened, here), recordOf(about, opened, everywhere)
	switch {
	case inFleet.tried == 0:
		return line
	case onNode.tried == 0:
		return fmt.Sprintf("%s %s cured it %s on other nodes.", line, about.operation, inFleet)
	case onNode == inFleet:
		return fmt.Sprintf("%s %s cured it %s here.", line, about.operation, onNode)
	}
	return fmt.Sprintf("%s %s cured it %s here, and %s across the fleet.", line, about.operation, onNode, inFleet)
}

func isRecent(at, opened time.Time) bool { return !at.After(opened) && opened.Sub(at) <= memorySpan }

// trackRecord is how a healer has done against a fault.
type trackRecord struct{ cured, tried int }

func (r trackRecord) String() string {
	return fmt.Sprintf("%d of %s", r.cured, incident.Count(r.tried, "time"))
}

func recordOf(about recollection, opened time.Time, incidents []incident.Incident) (record trackRecord) {
	for _, past := range incidents {
		for _, run := range past.Runs {
			if past.ID == about.incident || run.Problem != about.fault || run.Operation != about.operation || !isJudged(&run) || !isRecent(run.CreatedAt, opened) {
				continue
			}
			record.tried++
			if run.Outcome == v1beta1.OutcomeCured {
				record.cured++
			}
		}
	}
	return record
}

// isJudged reports a repair that ran, and of which it is known whether it cured.
func isJudged(run *incident.Run) bool {
	return run.OnLadder() && run.Phase != v1beta1.PhaseCancelled && (run.Outcome != "" || run.Outlasted)
}

func ordinal(n int) string {
	if last := n % 10; last >= 1 && last <= 3 && n%100/10 != 1 {
		return fmt.Sprint(n, []string{"st", "nd", "rd"}[last-1])
	}
	return fmt.Sprint(n, "th")
}
