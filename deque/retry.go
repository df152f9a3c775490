package deque

import (
	"slices"
	"time"
)

const (
	maxTried = 16
	// retryAfter gives a host that is just starting the time to ask for a piece that crashed elsewhere.
	retryAfter = time.Second
)

// queueFor returns where p waits: with the pieces that have crashed, or else in usual.
func (l *Level) queueFor(p *piece, usual *queue) *queue {
	if p.trouble != nil && (p.trouble.Fresh || len(p.trouble.Tried) > 0) {
		l.unstamped = append(l.unstamped, p)
		return &l.crashed
	}
	return usual
}

// blame notes that p has crashed under c.
func (p *piece) blame(c *child) {
	p.trouble = new(*p.trouble)
	if tried := p.trouble.Tried; c.relay && !slices.Contains(tried, c.name) {
		p.trouble.Tried = append(slices.Clone(tried[max(0, len(tried)-maxTried+1):]), c.name)
	}
}

// triedBy counts a crash in one slot against all slots of its host.
func (p *piece) triedBy(c *child) bool {
	return slices.Contains(p.trouble.Tried, c.name) || p.trouble.Fresh && !c.relay
}

// retryCrashed runs each piece that has crashed on another host, where there is one.
func (l *Level) retryCrashed(now time.Duration) {
	for p, next := l.crashed.oldest, (*piece)(nil); p != nil; p = next {
		next = p.newer
		l.retry(p, now)
	}
}

// retry waits for the best kind of child that is at work. A piece must not use
// up its tries on hosts that crash whatever they are given.
func (l *Level) retry(p *piece, now time.Duration) {
	untried := func(c *child) bool { return c != nil && !p.triedBy(c) }
	proven := func(c *child) bool { return c != nil && c.relay && c.longest > 0 }
	switch {
	case l.placeWith(p, now, func(c *child) bool { return untried(c) && proven(c) }):
	case l.placeWith(p, now, func(c *child) bool { return untried(c) && c.relay && !c.crashing && len(c.held) > 0 }):
	case l.up != nil && p.trouble.Fresh:
		l.give(p)
	case l.placeWith(p, now, func(c *child) bool { return untried(c) && !c.crashing && c.hunger > 0 }):
	case l.placeWith(p, now, proven):
	case l.placeWith(p, now, func(c *child) bool { return untried(c) && c.hunger > 0 }):
	case l.parked.first == nil:
	case now < p.since+retryAfter && slices.ContainsFunc(l.seats, untried):
		l.wakeAt(p.since + retryAfter)
	default:
		l.grant(l.parked.turn(), p, 0)
	}
}

// placeWith grants p to a child that suits, and also reports true if one will ask soon enough.
func (l *Level) placeWith(p *piece, now time.Duration, suits func(*child) bool) bool {
	if thief := l.parked.find(suits); thief != nil {
		l.grant(thief, p, 0)
		return true
	}
	return slices.ContainsFunc(l.seats, func(c *child) bool {
		switch {
		case !suits(c):
			return false
		case len(c.held) == 0 && now < c.heard+retryAfter: // its next request may be on its way
			l.wakeAt(c.heard + retryAfter)
			return true
		}
		return len(c.held) > 0
	})
}
