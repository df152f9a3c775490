package deque

// queue is a deque of pending pieces. Its owner works at the newest end and
// thieves take from the oldest.
type queue struct {
	oldest, newest *piece
	count          int
	size           int    // the memory that the pieces are charged for
	owner          *child // nil for the queues of the level itself
}

func (q *queue) pushNewest(p *piece) { q.insert(p, q.newest, nil) }
func (q *queue) pushOldest(p *piece) { q.insert(p, nil, q.oldest) }

// insert puts p between two neighbours, each of which is nil at that end of the queue.
func (q *queue) insert(p, older, newer *piece) {
	p.queue = q
	p.older, p.newer = older, newer
	q.count++
	q.size += p.size()
	if older != nil {
		older.newer = p
	} else {
		q.oldest = p
	}
	if newer != nil {
		newer.older = p
	} else {
		q.newest = p
	}
}

func (q *queue) remove(p *piece) {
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
