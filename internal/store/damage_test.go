package store

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"
	"go.uber.org/goleak"

	"github.com/noderepair/noderepair/internal/audit"
	"github.com/noderepair/noderepair/internal/incident"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func backupOf(t testing.TB, s *Store) []byte {
	t.Helper()
	var backup bytes.Buffer
	must(t, s.Backup(&backup))
	return backup.Bytes()
}

func contentOf(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return content
}

func fileWith(t testing.TB, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "state.db")
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

// beside lists the other files of the state file's directory.
func beside(t *testing.T, path string) (suffixes []string) {
	t.Helper()
	names, err := filepath.Glob(path + "?*")
	must(t, err)
	for _, name := range names {
		suffixes = append(suffixes, strings.TrimPrefix(name, path))
	}
	return suffixes
}

func wantNotices(t *testing.T, s *Store, words ...string) {
	t.Helper()
	notices, err := s.Notices()
	must(t, err)
	if !slices.EqualFunc(notices, words, func(n Notice, words string) bool { return strings.Contains(n.Text, words) }) {
		t.Errorf("got the notices %v, want one each with %q", notices, words)
	}
}

// lived is a store with branches, overflowing leaves, inline buckets and free pages.
func lived(t *testing.T) *Store {
	s := fresh(t)
	for i := range 12 {
		live(t, s, spell(fmt.Sprint("id-", i), fmt.Sprint("w-", i), i, i+1))
	}
	save(t, s, spell("open", "w-1", 50, 0))
	must(t, Put(s, "large", strings.Repeat("x", 10_000)))
	return s
}

// useAll reads and writes every bucket, and finds the file whole afterwards.
func useAll(t *testing.T, s *Store) {
	t.Helper()
	s.db.NoSync = true
	_, err1 := s.History("", 100)
	_, err2 := s.Active()
	_, err3 := s.Prune(t.Context(), hour(99), func(incident.Node) bool { return false })
	must(t, errors.Join(err1, err2, err3, s.Probe()))
	live(t, s, spell("new", "w-1", 100, 101))
	_, err := s.Check()
	must(t, err)
}

func wantSetAside(t *testing.T, content []byte) {
	t.Helper()
	path := fileWith(t, content)
	if _, err := Check(path); !errors.Is(err, ErrDamaged) {
		t.Fatalf("Check = %v, want damage", err)
	}
	s := open(t, path)
	same(t, []string{".damaged-1"}, beside(t, path))
	same(t, true, bytes.Equal(content, contentOf(t, path+".damaged-1")))
	wantNotices(t, s, path+".damaged-1")
	same(t, "", ids(s.History("", 9)))
	useAll(t, s)
}

func TestDamagedFileIsSetAside(t *testing.T) {
	s := lived(t)
	whole, size := backupOf(t, s), os.Getpagesize()
	commit, err := lastCommit(s.file)
	must(t, err)
	var branch int
	must(t, s.read(func(tx *bolt.Tx) error {
		branch = int(tx.Bucket(bucketIncidents).Root())
		return nil
	}))
	same(t, branchPage, page(whole[branch*size:]).kind())
	freelist := int(commit.Freelist) * size
	with := func(offset int, patch []byte) []byte {
		return slices.Concat(whole[:offset], patch, whole[offset+len(patch):])
	}
	replacing := func(from, to string) []byte { return bytes.ReplaceAll(whole, []byte(from), []byte(to)) }

	for name, content := range map[string][]byte{
		"zeroed":                 make([]byte, len(whole)),
		"garbage":                bytes.Repeat([]byte("not a database\n"), 2000),
		"one byte":               whole[:1],
		"only its header":        whole[:2*size],
		"last byte missing":      whole[:len(whole)-1],
		"first meta page":        with(0, make([]byte, size)),
		"second meta page":       with(size+40, []byte{0xff}),
		"a cycle":                with(branch*size+headerSize+8, native.AppendUint64(nil, uint64(branch))),
		"a page beyond the end":  with(branch*size+headerSize+8, native.AppendUint64(nil, 1<<30)),
		"a vast overflow":        with(branch*size+12, []byte{0xff, 0xff, 0xff, 0xff}),
		"a vast freelist":        with(freelist+10, []byte{0xff, 0xff, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0, 0, 0}),
		"an emptied freelist":    with(freelist+10, []byte{0, 0}),
		"not JSON":               replacing(`"Found."`, `"Found.}`),
		"a time that is none":    replacing("2026-01-01T03", "2026-01-01T33"),
		"an incident's own id":   replacing(`"id":"open"`, `"id":"opem"`),
		"an index leads nowhere": replacing("w-1open", "w-1opem"),
		"the meta bucket's name": replacing("meta", "metb"),
		"the format":             replacing("format1", "formatx"),
	} {
		t.Run(name, func(t *testing.T) { wantSetAside(t, content) })
	}
}

func TestEveryCutIsFound(t *testing.T) {
	whole := backupOf(t, lived(t))
	path := fileWith(t, whole)
	for length := len(whole) - 1; length > 0; length -= 509 {
		must(t, os.Truncate(path, int64(length)))
		if _, err := Check(path); !errors.Is(err, ErrDamaged) {
			t.Fatalf("at %d of %d bytes, Check = %v", length, len(whole), err)
		}
	}
}

// Damage to a free page, or within a text, cannot be seen. A file that passes must then be fit for any use.
func TestRandomDamageIsFoundOrHarmless(t *testing.T) {
	whole, size := backupOf(t, lived(t)), os.Getpagesize()
	var used []int
	for at := 0; at < len(whole); at += size {
		if at < 2*size || native.Uint64(whole[at:]) == uint64(at/size) {
			used = append(used, at)
		}
	}
	for seed := range uint64(40) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			source := rand.NewChaCha8([32]byte{byte(seed)})
			random, content := rand.New(source), bytes.Clone(whole)
			for range 1 + seed%3 {
				hit := content[used[random.IntN(len(used))]:][:size]
				switch seed % 4 {
				case 0:
					_, _ = source.Read(hit)
				case 1:
					copy(hit[8:], whole[used[random.IntN(len(used))]+8:]) // another page under this one's id
				case 2:
					hit[random.IntN(4*headerSize)] ^= 1 << random.IntN(8)
				case 3:
					clear(hit[random.IntN(size/4):])
				}
			}
			path := fileWith(t, content)
			if _, err := Check(path); err != nil {
				wantSetAside(t, content)
				return
			}
			s := open(t, path)
			same(t, 13, strings.Count(ids(s.History("", 99)), "id-")+strings.Count(ids(s.Active()), "open"))
			useAll(t, s)
		})
	}
}

func TestNoChurnPassesForDamage(t *testing.T) {
	s, random := fresh(t), rand.New(rand.NewPCG(1, 2))
	for round := range 60 {
		must(t, s.update(func(tx *bolt.Tx) error {
			var errs []error
			first := random.IntN(300)
			for i := range random.IntN(150) {
				// Long keys make a deep tree of few entries.
				if key := fmt.Sprintf("%0300d", first+i); round%3 > 0 {
					errs = append(errs, tx.Bucket(bucketMarks).Delete([]byte(key)))
				} else {
					errs = append(errs, put(tx, bucketMarks, key, strings.Repeat("x", 1<<random.IntN(13))))
				}
			}
			return errors.Join(errs...)
		}))
		_, err := s.Check()
		must(t, err)
	}
}

func TestDamagedFilesAreAllKept(t *testing.T) {
	path := fileWith(t, nil)
	for i := range keptAside + 1 {
		must(t, os.WriteFile(path, fmt.Append(nil, "damage ", i), 0o600))
		must(t, open(t, path).Close())
	}
	for i := range keptAside + 1 {
		same(t, fmt.Sprint("damage ", i), string(contentOf(t, fmt.Sprint(path, ".damaged-", i+1))))
	}
}

func TestEmptiedFileIsToldAndANewOneIsNot(t *testing.T) {
	path := fileWith(t, nil)
	must(t, open(t, path).Close())
	s := open(t, path)
	wantNotices(t, s, "was empty")
	same(t, nil, beside(t, path))
	same(t, audit.Notice, trail(t, s, audit.Filter{})[0].Kind)

	old := newNotice("was empty long ago")
	old.At = old.At.Add(-noticeLife - time.Minute)
	s = fresh(t)
	must(t, s.Audit(old, audit.Record{Kind: audit.Command, Text: noticeAction}))
	wantNotices(t, s)
}

// BenchmarkLargeFile times what a start and a standby do with 100,000 incidents.
func BenchmarkLargeFile(b *testing.B) {
	large := withHistory(b, 100_000)
	backup := backupOf(b, large)
	path := fileWith(b, backup)
	b.Run("Open", func(b *testing.B) {
		for b.Loop() {
			must(b, open(b, path).Close())
		}
		b.ReportMetric(float64(len(backup)>>20), "MiB")
	})
	b.Run("Follow", func(b *testing.B) {
		standby := open(b, path)
		for b.Loop() {
			received := receive(b, standby, backup)
			_, err := standby.MissingFrom(received)
			must(b, errors.Join(err, standby.Adopt(received)))
		}
	})
}
