package segment

import (
	"cmp"
	"slices"
)

// item is a value in a queue, or on its way.
type item struct {
	_      struct{} `cbor:",toarray"`
	Index  int64
	Writer int
	Type   string
	Shape  uint64
	Data   []byte
}

// read is a Peek or a Take.
type read struct {
	_      struct{} `cbor:",toarray"`
	Reader int
	ID     uint64
	After  int64
	Take   bool
}

// queue holds the values of one key, and the reads that wait for one. No item in it is new enough for any read that waits.
type queue struct {
	index   int64
	items   []item
	waiting []read
}

// write calls answer for each waiting read that the item is for, in their order.
func (q *queue) write(it item, update bool, answer func(read, item)) {
	if update && len(q.items) > 0 {
		q.items = without(q.items, 0)
	}
	q.index++
	it.Index = q.index
	seen, kept, taken := 0, 0, false
	for ; seen < len(q.waiting) && !taken; seen++ {
		if r := q.waiting[seen]; r.After < it.Index {
			answer(r, it)
			taken = r.Take
		} else {
			q.waiting[kept] = r
			kept++
		}
	}
	// The gap is closed from the front, so the reads behind a Take cost nothing.
	copy(q.waiting[seen-kept:], q.waiting[:kept])
	if seen-kept == len(q.waiting) {
		q.waiting = q.waiting[:0]
	} else {
		q.waiting = q.waiting[seen-kept:]
	}
	if !taken {
		q.items = append(q.items, it)
	}
}

// read returns the first item that is new enough, or else has r wait.
func (q *queue) read(r read) (it item, ok bool) {
	i, same := slices.BinarySearchFunc(q.items, r.After, func(it item, index int64) int { return cmp.Compare(it.Index, index) })
	if same {
		i++
	}
	if i == len(q.items) {
		q.waiting = append(q.waiting, r)
		return it, false
	}
	it = q.items[i]
	if r.Take {
		q.items = without(q.items, i)
	}
	return it, true
}

// without removes item i. It moves the items before that one, since items mostly go from the front.
func without(items []item, i int) []item {
	copy(items[1:], items[:i])
	items[0] = item{}
	if len(items) == 1 {
		return items[:0]
	}
	return items[1:]
}
