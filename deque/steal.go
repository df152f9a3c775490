package deque

import (
	"cmp"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
)

const (
	// stealPatience is how long a thief counts on one victim, which may be frozen,
	// before another is asked as well.
	stealPatience = time.Second
	// maxOpenSteals bounds the steals that one child has yet to answer.
	maxOpenSteals = 1024
)

// steal is a request for work that has been sent to a victim on a thief's behalf.
type steal struct {
	thief   *child // nil when the parent level is stealing, or the home for itself
	expires time.Duration
	over    bool // the steal has been answered, or has expired
}

// readyJoin is a join that became ready since the last Flush, and the child that finished its last part.
type readyJoin struct {
	piece *piece
	by    *child
}

// serveThieves grants pending pieces until they or the thieves run out.
func (l *Level) serveThieves() {
	for l.parked.first != nil && (l.inbox.oldest != nil || l.withQueued.count() > 0) {
		thief := l.nextThief()
		p := l.choosePiece(thief)
		if owner := cmp.Or(p.queue.owner, p.publisher); owner != nil && owner != thief {
			l.stats.Steals++
			p.stolen = true
		}
		l.grant(thief, p, 0)
	}
}

// choosePiece picks the next pending piece for thief, or for the parent level if thief is nil.
// The inbox comes first, since joins and lost work keep memory in use.
func (l *Level) choosePiece(thief *child) *piece {
	switch {
	case l.inbox.oldest != nil:
		return l.inbox.oldest
	case thief != nil && thief.queue.newest != nil:
		return thief.queue.newest
	case l.withQueued.count() > 0:
		return l.victim(&l.withQueued, thief).queue.oldest
	}
	return l.crashed.oldest // only the parent gets this far, and there may be none
}

// pushJoins hands joins that no thief took to the relay that made them ready.
// A busy relay may not ask for days, and until then the results in the joins would pile up.
func (l *Level) pushJoins() {
	for _, j := range l.joins {
		c := j.by
		pending := j.piece.queue != nil
		if pending && c.relay && !c.rejoining && l.children[c.name] == c {
			l.grant(c, j.piece, 0)
		}
	}
	clear(l.joins)
	l.joins = l.joins[:0]
}

// sendSteals sends relays with spare work one steal for each piece that is wanted, here or by the parent.
func (l *Level) sendSteals(now time.Duration) {
	wanted := l.parked.demand
	if l.isRelay() {
		wanted += l.up.openSteals
	}
	for l.awaitedSteals < wanted && l.withSpare.count() > 0 {
		var thief *child
		if l.parked.first != nil {
			thief = l.parked.takeTurn()
		}
		l.sendSteal(l.victim(&l.withSpare, thief), thief, now)
	}
	if len(l.steals) > 0 {
		l.wakeAt(l.steals[0].expires)
	}
}

func (l *Level) sendSteal(victim, thief *child, now time.Duration) {
	s := &steal{thief: thief, expires: now + stealPatience}
	victim.steals = append(victim.steals, s)
	l.steals = append(l.steals, s)
	l.awaitedSteals++
	l.withSpare.set(victim.position, victim.spare > len(victim.steals))
	l.order(victim, lease.Order{Steal: true})
}

// closeSteals ends the n oldest steals from victim, and lets their thieves pick first.
func (l *Level) closeSteals(victim *child, n int) {
	n = min(max(n, 0), len(victim.steals))
	for _, s := range victim.steals[:n] {
		if !s.over && s.thief != nil && s.thief.demand > 0 {
			l.parked.moveToFront(s.thief)
		}
		l.stopAwaiting(s)
	}
	victim.steals = slices.Delete(victim.steals, 0, n)
}

func (l *Level) stopAwaiting(s *steal) {
	if !s.over {
		s.over = true
		l.awaitedSteals--
	}
}

// expireSteals stops counting on steals that have gone unanswered too long, so that other victims are asked.
// An expired steal stays on its victim's list, since the victim answers its steals in order.
func (l *Level) expireSteals(now time.Duration) {
	for len(l.steals) > 0 {
		oldest := l.steals[0]
		if !oldest.over && oldest.expires > now {
			return
		}
		l.stopAwaiting(oldest)
		l.steals[0] = nil
		l.steals = l.steals[1:]
	}
}
