package bot

import "sync"

// maxRecent outlasts Slack's last retry, after about five minutes, even if a person floods the bot.
const maxRecent = 2000

// recent holds a value for each of the latest ids, to tell what is sent again from what is new. The zero value is ready.
type recent[T any] struct {
	mu     sync.Mutex
	values map[string]T
	ids    []string // oldest first
}

// add returns the value that the id was first added with.
func (r *recent[T]) add(id string, value T) (first T, isNew bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if first, seen := r.values[id]; seen {
		return first, false
	}
	if r.values == nil {
		r.values = map[string]T{}
	}
	if len(r.ids) == maxRecent {
		delete(r.values, r.ids[0])
		r.ids = r.ids[1:]
	}
	r.values[id], r.ids = value, append(r.ids, id)
	return value, true
}
