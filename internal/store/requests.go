package store

import (
	"slices"

	bolt "go.etcd.io/bbolt"

	"github.com/noderepair/noderepair/internal/audit"
	"github.com/noderepair/noderepair/internal/incident"
)

// AddRequest queues a repair that a person has asked for, along with its record.
func (s *Store) AddRequest(node string, r incident.Request, record audit.Record) error {
	return s.audited(func(tx *bolt.Tx) ([]audit.Record, error) {
		queued, err := get[[]incident.Request](tx, bucketRequests, node)
		if err != nil {
			return nil, err
		}
		return []audit.Record{record}, put(tx, bucketRequests, node, append(queued, r))
	})
}

// Requests returns the node's queue, in order of arrival.
func (s *Store) Requests(node string) ([]incident.Request, error) {
	return load[[]incident.Request](s, bucketRequests, node)
}

// RequestedNodes returns the nodes that have a queue.
func (s *Store) RequestedNodes() ([]string, error) { return s.keys(bucketRequests) }

// DropRequests takes the requests with those ids off the node's queue.
func (s *Store) DropRequests(node string, ids ...string) error {
	if len(ids) == 0 {
		return nil
	}
	return s.update(func(tx *bolt.Tx) error {
		queued, err := get[[]incident.Request](tx, bucketRequests, node)
		if err != nil {
			return err
		}
		queued = slices.DeleteFunc(queued, func(r incident.Request) bool { return slices.Contains(ids, r.ID) })
		if len(queued) == 0 {
			return tx.Bucket(bucketRequests).Delete([]byte(node))
		}
		return put(tx, bucketRequests, node, queued)
	})
}
