package store

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/noderepair/noderepair/approvals"
	"github.com/noderepair/noderepair/internal/audit"
	"github.com/noderepair/noderepair/internal/incident"
)

func receive(t testing.TB, s *Store, backup []byte) *Copy {
	t.Helper()
	received, err := s.Receive(bytes.NewReader(backup))
	must(t, err)
	t.Cleanup(received.Discard)
	return received
}

func follow(t *testing.T, standby, leader *Store) {
	t.Helper()
	must(t, standby.Adopt(receive(t, standby, backupOf(t, leader))))
}

func missing(t *testing.T, own, other *Store) []audit.Record {
	t.Helper()
	received := receive(t, own, backupOf(t, other))
	defer received.Discard()
	records, err := own.MissingFrom(received)
	must(t, err)
	return records
}

func epochOf(t *testing.T, s *Store) string {
	t.Helper()
	epoch, err := s.Epoch()
	must(t, err)
	return epoch
}

func atSecond(n int, text string) audit.Record {
	return audit.Record{At: hour(1).Add(time.Duration(n) * time.Second), Text: text}
}

func TestStandbyBecomesTheCopyAndStaysItself(t *testing.T) {
	leader, link := lived(t), filepath.Join(t.TempDir(), "link.db")
	path := fileWith(t, nil)
	must(t, os.Symlink(path, link))
	standby := open(t, link)
	id := standby.ID()
	follow(t, standby, leader)
	follow(t, standby, leader)
	if second, err := lockOnce(path, os.O_RDONLY); second != nil || err != nil {
		t.Errorf("the new file is not locked: %v", err)
	}
	same(t, nil, beside(t, path))
	must(t, standby.Close())

	standby = open(t, path)
	same(t, []string{id, epochOf(t, leader), ids(leader.History("", 99))}, []string{standby.ID(), epochOf(t, standby), ids(standby.History("", 99))})
	wantNotices(t, standby, "was empty")
	must(t, leader.Merge(missing(t, standby, leader)))
	follow(t, standby, leader)
	wantNotices(t, leader, "was empty")
	wantNotices(t, standby, "was empty")
}

func TestRevisionFollowsEveryChange(t *testing.T) {
	s, seen := fresh(t), map[string]bool{}
	for name, change := range map[string]func(){
		"a commit": func() { must(t, s.RenewEpoch()) },
		"Adopt":    func() { follow(t, s, fresh(t)) },
	} {
		before, changed := s.Revision()
		_ = s.AddVote("a", casting(approvals.Vote{}, approvals.ErrClosed))
		if now, _ := s.Revision(); now != before || s.Trouble() != nil {
			t.Errorf("a refused vote changed the revision, or is trouble: %v", s.Trouble())
		}
		change()
		select {
		case <-changed:
		default:
			t.Errorf("%s did not close the channel", name)
		}
		seen[before] = true
	}
	for range 3 {
		now, _ := s.Revision()
		seen[now] = true
		must(t, s.Close())
		s = open(t, s.path)
	}
	same(t, 5, len(seen))
}

func TestRecordsAreComparedByContent(t *testing.T) {
	own, other := fresh(t), fresh(t)
	a, b, c, d := atSecond(1, "a"), atSecond(1, "b \xff"), atSecond(2, "c"), atSecond(3, "d")
	must(t, own.Audit(a, b, c, d))
	must(t, other.Audit(c, atSecond(3, "theirs"), a))
	other.OnAudit(func(r audit.Record) { t.Errorf("heard of %v", r) })
	lacking := missing(t, own, other)
	same(t, []audit.Record{atSecond(1, "b \ufffd"), d}, lacking)
	must(t, other.Merge(lacking))
	must(t, other.Merge(lacking))
	same(t, 5, len(trail(t, other, audit.Filter{})))
	same(t, nil, missing(t, own, other))
}

func TestOnlyTheNewestAreMissing(t *testing.T) {
	own, all := fresh(t), make([]audit.Record, MaxMissing+2)
	for i := range all {
		all[i] = atSecond(i, "")
	}
	must(t, own.Audit(all...))
	same(t, true, slices.Equal(all[2:], missing(t, own, fresh(t))))
}

func TestWhatWasPrunedIsNotMissing(t *testing.T) {
	leader, standby := lived(t), fresh(t)
	follow(t, standby, leader)
	pruned, err := leader.Prune(t.Context(), hour(99), func(incident.Node) bool { return false })
	must(t, err)
	same(t, true, pruned.Records > 1 && pruned.Incidents > 1)
	same(t, nil, missing(t, standby, leader))
	follow(t, standby, leader)
	same(t, nil, beside(t, standby.path))
}

func TestHistoryThatTheCopyLacksIsSetAside(t *testing.T) {
	blank, s := fresh(t), fresh(t)
	must(t, s.Audit(atSecond(0, "a"), atSecond(60, "b")))
	follow(t, s, blank)
	same(t, nil, beside(t, s.path))

	save(t, s, spell("a", "w-1", 1, 2))
	for i := range keptAside {
		follow(t, s, blank)
		must(t, s.Audit(atSecond(0, "a"), atSecond(61, fmt.Sprint(i))))
	}
	must(t, os.Remove(s.path))
	follow(t, s, blank)
	follow(t, s, blank)
	same(t, []string{".replaced-2", ".replaced-3", ".replaced-4"}, beside(t, s.path))
	wantNotices(t, s, ".replaced-1", ".replaced-2", ".replaced-3", ".replaced-4")
	same(t, []audit.Record{atSecond(61, "2")}, trail(t, File(s.path+".replaced-4"), audit.Filter{Since: atSecond(1, "").At, Until: hour(2)}))
}

func TestRestoreKeepsThePresentFileAndVoidsTheEpoch(t *testing.T) {
	s := fresh(t)
	must(t, s.Audit(atSecond(0, "before")))
	backup, epoch, heard := backupOf(t, s), epochOf(t, s), 0
	must(t, s.Audit(atSecond(1, "after")))
	s.OnAudit(func(audit.Record) { heard++ })
	received := receive(t, s, backup)
	must(t, s.Restore(received))

	wantNotices(t, s, "restored from a backup that ends 2026-01-01 01:00 UTC")
	same(t, []bool{true, true, true}, []bool{epochOf(t, s) != epoch, heard == 1, errors.Is(s.Restore(received), errSpent)})
	same(t, []audit.Record{atSecond(0, "before")}, trail(t, s, audit.Filter{Until: hour(2)}))
	same(t, 2, len(trail(t, File(s.path+".before-restore-1"), audit.Filter{})))

	received = receive(t, s, backup)
	must(t, s.Close())
	if s.Adopt(received) == nil {
		t.Error("a closed store replaced a file that it no longer holds")
	}
}

func gzipped(t *testing.T, content []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(content)
	must(t, errors.Join(err, w.Close()))
	return packed.Bytes()
}

func TestUnfitCopyIsRefused(t *testing.T) {
	s, whole := fresh(t), backupOf(t, lived(t))
	packed, foreign := gzipped(t, whole), filepath.Join(t.TempDir(), "other.db")
	writeBolt(t, foreign, "other", "1")
	received := receive(t, s, packed) // so that its pages are known
	same(t, Report{Format: 1, Bytes: int64(len(whole)), Incidents: 13, Active: 1, Records: received.Records, Newest: received.Newest}, received.Report)
	received.Discard()

	for name, c := range map[string]struct {
		content []byte
		want    error
	}{
		"empty":          {nil, ErrEmpty},
		"cut":            {whole[:len(whole)-1], ErrDamaged},
		"cut gzip":       {packed[:len(packed)-1], ErrDamaged},
		"wrong checksum": {slices.Concat(packed[:len(packed)-8], make([]byte, 8)), ErrDamaged},
		"a bad value":    {bytes.ReplaceAll(whole, []byte(`"Found."`), []byte(`"Found.}`)), ErrDamaged},
		"newer":          {bytes.ReplaceAll(whole, []byte("format1"), []byte("format2")), ErrNewer},
		"foreign":        {contentOf(t, foreign), ErrForeign},
	} {
		for range 2 { // a page that failed must not become known
			if _, err := s.Receive(bytes.NewReader(c.content)); !errors.Is(err, c.want) {
				t.Errorf("%s: Receive = %v, want %v", name, err, c.want)
			}
		}
	}
	same(t, nil, beside(t, s.path))

	must(t, unpack(io.Discard, bytes.NewReader(packed), int64(len(whole))))
	if err := unpack(io.Discard, bytes.NewReader(packed), int64(len(whole)-1)); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("got %v, want word of the limit", err)
	}
}

func TestStalledBackupHoldsUpNothing(t *testing.T) {
	grow := func(s *Store, key string) error {
		return s.update(func(tx *bolt.Tx) error { return tx.Bucket(bucketMeta).Put([]byte(key), make([]byte, inMemory)) })
	}
	s := fresh(t)
	must(t, s.Audit(atSecond(0, "")))
	must(t, grow(s, "a"))
	from, to := io.Pipe()
	go func() { to.CloseWithError(s.Backup(to)) }()
	first := make([]byte, 1)
	_, err := from.Read(first)
	must(t, err)

	must(t, grow(s, "b")) // past the next power of two, at which bbolt would map the file again
	follow(t, s, fresh(t))
	useAll(t, s)
	report, err := CheckBackup(io.MultiReader(bytes.NewReader(first), from), s.path)
	must(t, err)
	same(t, 1, report.Records)
}

func TestAdoptBesideReadersAndWriters(t *testing.T) {
	leader, s := fresh(t), fresh(t)
	save(t, leader, spell("a", "w-1", 1, 0))
	follow(t, s, leader)
	done := make(chan struct{})
	var users sync.WaitGroup
	defer users.Wait()
	defer close(done)
	for _, use := range []func() error{
		func() error { return s.Audit(audit.Record{At: hour(1)}) },
		func() error { return s.Backup(io.Discard) },
		func() error { _, err := s.Check(); return err },
		func() error {
			if got := ids(s.Active()); got != "a" {
				return errors.New("active: " + got)
			}
			return s.Trouble()
		},
	} {
		users.Go(func() {
			for {
				_, changed := s.Revision()
				if err := use(); err != nil {
					t.Error(err)
					return
				}
				select {
				case <-changed:
				case <-done:
					return
				}
			}
		})
	}
	for range 15 {
		follow(t, s, leader)
	}
}
