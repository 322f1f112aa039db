package store

import bolt "go.etcd.io/bbolt"

// Get returns the mark with that key, or the zero value. A mark is a small record that stays until it is deleted.
func Get[T any](s *Store, key string) (T, error) { return load[T](s, bucketMarks, key) }

// Put stores a mark.
func Put[T any](s *Store, key string, value T) error {
	return s.update(func(tx *bolt.Tx) error { return put(tx, bucketMarks, key, value) })
}

// Delete removes a mark, if there is one.
func (s *Store) Delete(key string) error {
	return s.update(func(tx *bolt.Tx) error { return tx.Bucket(bucketMarks).Delete([]byte(key)) })
}
