package deque

import (
	"cmp"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
)

// maxPastHolders is how many of a piece's holders are remembered.
const maxPastHolders = maxHolders

// Lease describes a held piece.
type Lease struct {
	Child   string
	Age     time.Duration // the time since the piece was granted or last reported on
	Backups int           // how many other children hold a copy
	Frozen  bool          // its leaf runs nowhere at the moment
}

// Leases returns the oldest leases, at most n.
func (l *Level) Leases(n int, now time.Duration) []Lease {
	var all []Lease
	for _, c := range l.children {
		for _, p := range c.held {
			all = append(all, Lease{Child: c.name, Age: now - p.since, Backups: len(p.backups), Frozen: p.isFrozen()})
		}
	}
	slices.SortFunc(all, func(a, b Lease) int {
		return cmp.Or(cmp.Compare(b.Age, a.Age), cmp.Compare(a.Child, b.Child))
	})
	return all[:min(n, len(all))]
}

// holds reports whether c has a lease on p, as its first holder or as a backup.
func (c *child) holds(p *piece) bool { return p.holder == c || slices.Contains(p.backups, c) }

// rememberHolder makes name the latest of p's past holders.
func (p *piece) rememberHolder(name string) {
	others := slices.DeleteFunc(p.pastHolders, func(other string) bool { return other == name })
	excess := max(0, len(others)+1-maxPastHolders)
	others = append(others[excess:], name)
	p.pastHolders = others
}

// hold leases p to c. If p has a holder already, c becomes a backup.
func (l *Level) hold(c *child, p *piece) {
	p.rememberHolder(c.name)
	if len(p.stakes) > 0 {
		l.addStake(c, p)
		l.stakesChanged(p)
	}
	if p.holder != nil {
		p.backups = append(p.backups, c)
		c.backups = append(c.backups, p)
		return
	}
	l.dequeue(p)
	l.makeHolder(c, p)
}

func (l *Level) makeHolder(c *child, p *piece) {
	p.holder = c
	p.heldIndex = len(c.held)
	c.held = append(c.held, p)
	l.leases++
	l.undatedPieces = append(l.undatedPieces, p)
}

// release ends c's lease on p, and reports whether p is left with no holder.
// When the first holder goes, the oldest backup takes its place.
func (l *Level) release(c *child, p *piece) (unheld bool) {
	l.dropStake(c, p)
	if p.holder != c {
		c.removeBackup(p)
		return false
	}
	c.removeHeld(p)
	p.holder = nil
	l.leases--
	if len(p.backups) == 0 {
		return true
	}
	successor := p.backups[0]
	successor.removeBackup(p)
	p.rememberHolder(successor.name)
	l.makeHolder(successor, p)
	return false
}

func (c *child) removeBackup(p *piece) {
	p.backups = slices.DeleteFunc(p.backups, func(other *child) bool { return other == c })
	c.backups = slices.DeleteFunc(c.backups, func(other *piece) bool { return other == p })
}

// removeHeld takes p out of c.held in constant time, by moving the last piece into its place.
func (c *child) removeHeld(p *piece) {
	end := len(c.held) - 1
	last := c.held[end]
	last.heldIndex = p.heldIndex
	c.held[last.heldIndex] = last
	c.held[end] = nil
	c.held = c.held[:end]
}

// takeBack ends leases that c has lost, and re-queues the pieces that nobody else holds.
func (l *Level) takeBack(c *child, pieces []*piece) {
	for _, p := range pieces {
		unheld := l.release(c, p)
		if unheld {
			l.queueFor(p, &l.inbox).pushOldest(p)
			l.stats.Requeued++
		}
	}
}

// dequeue takes p out of its queue, if it is in one.
func (l *Level) dequeue(p *piece) {
	q := p.queue
	if q == nil {
		return
	}
	q.remove(p)
	if q.owner != nil && q.oldest == nil {
		l.withQueued.set(q.owner.position, false)
	}
}

// retire ends p's leases and takes it out of its queue. All holders but winner are told to stop.
func (l *Level) retire(p *piece, winner *child) {
	for p.holder != nil {
		c := p.holder
		l.release(c, p)
		if c != winner {
			l.order(c, lease.Order{Revoke: []lease.ID{p.id}})
		}
	}
	l.dequeue(p)
}

// publish queues work that c has given up, for thieves or for c itself.
func (l *Level) publish(c *child, p *piece) {
	if l.IsRanked() {
		p.publisher = c
		l.queueFor(p, &l.inbox).pushOldest(p)
		return
	}
	l.queueFor(p, &c.queue).pushNewest(p)
	l.withQueued.set(c.position, c.queue.oldest != nil)
}

// grant leases p to c and sends it, whether or not c has asked for work.
// For a backup copy, mute is how long its slot is to report nothing but the end.
func (l *Level) grant(c *child, p *piece, mute time.Duration) {
	if p.holder == nil {
		l.checkLater(c, p)
		l.logChange(lease.Change{Lease: new(p.id), Holder: c.name})
	}
	if p.justCrashed() {
		p.trouble = new(*p.trouble) // a copy, since earlier messages share the record
		p.trouble.Fresh = false
	}
	l.hold(c, p)
	c.granted++
	l.undatedChildren = append(l.undatedChildren, c)
	l.parked.setDemand(c, max(c.demand-1, 0))
	work := &lease.Node{ID: p.id, Data: p.data, Trouble: p.trouble, Mute: max(mute, p.mute), Stolen: p.stolen}
	l.order(c, lease.Order{Grant: work})
	p.stolen = false
	p.publisher = nil
}

// discard drops a subtree, and tells the children that work in it to stop.
func (l *Level) discard(top *piece) {
	for p := range top.all() {
		l.retire(p, nil)
		l.ledger.forget(p)
	}
}
