package deque

import (
	"slices"
	"time"
)

const (
	// maxTried is how many of the relays under which a piece has crashed are remembered.
	maxTried = 16
	// retryAfter gives a host that is just starting the time to ask for a piece that crashed elsewhere.
	retryAfter = time.Second
)

// justCrashed reports whether p has crashed a slot, and has not been granted again since.
func (p *piece) justCrashed() bool { return p.trouble != nil && p.trouble.Fresh }

// queueFor returns the queue in which p is to wait: that of the crashed pieces, or else usual.
// A crashed piece's wait starts now.
func (l *Level) queueFor(p *piece, usual *queue) *queue {
	if p.trouble != nil && (p.trouble.Fresh || len(p.trouble.Tried) > 0) {
		l.undatedPieces = append(l.undatedPieces, p)
		return &l.crashed
	}
	return usual
}

// noteCrash records that p has crashed under c.
func (p *piece) noteCrash(c *child) {
	p.trouble = new(*p.trouble) // a copy, since the child's report shares the record
	p.trouble.Memory = max(p.trouble.Memory, c.leastMemory)
	tried := p.trouble.Tried
	if c.relay && !slices.Contains(tried, c.name) {
		excess := max(0, len(tried)+1-maxTried)
		p.trouble.Tried = append(slices.Clone(tried[excess:]), c.name)
	}
}

// crashedUnder reports whether p has crashed under c. A crash in one slot counts against all slots of its host.
func (p *piece) crashedUnder(c *child) bool {
	return slices.Contains(p.trouble.Tried, c.name) || (p.trouble.Fresh && !c.relay)
}

// retryCrashed runs each piece that has crashed on another host, where there is one.
func (l *Level) retryCrashed(now time.Duration) {
	var next *piece
	for p := l.crashed.oldest; p != nil; p = next {
		next = p.newer // read first, since a retry may take p out of the queue
		l.retry(p, now)
	}
}

// childTest says whether a child is of some kind, for a piece that has crashed.
type childTest func(c *child, p *piece) bool

// The kinds of children for a piece that has crashed, best first. A piece must not use up its tries
// on hosts that crash whatever they are given, so a relay that has finished a leaf ranks high.
var (
	goodForRetry = []childTest{
		func(c *child, p *piece) bool { return !p.crashedUnder(c) && c.hasFinishedLeaf() },
		func(c *child, p *piece) bool { return !p.crashedUnder(c) && c.relay && !c.crashing && len(c.held) > 0 },
	}
	fairForRetry = []childTest{
		func(c *child, p *piece) bool { return !p.crashedUnder(c) && !c.crashing && c.demand > 0 },
		func(c *child, _ *piece) bool { return c.hasFinishedLeaf() },
		func(c *child, p *piece) bool { return !p.crashedUnder(c) && c.demand > 0 },
	}
)

func (c *child) hasFinishedLeaf() bool { return c.relay && c.longestLeaf > 0 }

// retry grants the crashed piece p to the best kind of child that there is, or leaves it queued for such a child.
func (l *Level) retry(p *piece, now time.Duration) {
	placed := l.grantOrWait(p, now, goodForRetry)
	if placed {
		return
	}
	if l.isRelay() && p.trouble.Fresh {
		l.giveToParent(p) // which has more hosts to choose from
		return
	}
	placed = l.grantOrWait(p, now, fairForRetry)
	if placed || l.parked.first == nil {
		return
	}
	// The piece has crashed under every child that wants work. Any other child gets a moment to ask.
	untried := func(c *child) bool { return c != nil && !p.crashedUnder(c) }
	if now < p.since+retryAfter && slices.ContainsFunc(l.positions, untried) {
		l.wakeAt(p.since + retryAfter)
		return
	}
	l.grant(l.parked.takeTurn(), p, 0)
}

// grantOrWait goes through the kinds of children in order. It stops at the first of which a child is
// parked, and so gets p, or will ask for work later. It reports whether there was such a kind.
func (l *Level) grantOrWait(p *piece, now time.Duration, kinds []childTest) bool {
	for _, isOfKind := range kinds {
		thief := l.parked.find(func(c *child) bool { return isOfKind(c, p) })
		if thief != nil {
			l.grant(thief, p, 0)
			return true
		}
		for _, c := range l.positions {
			if c == nil || !isOfKind(c, p) {
				continue
			}
			if c.willAsk() {
				return true
			}
			if now < c.lastActive+retryAfter { // its next request may be on its way
				l.wakeAt(c.lastActive + retryAfter)
				return true
			}
		}
	}
	return false
}
