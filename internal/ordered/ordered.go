// Package ordered has a map that is walked in a repeatable order. Passive state machines use it
// where a Go map's random order would keep a simulated run from repeating.
package ordered

// Map is a map whose order depends only on the puts and deletes so far. Each operation takes constant time.
// The zero value is empty.
type Map[K comparable, V any] struct {
	places map[K]int
	keys   []K
	values []V
}

// Len is the number of entries.
func (m *Map[K, V]) Len() int { return len(m.keys) }

// Has reports whether there is an entry for key.
func (m *Map[K, V]) Has(key K) bool {
	_, found := m.places[key]
	return found
}

// Get returns the zero value if there is no entry for key.
func (m *Map[K, V]) Get(key K) (value V) {
	if place, found := m.places[key]; found {
		value = m.values[place]
	}
	return value
}

// Put adds an entry at the end, or replaces the value of one that is there.
func (m *Map[K, V]) Put(key K, value V) {
	if place, found := m.places[key]; found {
		m.values[place] = value
		return
	}
	if m.places == nil {
		m.places = map[K]int{}
	}
	m.places[key] = len(m.keys)
	m.keys = append(m.keys, key)
	m.values = append(m.values, value)
}

// Delete removes an entry, if it is there. The last entry takes its place.
func (m *Map[K, V]) Delete(key K) {
	place, found := m.places[key]
	if !found {
		return
	}
	last := len(m.keys) - 1
	m.keys[place] = m.keys[last]
	m.values[place] = m.values[last]
	m.places[m.keys[place]] = place
	delete(m.places, key)

	clear(m.keys[last:])
	clear(m.values[last:])
	m.keys = m.keys[:last]
	m.values = m.values[:last]
}

// Keys returns the map's own list. A loop that changes the map needs a copy of it.
func (m *Map[K, V]) Keys() []K { return m.keys }

// Values returns the map's own list. A loop that changes the map needs a copy of it.
func (m *Map[K, V]) Values() []V { return m.values }

// Set is a Map with no values.
type Set[K comparable] struct{ Map[K, struct{}] }

// Add adds key at the end, unless it is there.
func (s *Set[K]) Add(key K) { s.Put(key, struct{}{}) }

// Take empties the set, and returns what it had.
func (s *Set[K]) Take() []K {
	keys := s.keys
	*s = Set[K]{}
	return keys
}
