package store

import (
	"fmt"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/audit"
	"github.com/noderepair/noderepair/internal/incident"
)

// live stores an incident with all that goes with one.
func live(t *testing.T, s *Store, inc incident.Incident) {
	t.Helper()
	at := inc.OpenedAt
	must(t, s.SaveIncident(inc, 0, audit.Record{At: at, Text: strings.Repeat("x", 200)}))
	must(t, s.AddVote(inc.ID, func(incident.Incident, []approvals.Vote) (approvals.Vote, audit.Record, error) {
		return approvals.Vote{}, audit.Record{At: at}, nil
	}))
	must(t, s.SaveDelivery(inc.ID, Delivery{Channel: "C1", TS: inc.ID}))
	must(t, s.AddOutage(Outage{To: at}))
}

func TestPruneKeepsWhatStillMatters(t *testing.T) {
	s := fresh(t)
	save(t, s, spell("a", "here", 1, 2), spell("b", "here", 3, 4), spell("c", "gone", 5, 6), spell("d", "sick", 7, 0), spell("e", "late", 8, 10))
	must(t, s.Audit(audit.Record{At: hour(9)}, audit.Record{At: hour(10)}))
	must(t, s.AddOutage(Outage{From: hour(1), To: hour(10)}))
	pruned, err := s.Prune(t.Context(), hour(10), func(n incident.Node) bool { return n.Name == "here" })
	must(t, err)
	same(t, Pruned{Incidents: 2, Records: 1}, pruned)
	latest, err := s.Latest("here")
	must(t, err)
	same(t, []string{"edb", "d", "b"}, []string{ids(s.History("", 9)), ids(s.Active()), latest.ID})
}

func TestPruneLeavesNothingBehind(t *testing.T) {
	s := fresh(t)
	for i := range pruneBatch + 1 {
		live(t, s, spell(fmt.Sprint(i), fmt.Sprint("w-", i), i, i+1))
	}
	// A whole batch that is kept must not hide what comes after it.
	for _, c := range []struct{ kept, want int }{{pruneBatch, 1}, {0, pruneBatch}} {
		seen := 0
		pruned, err := s.Prune(t.Context(), hour(999), func(incident.Node) bool { seen++; return seen <= c.kept })
		must(t, err)
		same(t, c.want, pruned.Incidents)
	}
	must(t, s.db.View(func(tx *bolt.Tx) error {
		return tx.ForEach(func(name []byte, bucket *bolt.Bucket) error {
			if key, _ := bucket.Cursor().First(); key != nil && string(name) != "meta" {
				t.Errorf("%s still has %q", name, key)
			}
			return nil
		})
	}))
}

func TestFileStopsGrowing(t *testing.T) {
	const daysKept, perDay = 5, 20
	s := fresh(t)
	var sizes []int64
	for day := range 8 * daysKept {
		for i := range perDay {
			// Nodes come and go, as they do under an autoscaler.
			at := 24*day + i
			live(t, s, spell(fmt.Sprint(at), fmt.Sprint("w-", at/3), at, at+1))
		}
		_, err := s.Prune(t.Context(), hour(24*(day-daysKept)), func(incident.Node) bool { return false })
		must(t, err)
		must(t, s.db.View(func(tx *bolt.Tx) error {
			sizes = append(sizes, tx.Size())
			return nil
		}))
	}
	if settled, last := sizes[2*daysKept], sizes[len(sizes)-1]; last > settled+settled/10 {
		t.Errorf("the file keeps growing, day by day: %v", sizes)
	}
}
