package digest

import (
	"time"

	"github.com/noderepair/noderepair/internal/store"
)

const (
	aliveKey = "alive"
	// aliveEvery is coarse, so that an idle bot seldom writes to its disk.
	aliveEvery = 3 * time.Minute
	// restartTime is the longest gap that is not worth telling.
	restartTime = time.Minute
)

// alive is the last sign of life. Unless the bot stopped cleanly, it may have lived for aliveEvery longer.
type alive struct {
	At      time.Time `json:"at"`
	Stopped bool      `json:"stopped,omitempty"`
}

// recordStart records the time since the last sign of life as an outage, if the bot was certainly down.
func (s *Sender) recordStart() error {
	last, err := store.Get[alive](s.Store, aliveKey)
	if err != nil {
		return err
	}
	now, allowed := s.now(), restartTime
	if !last.Stopped {
		allowed += aliveEvery
	}
	if !last.At.IsZero() && now.Sub(last.At) > allowed {
		if err := s.Store.AddOutage(store.Outage{What: outageDown, From: last.At, To: now}); err != nil {
			return err
		}
	}
	return store.Put(s.Store, aliveKey, alive{At: now})
}

func (s *Sender) recordAlive() error {
	last, err := store.Get[alive](s.Store, aliveKey)
	now := s.now()
	if err != nil || now.Sub(last.At).Abs() < aliveEvery {
		return err
	}
	return store.Put(s.Store, aliveKey, alive{At: now})
}

func (s *Sender) recordStop() error {
	return store.Put(s.Store, aliveKey, alive{At: s.now(), Stopped: true})
}
