package deque

import (
	"cmp"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
)

// maxPast is how many of a piece's holders are remembered.
const maxPast = 4

// Lease describes a held piece.
type Lease struct {
	Child   string
	Age     time.Duration // since it was granted or last reported on
	Backups int
}

// Leases returns the oldest leases, at most n.
func (l *Level) Leases(n int, now time.Duration) []Lease {
	var all []Lease
	for _, c := range l.children {
		for _, p := range c.held {
			all = append(all, Lease{c.name, now - p.since, len(p.backups)})
		}
	}
	slices.SortFunc(all, func(a, b Lease) int { return cmp.Or(cmp.Compare(b.Age, a.Age), cmp.Compare(a.Child, b.Child)) })
	return all[:min(n, len(all))]
}

func (c *child) holds(p *piece) bool { return p.holder == c || slices.Contains(p.backups, c) }

// remember makes name the latest of p's holders.
func (p *piece) remember(name string) {
	p.past = slices.DeleteFunc(p.past, func(other string) bool { return other == name })
	p.past = append(p.past[max(0, len(p.past)-maxPast+1):], name)
}

// hold leases p to c: as a second holder, if it has one.
func (l *Level) hold(c *child, p *piece) {
	p.remember(c.name)
	if p.holder != nil {
		p.backups, c.backups = append(p.backups, c), append(c.backups, p)
		return
	}
	l.free(p)
	p.holder, p.heldAt, c.held = c, len(c.held), append(c.held, p)
	l.leases++
	l.unstamped = append(l.unstamped, p)
}

// letGo ends c's lease on p, and reports whether p is left with no holder.
func (l *Level) letGo(c *child, p *piece) bool {
	if p.holder != c {
		p.backups = slices.DeleteFunc(p.backups, func(other *child) bool { return other == c })
		c.backups = slices.DeleteFunc(c.backups, func(other *piece) bool { return other == p })
		return false
	}
	last := c.held[len(c.held)-1]
	c.held[p.heldAt], last.heldAt = last, p.heldAt
	c.held, p.holder = slices.Delete(c.held, len(c.held)-1, len(c.held)), nil
	if l.leases--; len(p.backups) == 0 {
		return true
	}
	heir := p.backups[0]
	l.letGo(heir, p)
	l.hold(heir, p)
	return false
}

// takeBack ends leases that c has lost, and re-queues the pieces that nobody else holds.
func (l *Level) takeBack(c *child, pieces []*piece) {
	for _, p := range pieces {
		if l.letGo(c, p) {
			l.queueFor(p, &l.inbox).pushOldest(p)
			l.stats.Requeued++
		}
	}
}

// free takes work out of its queue.
func (l *Level) free(p *piece) *piece {
	if q := p.queue; q != nil {
		q.remove(p)
		if q.owner != nil && q.oldest == nil {
			l.stocked.set(q.owner.seat, false)
		}
	}
	return p
}

// retire frees p and ends its leases. All holders but winner are told to stop.
func (l *Level) retire(p *piece, winner *child) *piece {
	for c := p.holder; c != nil; c = p.holder {
		if l.letGo(c, p); c != winner {
			l.order(c, lease.Order{Revoke: []lease.ID{p.id}})
		}
	}
	return l.free(p)
}

func (l *Level) publish(c *child, p *piece) {
	l.queueFor(p, &c.queue).pushNewest(p)
	l.stocked.set(c.seat, c.queue.oldest != nil)
}

// grant leases p to c, who is hungry or is to take it anyway.
func (l *Level) grant(c *child, p *piece, mute time.Duration) {
	if p.holder == nil {
		l.checkLater(c, p)
		l.log(lease.Change{Lease: new(p.id), Holder: c.name})
	}
	if p.trouble != nil && p.trouble.Fresh {
		p.trouble = new(*p.trouble)
		p.trouble.Fresh = false
	}
	l.hold(c, p)
	c.granted++
	l.heard = append(l.heard, c)
	l.parked.setHunger(c, max(c.hunger-1, 0))
	l.order(c, lease.Order{Grant: &lease.Node{ID: p.id, Data: p.data, Trouble: p.trouble, Mute: max(mute, p.mute), Stolen: p.stolen}})
	p.stolen = false
}

// discard drops a subtree, and tells the children that work in it to stop.
func (l *Level) discard(top *piece) {
	for p := range top.all() {
		l.ledger.forget(l.retire(p, nil))
	}
}
