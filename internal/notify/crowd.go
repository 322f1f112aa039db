package notify

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/noderepair/noderepair/bot"
)

const (
	// few is the most nodes that a storm guard may hold with each keeping its own card.
	few = 3
	// handful is the most that get cards of their own when a storm ends.
	handful = 5
	// flood is the most first cards that may wait at once.
	flood = 10
	// lullGathers is how many times Config.Gather must pass quietly for a burst to be over.
	lullGathers = 10
	// settleAfter is how long a storm goes without growing or being held before a new burst is a new message.
	settleAfter = 15 * time.Minute
)

// storm is the one message for many incidents. It is stored as a mark.
type storm struct {
	notice
	// Members holds the ids of the incidents that it counts, with or without cards.
	Members map[string]bool `json:"members"`
	// EndedAt is set while its last edit is owed.
	EndedAt time.Time `json:"endedAt,omitzero"`
	// Settled is set once it is old news, and Replaced if a new storm has then ended it.
	Settled  bool `json:"settled,omitempty"`
	Replaced bool `json:"replaced,omitempty"`
}

func (s *storm) raging() bool { return s.Key != "" && s.EndedAt.IsZero() }

// crowd decides which incidents get cards and which are a storm. It does no I/O and is given the time.
type crowd struct {
	gather, lull time.Duration

	mu sync.Mutex
	// members holds the incidents that are open, wait for a card, or are in the storm.
	members map[string]member
	storm   storm
	// lastJoined is when the storm last grew, and lastHeld when a guard was last seen to hold any of it.
	lastJoined, lastHeld time.Time
	// first is the incident that last came into a quiet channel, and lastArrival when the latest came.
	first       string
	lastArrival time.Time
}

func newCrowd(gather time.Duration) *crowd {
	return &crowd{gather: gather, lull: lullGathers * gather, members: map[string]member{}}
}

// see takes an incident as it now stands.
func (c *crowd) see(m member, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	was := c.members[m.id]
	m.arrived, m.heldSince = was.arrived, was.heldSince
	if m.held && !was.held {
		m.heldSince = now
	}
	if m.foldable && !was.foldable {
		if now.Sub(c.lastArrival) > c.lull {
			c.first = m.id
		}
		m.arrived, c.lastArrival = now, now
	}
	c.members[m.id] = m
	c.forgetIfOver(m)
}

func (c *crowd) forgetIfOver(m member) {
	if !m.open() && !m.foldable && !c.storm.Members[m.id] {
		delete(c.members, m.id)
	}
}

// placement says what becomes of an incident. The zero value is a card of its own, now.
type placement struct {
	// wait is how long to see whether others follow.
	wait time.Duration
	// folded is set if the storm stands in for the card.
	folded bool
	storm  notice
}

func (c *crowd) place(id string, now time.Time) placement {
	c.mu.Lock()
	defer c.mu.Unlock()
	m := c.members[id]
	if m.foldable && !c.storm.Members[id] {
		c.weigh(now)
	}
	switch {
	case !m.foldable:
		return placement{}
	case c.storm.Members[id] && c.storm.Settled && m.stuckAt.After(c.lastJoined.Add(settleAfter)) && m.stuckAt.After(c.lastHeld.Add(c.lull)):
		return placement{} // an edit of the old message would call nobody
	case c.storm.Members[id]:
		return placement{folded: true, storm: c.storm.notice}
	case !c.storm.EndedAt.IsZero():
		return placement{wait: c.gather} // it may belong to the next storm
	case id == c.first && !m.held:
		return placement{}
	}
	return placement{wait: max(m.arrived.Add(c.gather).Sub(now), 0)}
}

// weigh starts a storm if there is one, and takes in the incidents that belong to it.
func (c *crowd) weigh(now time.Time) {
	var held, waiting []string
	heldWaits := false
	for id, m := range c.members {
		if m.held && (!c.storm.Members[id] || c.storm.Settled) {
			held, heldWaits = append(held, id), heldWaits || m.foldable
		}
		if m.foldable && !c.storm.Members[id] {
			waiting = append(waiting, id)
		}
	}
	// A storm says nothing new about a handful of nodes that all have cards.
	breaks := len(waiting) > flood || len(held) > flood || len(held) > few && heldWaits
	switch {
	case breaks && c.storm.Key == "":
		c.storm, c.lastJoined = storm{notice: newNotice(stormKey, now), Members: map[string]bool{}}, now
	case breaks && c.storm.raging() && c.storm.Settled:
		c.storm.EndedAt, c.storm.Replaced = now, true // an edit of the old message would alert nobody
	}
	if !c.storm.raging() || c.storm.Settled {
		return
	}
	// Once the burst is over, a node that falls sick by itself is news of its own.
	if len(waiting) > flood || now.Sub(c.lastJoined) < c.lull {
		held = append(held, waiting...)
	}
	for _, id := range held {
		c.storm.Members[id], c.lastJoined = true, now
	}
}

// review returns the storm as it stands, with its members by node name. It ends one that is over.
func (c *crowd) review(now time.Time) (storm, []member) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.weigh(now)
	var members []member
	left, unfiled := 0, false
	for id := range c.storm.Members {
		m := c.members[id]
		members = append(members, m)
		if m.held || c.lastHeld.IsZero() {
			c.lastHeld = now
		}
		if m.open() {
			left++
		}
		unfiled = unfiled || m.foldable && m.filedUnder != c.storm.Key
	}
	if quiet := min(now.Sub(c.lastHeld), now.Sub(c.lastJoined)); c.storm.raging() && !unfiled && quiet >= c.lull {
		c.storm.Settled = c.storm.Settled || quiet >= settleAfter
		if left <= handful {
			c.storm.EndedAt = now
		}
	}
	slices.SortFunc(members, func(a, b member) int { return strings.Compare(a.node.Name, b.node.Name) })
	current := c.storm
	current.Members = maps.Clone(current.Members)
	return current, members
}

// gathered takes the storm that an earlier term has left.
func (c *crowd) gathered(s storm) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.storm = s
	c.storm.Members = maps.Clone(s.Members)
}

// cards returns the id of each open incident that has a card, by that card.
func (c *crowd) cards() map[bot.Ref]string {
	c.mu.Lock()
	defer c.mu.Unlock()
	cards := map[bot.Ref]string{}
	for id, m := range c.members {
		if m.hasCard() && m.open() {
			cards[m.card] = id
		}
	}
	return cards
}

// shown records where the storm's message is.
func (c *crowd) shown(t notice) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.storm.notice = t
}

// disperse forgets a storm that has been shown to be over.
func (c *crowd) disperse() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.storm = storm{}
	for _, m := range c.members {
		c.forgetIfOver(m)
	}
}

// held returns the incidents that a storm guard holds, and whether a storm message tells of them.
func (c *crowd) held(now time.Time) (held []member, told bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.weigh(now)
	for _, m := range c.members {
		if m.held {
			held = append(held, m)
		}
	}
	slices.SortFunc(held, func(a, b member) int { return a.heldSince.Compare(b.heldSince) })
	return held, c.storm.raging() && !c.storm.Settled
}
