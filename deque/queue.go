package deque

import (
	"cmp"
	"slices"
)

// queue is a deque of pending pieces. Its owner works at the newest end and
// thieves take from the oldest. Pieces of a higher priority are nearer the oldest end.
type queue struct {
	oldest, newest *piece
	count          int
	size           int    // the memory that the pieces are charged for
	owner          *child // nil for the queues of the level itself
	// bandEnds has the newest piece of each priority in the queue, the highest first.
	bandEnds []*piece
}

// findBand returns where the end of p's band is in bandEnds, or would go.
func (q *queue) findBand(p *piece) (place int, found bool) {
	return slices.BinarySearchFunc(q.bandEnds, p.priority, func(end *piece, priority int) int {
		return cmp.Compare(priority, end.priority)
	})
}

// pushNewest puts p after all pieces of its priority.
func (q *queue) pushNewest(p *piece) {
	band, found := q.findBand(p)
	if !found {
		q.pushOldest(p)
		return
	}
	q.insertAfter(p, q.bandEnds[band])
	q.bandEnds[band] = p
}

// pushOldest puts p before all pieces of its priority.
func (q *queue) pushOldest(p *piece) {
	band, found := q.findBand(p)
	var older *piece
	if band > 0 {
		older = q.bandEnds[band-1]
	}
	q.insertAfter(p, older)
	if !found {
		q.bandEnds = slices.Insert(q.bandEnds, band, p)
	}
}

// insertAfter puts p next to an older piece or, if that is nil, at the oldest end.
func (q *queue) insertAfter(p, older *piece) {
	p.queue = q
	p.older = older
	q.count++
	q.size += p.size()
	if older != nil {
		p.newer = older.newer
		older.newer = p
	} else {
		p.newer = q.oldest
		q.oldest = p
	}
	if p.newer != nil {
		p.newer.older = p
	} else {
		q.newest = p
	}
}

func (q *queue) remove(p *piece) {
	q.leaveBand(p)
	q.count--
	q.size -= p.size()
	if p.older != nil {
		p.older.newer = p.newer
	} else {
		q.oldest = p.newer
	}
	if p.newer != nil {
		p.newer.older = p.older
	} else {
		q.newest = p.older
	}
	p.queue = nil
	p.older, p.newer = nil, nil
}

func (q *queue) leaveBand(p *piece) {
	if p.newer != nil && p.newer.priority == p.priority {
		return
	}
	band, _ := q.findBand(p)
	if p.older != nil && p.older.priority == p.priority {
		q.bandEnds[band] = p.older
	} else {
		q.bandEnds = slices.Delete(q.bandEnds, band, band+1)
	}
}
