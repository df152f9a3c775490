package deque

// queue is a deque of pending pieces. Its owner works at the newest end and
// thieves take from the oldest.
type queue struct {
	oldest, newest *piece
	count, size    int
	owner          *child // nil for a level's inbox
}

func (q *queue) pushNewest(p *piece) { q.insert(p, q.newest, nil) }
func (q *queue) pushOldest(p *piece) { q.insert(p, nil, q.oldest) }

func (q *queue) insert(p, older, newer *piece) {
	p.queue, p.older, p.newer = q, older, newer
	q.count, q.size = q.count+1, q.size+p.size()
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
	q.count, q.size = q.count-1, q.size-p.size()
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
	p.queue, p.older, p.newer = nil, nil, nil
}
