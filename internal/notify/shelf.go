package notify

import (
	"errors"
	"fmt"
	"sync"

	"github.com/noderepair/noderepair/internal/store"
)

// shelf keeps records of what Slack shows in the store, and in memory while the store cannot be written.
// So a full disk neither silences the bot nor makes it forget a post. What a crash then loses is found in Slack.
type shelf[T any] struct {
	read  func(key string) (T, error)
	write func(key string, value T) error
	// stuck is called when a write fails, to have the shelf flushed later.
	stuck func()

	// writing orders the writes, and mu guards unsaved, so that no read waits for the disk.
	writing, mu sync.Mutex
	unsaved     map[string]T
}

func newShelf[T any](read func(string) (T, error), write func(string, T) error, stuck func()) *shelf[T] {
	return &shelf[T]{read: read, write: write, stuck: stuck, unsaved: map[string]T{}}
}

func newMarks[T any](s *store.Store, stuck func()) *shelf[T] {
	return newShelf(
		func(key string) (T, error) { return store.Get[T](s, key) },
		func(key string, value T) error { return store.Put(s, key, value) }, stuck)
}

func (s *shelf[T]) get(key string) (T, error) {
	s.mu.Lock()
	value, unsaved := s.unsaved[key]
	s.mu.Unlock()
	if unsaved {
		return value, nil
	}
	return s.read(key)
}

func (s *shelf[T]) put(key string, value T) {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.save(key, value) != nil {
		s.stuck()
	}
}

func (s *shelf[T]) flush() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	for key, value := range s.unsaved {
		if err := s.save(key, value); err != nil {
			return fmt.Errorf("cannot note in the state file what Slack shows: %w", err)
		}
	}
	return nil
}

func (s *shelf[T]) save(key string, value T) error {
	err := s.write(key, value)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		delete(s.unsaved, key)
	} else {
		s.unsaved[key] = value
	}
	return err
}

// records is all that a Notifier keeps about Slack.
type records struct {
	deliveries *shelf[store.Delivery]
	storms     *shelf[storm]
	spells     *shelf[spell]
	pauses     *shelf[announcement]
	// refusals holds, by channel, why its latest card was refused.
	refusals *shelf[string]
}

func newRecords(s *store.Store, stuck func()) records {
	return records{
		newShelf(s.Delivery, s.SaveDelivery, stuck),
		newMarks[storm](s, stuck), newMarks[spell](s, stuck), newMarks[announcement](s, stuck), newMarks[string](s, stuck),
	}
}

func (r records) flush() error {
	return errors.Join(r.deliveries.flush(), r.storms.flush(), r.spells.flush(), r.pauses.flush(), r.refusals.flush())
}
