package deque

import (
	"slices"

	"github.com/javelin/javelin/internal/lease"
)

// child is a level's view of one slot or relay below it.
type child struct {
	name  string
	relay bool
	seat  int
	held  []*piece
	queue queue // what it has published to this level

	rejoining bool // its first Status hasn't come yet
	granted   uint64
	spare     bool
	asked     bool // a steal is open

	hunger     int
	next, prev *child // among the parked

	ackDue  uint64
	touched bool
}

// AttachSlot adds a child that runs one piece at a time.
func (l *Level) AttachSlot(name string) { l.attach(&child{name: name}) }

// AttachRelay adds a child that is a Level itself. It may claim again what a
// child of the same name held, so the name must be authenticated.
func (l *Level) AttachRelay(name string) {
	l.attach(&child{name: name, relay: true, rejoining: true})
}

func (l *Level) attach(c *child) {
	l.Detach(c.name)
	c.queue.owner = c
	if n := len(l.vacant); n > 0 {
		c.seat, l.vacant = l.vacant[n-1], l.vacant[:n-1]
		l.seats[c.seat] = c
	} else {
		c.seat, l.seats = len(l.seats), append(l.seats, c)
	}
	l.children[c.name] = c
}

// Detach removes a child. What it held is pending again, as of its last report.
func (l *Level) Detach(name string) {
	c := l.children[name]
	if c == nil {
		return
	}
	for c.queue.oldest != nil {
		l.inbox.pushNewest(l.free(c.queue.oldest))
	}
	l.requeue(slices.Clone(c.held))
	l.parked.setHunger(c, 0)
	l.closeAsk(c)
	l.askable.set(c.seat, false)
	c.ackDue = 0
	l.seats[c.seat], l.vacant = nil, append(l.vacant, c.seat)
	delete(l.children, name)
}

// Published reports whether the child has pieces waiting at this level.
func (l *Level) Published(name string) bool {
	c := l.children[name]
	return c != nil && c.queue.oldest != nil
}

// Load returns how many pieces the child holds, and how many more it could start.
func (l *Level) Load(name string) (held, hunger int) {
	if c := l.children[name]; c != nil {
		return len(c.held), c.hunger
	}
	return 0, 0
}

func (l *Level) requeue(pieces []*piece) {
	for _, p := range pieces {
		l.inbox.pushOldest(l.free(p))
		l.stats.Requeued++
	}
}

// free takes work out of its queue, or away from its holder.
func (l *Level) free(p *piece) *piece {
	if q := p.queue; q != nil {
		q.remove(p)
		if q.owner != nil && q.oldest == nil {
			l.stocked.set(q.owner.seat, false)
		}
	}
	if c := p.holder; c != nil {
		last := c.held[len(c.held)-1]
		c.held[p.heldAt], last.heldAt = last, p.heldAt
		c.held, p.holder = slices.Delete(c.held, len(c.held)-1, len(c.held)), nil
	}
	return p
}

func (l *Level) hold(c *child, p *piece) {
	l.free(p)
	p.holder, p.heldAt, p.lastHolder = c, len(c.held), c.name
	c.held = append(c.held, p)
}

func (l *Level) publish(c *child, p *piece) {
	c.queue.pushNewest(l.free(p))
	l.stocked.set(c.seat, true)
}

func (l *Level) grant(c *child, p *piece) {
	l.hold(c, p)
	c.granted++
	l.order(c, lease.Order{Grant: &lease.Node{ID: p.id, Data: p.data, Trouble: p.trouble}})
}

// discard drops a subtree, and tells the children that work in it to stop.
func (l *Level) discard(top *piece) {
	for p := range top.all() {
		if p.holder != nil {
			l.order(p.holder, lease.Order{Revoke: []lease.ID{p.id}})
		}
		l.ledger.forget(l.free(p))
	}
}
