package store

import (
	"time"

	bolt "go.etcd.io/bbolt"
)

// Newest returns the time of the last audit record, by which two files compare, or zero if none can be read.
func (s *Store) Newest() time.Time {
	newest, _ := view(s, func(tx *bolt.Tx) (newest time.Time, _ error) {
		if trail := tx.Bucket(bucketAudit); trail != nil {
			if key, _ := trail.Cursor().Last(); key != nil {
				newest = timeOf(key).UTC()
			}
		}
		return newest, nil
	})
	return newest
}

// Notify files a Notice. Its text reads on from "The state file of POD".
func (s *Store) Notify(text string) error { return s.Audit(newNotice(text)) }
