package deque

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
)

const (
	// stealPatience is how long a thief counts on one victim, which may be frozen,
	// before another is asked as well.
	stealPatience = time.Second
	// maxAsks bounds the open steals from one child.
	maxAsks = 1024
)

// ask is a steal that has been relayed to its victim.
type ask struct {
	thief   *child // nil when the parent is stealing
	expires time.Duration
	over    bool // answered, or no longer counted on
}

// freshJoin is a join made ready since the last Flush, and the child that did it.
type freshJoin struct {
	piece *piece
	by    *child
}

// thieves is the ring of parked children, in the order they are served.
type thieves struct {
	first  *child
	hunger int
}

func (t *thieves) setHunger(c *child, hunger int) {
	if c.hunger == 0 && hunger > 0 {
		t.add(c)
	} else if c.hunger > 0 && hunger == 0 {
		t.remove(c)
	}
	t.hunger += hunger - c.hunger
	c.hunger = hunger
}

func (t *thieves) add(c *child) {
	if t.first == nil {
		t.first, c.next, c.prev = c, c, c
		return
	}
	c.next, c.prev = t.first, t.first.prev
	c.prev.next, c.next.prev = c, c
}

func (t *thieves) remove(c *child) {
	c.prev.next, c.next.prev = c.next, c.prev
	if c.next == c {
		t.first = nil
	} else if t.first == c {
		t.first = c.next
	}
	c.next, c.prev = nil, nil
}

func (t *thieves) promote(c *child) {
	t.remove(c)
	t.add(c)
	t.first = c
}

// find returns the first thief that suits, or nil.
func (t *thieves) find(suits func(*child) bool) *child {
	for c := t.first; c != nil; c = c.next {
		if suits(c) {
			return c
		}
		if c.next == t.first {
			break
		}
	}
	return nil
}

// turn returns the next thief and sends it to the back.
func (t *thieves) turn() *child {
	c := t.first
	t.first = c.next
	return c
}

// serveThieves grants pending pieces until they or the thieves run out.
func (l *Level) serveThieves() {
	for l.parked.first != nil && (l.inbox.oldest != nil || l.stocked.count() > 0) {
		c := l.parked.turn()
		p := l.choose(c)
		if owner := p.queue.owner; owner != nil && owner != c {
			l.stats.Steals, p.stolen = l.stats.Steals+1, true
		}
		l.grant(c, p, 0)
	}
}

// choose picks the next pending piece for thief, or for the parent if that is
// nil. The inbox comes first, since joins and lost work keep memory in use.
func (l *Level) choose(thief *child) *piece {
	switch {
	case l.inbox.oldest != nil:
		return l.inbox.oldest
	case thief != nil && thief.queue.newest != nil:
		return thief.queue.newest
	case l.stocked.count() > 0:
		return l.victim(&l.stocked, thief).queue.oldest
	}
	return l.crashed.oldest // only the parent gets this far
}

// pushJoins hands joins that no thief took to the relay that made them ready.
// A busy relay may not ask for days, and until then their results would pile up.
func (l *Level) pushJoins() {
	for _, j := range l.joins {
		if c := j.by; c.relay && !c.rejoining && l.children[c.name] == c && j.piece.queue != nil {
			l.grant(c, j.piece, 0)
		}
	}
	l.joins = slices.Delete(l.joins, 0, len(l.joins))
}

// askVictims relays one steal for each piece that is wanted.
func (l *Level) askVictims(now time.Duration) {
	wanted := l.parked.hunger
	if l.up != nil {
		wanted += l.up.owed
	}
	for l.awaited < wanted && l.askable.count() > 0 {
		a := &ask{expires: now + stealPatience}
		if l.parked.first != nil {
			a.thief = l.parked.turn()
		}
		victim := l.victim(&l.askable, a.thief)
		victim.asks, l.asks = append(victim.asks, a), append(l.asks, a)
		l.awaited++
		l.askable.set(victim.seat, victim.spare > len(victim.asks))
		l.order(victim, lease.Order{Steal: true})
	}
	if len(l.asks) > 0 {
		l.wakeAt(l.asks[0].expires)
	}
}

// closeAsks ends the n oldest steals from victim, and lets their thieves pick first.
func (l *Level) closeAsks(victim *child, n int) {
	n = min(max(n, 0), len(victim.asks))
	for _, a := range victim.asks[:n] {
		if !a.over && a.thief != nil && a.thief.hunger > 0 {
			l.parked.promote(a.thief)
		}
		l.giveUp(a)
	}
	victim.asks = slices.Delete(victim.asks, 0, n)
}

func (l *Level) giveUp(a *ask) {
	if !a.over {
		a.over = true
		l.awaited--
	}
}

func (l *Level) expireAsks(now time.Duration) {
	for len(l.asks) > 0 && (l.asks[0].over || l.asks[0].expires <= now) {
		l.giveUp(l.asks[0])
		l.asks[0], l.asks = nil, l.asks[1:]
	}
}
