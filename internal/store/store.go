// Package store keeps the bot's state in one bbolt file.
//
// Format 1. Keys are text, and values are JSON unless stated. In a key, a time is
// nanoseconds since 1970 and a serial is the bucket's sequence, each as 8 bytes, big-endian.
//
//	meta         "format"     → the format version, as decimal text
//	             "id"         → random text, made with the file
//	incidents    incident id  → incident.Incident
//	votes        incident id  → []approvals.Vote, in order of arrival
//	deliveries   incident id  → Delivery
//	undelivered  incident id  → empty; there from a save until Slack shows it
//	summaries    end time, id → a slim incident.Incident; an active one's end is all ones
//	requests     node name    → []incident.Request, in order of arrival
//	audit        time, serial → audit.Record
//	outages      end, serial  → Outage
//	marks        any name     → what its owner puts there
//
// In the indexes, each value is an incident's id, as text.
//
//	latest   node name
//	active   node name, while its latest incident is active
//	history  node name, NUL, opening time, id; and once more with an empty name
//	threads  channel, NUL, the card's timestamp
package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/noderepair/noderepair/internal/audit"
)

// Format is the version of the file that this build reads and writes.
const Format = 1

var (
	bucketMeta        = []byte("meta")
	bucketIncidents   = []byte("incidents")
	bucketVotes       = []byte("votes")
	bucketDeliveries  = []byte("deliveries")
	bucketUndelivered = []byte("undelivered")
	bucketSummaries   = []byte("summaries")
	bucketRequests    = []byte("requests")
	bucketAudit       = []byte("audit")
	bucketOutages     = []byte("outages")
	bucketMarks       = []byte("marks")
	bucketLatest      = []byte("latest")
	bucketActive      = []byte("active")
	bucketHistory     = []byte("history")
	bucketThreads     = []byte("threads")

	buckets = [][]byte{
		bucketMeta, bucketIncidents, bucketVotes, bucketDeliveries, bucketUndelivered, bucketSummaries, bucketRequests,
		bucketAudit, bucketOutages, bucketMarks, bucketLatest, bucketActive, bucketHistory, bucketThreads,
	}

	keyFormat = []byte("format")
	keyID     = []byte("id")
)

// lockWait gives a process that was just killed the time to let go of the file.
const lockWait = 2 * time.Second

// Store is an open state file.
type Store struct {
	db      *bolt.DB
	id      string
	onAudit atomic.Pointer[func(audit.Record)]
}

// Open opens the file, or creates it. A file that it refuses is left untouched.
func Open(path string) (*Store, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, explain(path, err)
	}
	// Opening for writing can change a file, so its format is read first without that.
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		if err := inspect(path, func(*bolt.Tx) error { return nil }); err != nil {
			return nil, explain(path, err)
		}
	}
	db, err := bolt.Open(path, 0o600, &bolt.Options{Timeout: lockWait})
	if err != nil {
		return nil, explain(path, err)
	}
	s := &Store{db: db}
	if err := db.Update(s.prepare); err != nil {
		return nil, errors.Join(explain(path, err), db.Close())
	}
	return s, nil
}

// inspect reads a file of a known format, and changes nothing.
func inspect(path string, read func(*bolt.Tx) error) error {
	db, err := bolt.Open(path, 0o600, &bolt.Options{Timeout: lockWait, ReadOnly: true})
	if err != nil {
		return err
	}
	if err = db.View(checkFormat); err == nil {
		err = db.View(read)
	}
	return errors.Join(err, db.Close())
}

var errForeign = errors.New("not a noderepair state file")

type newerError struct{ format int }

func (e newerError) Error() string { return "format " + strconv.Itoa(e.format) }

func checkFormat(tx *bolt.Tx) error {
	if first, _ := tx.Cursor().First(); first == nil {
		return nil // created, and killed before the first commit
	}
	meta := tx.Bucket(bucketMeta)
	if meta == nil {
		return errForeign
	}
	format, err := strconv.Atoi(string(meta.Get(keyFormat)))
	switch {
	case err != nil || format < 1:
		return errForeign
	case format > Format:
		return newerError{format}
	}
	return nil
}

func (s *Store) prepare(tx *bolt.Tx) error {
	if err := checkFormat(tx); err != nil {
		return err
	}
	for _, name := range buckets {
		if _, err := tx.CreateBucketIfNotExists(name); err != nil {
			return err
		}
	}
	meta := tx.Bucket(bucketMeta)
	if s.id = string(meta.Get(keyID)); s.id != "" {
		return nil
	}
	s.id = rand.Text()[:10]
	return errors.Join(meta.Put(keyID, []byte(s.id)), meta.Put(keyFormat, []byte(strconv.Itoa(Format))))
}

func explain(path string, err error) error {
	if newer, ok := errors.AsType[newerError](err); ok {
		return fmt.Errorf("the state file %s has format %d, from a newer noderepair, and this one reads up to format %d. "+
			"It was left untouched: run the newer version, or give this one another --state-file", path, newer.format, Format)
	}
	if errors.Is(err, bolterrors.ErrTimeout) {
		return fmt.Errorf("the state file %s is held by another process. "+
			"It was left untouched: stop that process, or give each replica its own --state-file", path)
	}
	if _, ok := errors.AsType[*os.PathError](err); ok {
		return fmt.Errorf("cannot open the state file: %w. Set --state-file to a file on a writable volume", err)
	}
	return fmt.Errorf("cannot use the state file %s: %w. "+
		"It was left untouched: move it aside to start with an empty one, which repeats no repair", path, err)
}

// ID tells this file from every other.
func (s *Store) ID() string { return s.id }

// Close releases the file.
func (s *Store) Close() error { return s.db.Close() }
