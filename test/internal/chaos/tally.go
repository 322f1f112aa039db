package chaos

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/noderepair/noderepair/api/v1beta1"
	"github.com/noderepair/noderepair/test/internal/sandbox"
)

// Tally counts what was exercised. Make one with NewTally.
type Tally struct {
	// Kills counts SIGKILLs, and Hits the kills and freezes that fell at the moment they were aimed at.
	Kills int
	Hits  counts
	Moves counts
	// Clicks counts the acknowledged ones.
	Clicks     counts
	Executions counts
	// Jobs counts by phase, and Approved those that a person approved.
	Jobs     counts
	Approved int
	// Audited counts the clicks and records that were looked for in a leader's trail, and found or refused.
	Audited int
	// LongestTakeover is from a leader's death until a bot leads.
	LongestTakeover time.Duration
}

type counts map[string]int

// NewTally returns an empty Tally.
func NewTally() Tally {
	return Tally{Hits: counts{}, Moves: counts{}, Clicks: counts{}, Executions: counts{}, Jobs: counts{}}
}

func (t *Tally) countWork(executions []sandbox.Execution, jobs []*v1beta1.NodeJob) {
	for _, execution := range executions {
		t.Executions[execution.Operation]++
	}
	for _, job := range jobs {
		t.Jobs[string(job.Status.Phase)]++
		if len(job.Spec.ApprovedBy) > 0 {
			t.Approved++
		}
	}
}

// Add counts another's in.
func (t *Tally) Add(other Tally) {
	t.Kills, t.Approved, t.Audited = t.Kills+other.Kills, t.Approved+other.Approved, t.Audited+other.Audited
	t.LongestTakeover = max(t.LongestTakeover, other.LongestTakeover)
	t.Hits.add(other.Hits)
	t.Moves.add(other.Moves)
	t.Clicks.add(other.Clicks)
	t.Executions.add(other.Executions)
	t.Jobs.add(other.Jobs)
}

// Gaps says what was exercised too little for a clean verdict to mean much.
func (t *Tally) Gaps() (gaps []string) {
	for _, want := range []struct {
		what       string
		got, least int
	}{
		{"executions", t.Executions.sum(), t.Kills / 3},
		{"reboots", t.Executions["reboot"], t.Kills / 50},
		{"low-risk repairs", t.Executions["restart-ntpd"], t.Kills / 50},
		{"approved jobs", t.Approved, t.Kills / 20},
		{"blows that hit their moment", t.Hits.sum(), t.Kills / 10},
		{"audit entries", t.Audited, t.Kills},
	} {
		if least := max(want.least, 1); want.got < least {
			gaps = append(gaps, fmt.Sprintf("%s: %d, where %d kills should bring at least %d", want.what, want.got, t.Kills, least))
		}
	}
	return gaps
}

func (t Tally) String() string {
	return fmt.Sprintf(`kills:            %d
aimed and hit:    %s
moves:            %s
clicks:           %s
executions:       %s
jobs:             %s
approved jobs:    %d
audit entries:    %d
longest takeover: %s, with a Lease of %s`,
		t.Kills, t.Hits, t.Moves, t.Clicks, t.Executions, t.Jobs, t.Approved, t.Audited,
		t.LongestTakeover.Round(100*time.Millisecond), sandbox.LeaseDuration)
}

func (c counts) add(other counts) {
	for name, count := range other {
		c[name] += count
	}
}

func (c counts) sum() (sum int) {
	for _, count := range c {
		sum += count
	}
	return sum
}

func (c counts) String() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(c)) {
		parts = append(parts, fmt.Sprintf("%s %d", name, c[name]))
	}
	return fmt.Sprintf("%d (%s)", c.sum(), strings.Join(parts, ", "))
}
