package engine

import (
	"maps"
	"sync"
)

// byNode is a map by node name that is safe for concurrent use.
type byNode[T any] struct {
	mu     sync.Mutex
	values map[string]T
}

func (b *byNode[T]) get(node string) (T, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	value, found := b.values[node]
	return value, found
}

// set stores the value if it is to be kept, and else forgets the node.
func (b *byNode[T]) set(node string, value T, keep bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case !keep:
		delete(b.values, node)
	case b.values == nil:
		b.values = map[string]T{node: value}
	default:
		b.values[node] = value
	}
}

func (b *byNode[T]) all() map[string]T {
	b.mu.Lock()
	defer b.mu.Unlock()
	return maps.Clone(b.values)
}
