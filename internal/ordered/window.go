package ordered

import (
	"iter"
	"maps"
	"slices"
)

const pageSize = 64

// Window is a map from numbers that mostly come and go in order, as a job's positions do.
// Neighbours share a page, so it is several times as fast as a Go map. The zero value is empty.
type Window[V any] struct {
	pages map[int]*page[V]
	// recent is the page that was last used.
	recent *page[V]
}

type page[V any] struct {
	number int
	// present has a bit for each value that is there.
	present uint64
	values  [pageSize]V
}

// pageOf returns nil if none of a key's neighbours is there either.
func (w *Window[V]) pageOf(key int) *page[V] {
	if w.recent == nil || w.recent.number != key/pageSize {
		w.recent = w.pages[key/pageSize]
	}
	return w.recent
}

// Put adds or replaces an entry. The key must not be negative.
func (w *Window[V]) Put(key int, value V) {
	p := w.pageOf(key)
	if p == nil {
		if w.pages == nil {
			w.pages = map[int]*page[V]{}
		}
		p = &page[V]{number: key / pageSize}
		w.pages[p.number] = p
	}
	p.present |= 1 << (key % pageSize)
	p.values[key%pageSize] = value
}

// Take removes an entry, and returns it.
func (w *Window[V]) Take(key int) (value V, found bool) {
	p := w.pageOf(key)
	if key < 0 || p == nil || p.present&(1<<(key%pageSize)) == 0 {
		return value, false
	}
	value, p.values[key%pageSize] = p.values[key%pageSize], value
	p.present &^= 1 << (key % pageSize)
	if p.present == 0 {
		delete(w.pages, p.number)
		w.recent = nil
	}
	return value, true
}

// Values yields them in the order of their keys.
func (w *Window[V]) Values() iter.Seq[V] {
	return func(yield func(V) bool) {
		for _, number := range slices.Sorted(maps.Keys(w.pages)) {
			p := w.pages[number]
			for i, value := range p.values[:] {
				if p.present&(1<<i) != 0 && !yield(value) {
					return
				}
			}
		}
	}
}
