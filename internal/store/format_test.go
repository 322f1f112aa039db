package store

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/audit"
	"github.com/noderepair/noderepair/internal/incident"
)

// The files in testdata are backups of a bot in the sandbox, and must never change. In format1-asks it has healed
// nodes, a denial, an open ask and a blocked drain. In format1-storm a storm and a pause have followed.
func openKept(t *testing.T, name string) *Store {
	t.Helper()
	packed, err := os.ReadFile(filepath.Join("testdata", name+".db.gz"))
	must(t, err)
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	must(t, err)
	data, err := io.ReadAll(reader)
	must(t, err)
	path := filepath.Join(t.TempDir(), "state.db")
	must(t, os.WriteFile(path, data, 0o600))
	s := open(t, path)
	notices, err := s.Notices()
	must(t, err)
	same(t, 0, len(notices)) // one would say that the file was set aside
	return s
}

// wantWhole requires each value to come back from today's type with all that it held.
func wantWhole[T any](t *testing.T, tx *bolt.Tx, bucket []byte) {
	t.Helper()
	must(t, tx.Bucket(bucket).ForEach(func(_, data []byte) error {
		var value T
		must(t, json.Unmarshal(data, &value))
		again, err := json.Marshal(value)
		must(t, err)
		var was, is any
		must(t, json.Unmarshal(data, &was))
		must(t, json.Unmarshal(again, &is))
		same(t, was, is)
		return nil
	}))
	if key, _ := tx.Bucket(bucket).Cursor().First(); key == nil {
		t.Errorf("the bucket %s is empty", bucket)
	}
}

func TestFormat1LosesNoField(t *testing.T) {
	for _, name := range []string{"format1-asks", "format1-storm"} {
		must(t, openKept(t, name).read(func(tx *bolt.Tx) error {
			wantWhole[incident.Incident](t, tx, bucketIncidents)
			wantWhole[incident.Incident](t, tx, bucketSummaries)
			wantWhole[[]approvals.Vote](t, tx, bucketVotes)
			wantWhole[Delivery](t, tx, bucketDeliveries)
			wantWhole[audit.Record](t, tx, bucketAudit)
			wantWhole[Outage](t, tx, bucketOutages)
			return nil
		}))
	}
}

func TestFormat1TellsTheSameStory(t *testing.T) {
	s := openKept(t, "format1-asks")
	for node, want := range map[string]string{
		"node-1": "healed restart-ntpd", "node-2": "healed reboot approve", "node-3": "done vacuum-logs", "node-4": "healed restart-ntpd",
		"node-5": "needs-human deny explain", "node-6": "awaiting-approval", "node-7": "awaiting-approval reboot approve",
	} {
		inc, err := s.Latest(node)
		must(t, err)
		story := []string{string(inc.State())}
		for _, run := range inc.Runs {
			if !run.Probe {
				story = append(story, run.Operation)
			}
		}
		votes, err := s.Votes(inc.ID)
		must(t, err)
		for _, vote := range votes {
			story = append(story, string(vote.Choice))
		}
		same(t, want, strings.Join(story, " "))

		delivery, err := s.Delivery(inc.ID)
		must(t, err)
		ofCard, err := s.IncidentOfThread(delivery.Channel, delivery.TS)
		must(t, err)
		same(t, inc.ID, ofCard.ID)
	}
	active, err := s.Active()
	must(t, err)
	outages, err := s.Outages(time.Time{})
	must(t, err)
	records := 0
	must(t, s.Records(audit.Filter{}, func(audit.Record) error {
		records++
		return nil
	}))
	same(t, []int{3, 1, 32}, []int{len(active), len(outages), records})
}
