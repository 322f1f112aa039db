package store

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/audit"
	"github.com/noderepair/noderepair/internal/incident"
)

func trail(t *testing.T, source audit.Source, filter audit.Filter) (records []audit.Record) {
	t.Helper()
	must(t, source.Records(filter, func(r audit.Record) error {
		records = append(records, r)
		return nil
	}))
	return records
}

func TestRecordSharesTheFateOfItsChange(t *testing.T) {
	s, inc := fresh(t), spell("a", "w-1", 1, 0)
	var heard []audit.Record
	s.OnAudit(func(r audit.Record) {
		heard = append(heard, r)
		same(t, heard, trail(t, s, audit.Filter{}))
	})
	must(t, s.SaveIncident(inc, 0, audit.Record{Kind: audit.Ask}))
	must(t, s.AddVote("a", casting(approvals.Vote{}, nil)))
	if s.AddVote("a", casting(approvals.Vote{}, approvals.ErrClosed)) == nil || s.SaveIncident(inc, 0, audit.Record{Kind: audit.Notice}) == nil {
		t.Fatal("a change that should fail was made")
	}
	must(t, s.AddRequest("w-1", incident.Request{}, audit.Record{Kind: audit.Command}))

	var kinds []audit.Kind
	for _, r := range trail(t, s, audit.Filter{Since: hour(-1e5)}) {
		kinds = append(kinds, r.Kind)
	}
	same(t, []audit.Kind{audit.Ask, audit.Vote, audit.Command}, kinds)
	same(t, 3, len(heard))
}

func TestTrailIsReadInPagesWithNothingHeldBetween(t *testing.T) {
	s := fresh(t)
	var all []audit.Record
	for i := range 2*pageSize + 1 {
		all = append(all, audit.Record{At: hour(i / 7), Node: "w-1", Text: fmt.Sprint(i)})
	}
	all[2*pageSize].Node = "w-2"
	must(t, s.Audit(all...))
	same(t, all, trail(t, s, audit.Filter{}))
	same(t, all[2*pageSize:], trail(t, s, audit.Filter{Node: "w-2"}))
	same(t, all[7:14], trail(t, s, audit.Filter{Since: hour(1), Until: hour(2)}))
	must(t, s.Records(audit.Filter{Until: hour(1)}, func(audit.Record) error {
		same(t, 0, s.db.Stats().OpenTxN)
		return nil
	}))

	path := s.path
	must(t, s.Close())
	same(t, all, trail(t, File(path), audit.Filter{}))
	err := File(path).Records(audit.Filter{}, func(audit.Record) error {
		open(t, path) // a bot that starts while the reader is slow
		return errors.ErrUnsupported
	})
	same(t, true, errors.Is(err, errors.ErrUnsupported))
}

func TestFileFromANewerVersionIsNotExported(t *testing.T) {
	s := fresh(t)
	path := s.path
	must(t, s.db.Update(func(tx *bolt.Tx) error { return tx.Bucket(bucketMeta).Put(keyFormat, []byte("2")) }))
	must(t, s.Close())
	if err := File(path).Records(audit.Filter{}, nil); err == nil || !strings.Contains(err.Error(), "newer noderepair") {
		t.Errorf("got %v, want word of the newer version", err)
	}
}
