package engine

import (
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/noderepair/noderepair/internal/incident"
)

// nodeSet is a set of node names that is safe for concurrent use.
type nodeSet struct {
	mu    sync.Mutex
	names sets.Set[string]
}

// set adds or removes the name, and reports whether it was there.
func (s *nodeSet) set(name string, member bool) (was bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	was = s.names.Has(name)
	switch {
	case !member:
		s.names.Delete(name)
	case s.names == nil:
		s.names = sets.New(name)
	default:
		s.names.Insert(name)
	}
	return was
}

func (s *nodeSet) list() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.names.UnsortedList()
}

// drafts holds the incidents that have not earned a card, so that a blip costs no write to disk.
type drafts struct {
	byNode sync.Map
}

func (d *drafts) get(node string) (incident.Incident, bool) {
	value, _ := d.byNode.Load(node)
	inc, found := value.(incident.Incident)
	return inc, found
}

func (d *drafts) update(node string, inc incident.Incident) {
	if inc.Active() && !inc.Announced() {
		d.byNode.Store(node, inc)
	} else {
		d.byNode.Delete(node)
	}
}
