package store

import (
	"bytes"
	"iter"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/noderepair/noderepair/internal/audit"
	"github.com/noderepair/noderepair/internal/incident"
)

// MaxMissing is the most records that MissingFrom returns.
const MaxMissing = 10_000

// MissingFrom returns this file's newest audit records that the copy lacks, oldest first.
// What retention has removed from the copy is not missing.
func (s *Store) MissingFrom(c *Copy) ([]audit.Record, error) {
	lacking, err := s.compare(c)
	return lacking.records[max(len(lacking.records)-MaxMissing, 0):], err
}

// Merge files the records that the trail lacks. OnAudit does not hear of them, as it did where they were made.
func (s *Store) Merge(records []audit.Record) error {
	if len(records) == 0 {
		return nil
	}
	return s.update(func(tx *bolt.Tx) error { return fileMissing(tx, records...) })
}

func fileMissing(tx *bolt.Tx, records ...audit.Record) error {
	for _, record := range records {
		record.At = record.At.UTC()
		held, err := holds(tx, record)
		if err == nil && !held {
			err = appendAt(tx, bucketAudit, record.At, record)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// holds compares by content, since each file gives a record a serial of its own.
func holds(tx *bolt.Tx, record audit.Record) (bool, error) {
	at := timeKey(record.At)
	for key, data := range between(tx, bucketAudit, at, append(timeKey(record.At), never...)) {
		other, err := decode[audit.Record](bucketAudit, key, data)
		other.At = record.At // equal by their keys, though perhaps not to ==
		if err != nil || other == record {
			return err == nil, err
		}
	}
	return false, nil
}

// difference is what a file has and a copy lacks.
type difference struct {
	// records has at least the newest MaxMissing.
	records, notices []audit.Record
	// first and last bound the incidents and records. Notices do not count, since they are carried over.
	first, last time.Time
}

func (d *difference) span() time.Duration { return d.last.Sub(d.first) }

func (d *difference) cover(t time.Time) {
	if d.first.IsZero() || t.Before(d.first) {
		d.first = t
	}
	if t.After(d.last) {
		d.last = t
	}
}

func (s *Store) compare(c *Copy) (d difference, _ error) {
	if c.db == nil {
		return d, errSpent
	}
	err := s.read(func(own *bolt.Tx) error {
		return c.db.View(func(other *bolt.Tx) error {
			if err := d.addRecords(own, other); err != nil {
				return err
			}
			return d.addIncidents(own, other)
		})
	})
	return d, err
}

func (d *difference) addRecords(own, other *bolt.Tx) error {
	for key, data := range unmatched(own, other, bucketAudit) {
		record, err := decode[audit.Record](bucketAudit, key, data)
		if err != nil {
			return err
		}
		if held, err := holds(other, record); err != nil {
			return err
		} else if held {
			continue
		}
		d.records = append(d.records[max(len(d.records)-MaxMissing, 0):], record)
		if isNotice(record) {
			d.notices = append(d.notices, record)
		} else {
			d.cover(record.At)
		}
	}
	return nil
}

// addIncidents finds the history that is lacking even once the records have been merged.
func (d *difference) addIncidents(own, other *bolt.Tx) error {
	for key, data := range unmatched(own, other, bucketSummaries) {
		if other.Bucket(bucketIncidents).Get(key[timeSize:]) != nil {
			continue
		}
		summary, err := decode[incident.Incident](bucketSummaries, key, data)
		if err != nil {
			return err
		}
		d.cover(summary.OpenedAt)
		if !summary.Active() {
			d.cover(timeOf(key))
		}
	}
	return nil
}

// unmatched yields the entries that other does not have byte for byte, from after the last that it has pruned.
// Two files are mostly alike, so they are read in step and nothing is decoded.
func unmatched(own, other *bolt.Tx, bucket []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, data []byte) bool) {
		var from []byte
		if pruned := other.Bucket(bucketMeta).Get(keyPruned); len(pruned) == timeSize {
			from = timeKey(timeOf(pruned).Add(time.Nanosecond))
		}
		cursor := other.Bucket(bucket).Cursor()
		otherKey, otherData := cursor.Seek(from)
		for key, data := range between(own, bucket, from, nil) {
			for otherKey != nil && bytes.Compare(otherKey, key) < 0 {
				otherKey, otherData = cursor.Next()
			}
			if matched := bytes.Equal(key, otherKey) && bytes.Equal(data, otherData); !matched && !yield(key, data) {
				return
			}
		}
	}
}
