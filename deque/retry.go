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
		untried := func(c *child) bool { return c != nil && !p.triedBy(c) }
		working := func(c *child) bool { return untried(c) && len(c.held) > 0 }
		switch thief := l.parked.find(untried); {
		case thief != nil:
			l.grant(thief, p, 0)
		case slices.ContainsFunc(l.seats, working): // it will ask
		case l.up != nil && p.trouble.Fresh:
			l.give(p)
		case l.parked.first == nil:
		case now < p.since+retryAfter && slices.ContainsFunc(l.seats, untried):
			l.wakeAt(p.since + retryAfter)
		default:
			l.grant(l.parked.turn(), p, 0)
		}
	}
}
