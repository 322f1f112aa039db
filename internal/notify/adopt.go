package notify

import (
	"slices"
	"sync"
	"time"

	"github.com/noderepair/noderepair/bot"
	"github.com/noderepair/noderepair/internal/incident"
)

// foundAgain is how soon after a card was closed its node's fault must be seen to count as the one that the card showed.
const foundAgain = 30 * time.Second

// stray is a card of the bot's that is no incident's card, as far as the state file knows.
type stray struct {
	bot.PostedCard
	// onFile is set if the file has the incident that the card names.
	onFile bool
	// abandoned is set if its channel is closed, and its incident has moved on to another.
	abandoned bool
	// closedAt is when the sweep closed it.
	closedAt time.Time
}

// strays holds the cards and the live notices that nothing on file accounts for, until they are adopted or closed.
type strays struct {
	mu sync.Mutex
	// cards are newest first in each channel.
	cards []stray
	pages []bot.PostedPage
}

func (s *strays) add(card stray) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.index(card.Ref) < 0 {
		s.cards = append(s.cards, card)
	}
}

func (s *strays) index(at bot.Ref) int {
	return slices.IndexFunc(s.cards, func(card stray) bool { return card.Ref == at })
}

func (s *strays) has(at bot.Ref) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.index(at) >= 0
}

// adopt gives an incident that has no card its own stray one, or else the one that its node had under another id.
func (s *strays) adopt(inc *incident.Incident, started time.Time) (bot.Ref, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.cards, func(card stray) bool { return card.Incident == inc.ID && !card.abandoned })
	if i < 0 && (inc.Active() || !inc.OpenedAt.Before(started)) {
		i = slices.IndexFunc(s.cards, func(card stray) bool { return card.passesTo(inc) })
	}
	if i < 0 {
		return bot.Ref{}, false
	}
	at := s.cards[i].Ref
	s.cards = slices.Delete(s.cards, i, i+1)
	return at, true
}

func (card *stray) passesTo(inc *incident.Incident) bool {
	return !card.onFile && card.NodeUID == string(inc.Node.UID) &&
		(card.Open || !card.closedAt.IsZero() && inc.OpenedAt.Sub(card.closedAt) < foundAgain)
}

func (s *strays) open() []stray {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.cards), func(card stray) bool { return !card.Open })
}

func (s *strays) closed(at bot.Ref, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := s.index(at); i >= 0 {
		s.cards[i].Open, s.cards[i].closedAt = false, now
	}
}

func (s *strays) addPage(page bot.PostedPage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pages = append(s.pages, page)
}

// takePage hands over the newest notice of a kind.
func (s *strays) takePage(kind string) (bot.PostedPage, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.pages, func(page bot.PostedPage) bool { return isNotice(page, kind) })
	if i < 0 {
		return bot.PostedPage{}, false
	}
	page := s.pages[i]
	s.pages = slices.Delete(s.pages, i, i+1)
	return page, true
}
