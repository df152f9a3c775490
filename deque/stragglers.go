package deque

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/lease"
)

const (
	reviewEvery = 250 * time.Millisecond
	// A child is a straggler once it has been quiet for minQuiet more than twice
	// a usual host's longest leaf, or for unknownQuiet if no leaf has finished.
	minQuiet     = 2 * time.Second
	unknownQuiet = 10 * time.Minute
	maxBackups   = 3
	// checkAfter is when a child is asked whether a grant that it hasn't reported on arrived.
	checkAfter = 5 * time.Second
)

// stamp dates the events since the last Flush.
func (l *Level) stamp(now time.Duration) {
	for _, p := range l.unstamped {
		p.since = now
	}
	for _, c := range l.heard {
		c.heard = now
	}
	l.unstamped, l.heard = slices.Delete(l.unstamped, 0, len(l.unstamped)), l.heard[:0]
}

// review looks after the pieces of relays that have gone quiet. It reads every
// lease, so it runs a few times a second at most.
func (l *Level) review(now time.Duration) {
	if now < l.nextReview {
		l.wakeAt(l.nextReview)
		return
	}
	// Copies are for hosts that would otherwise be idle.
	idle := l.parked.first != nil && !l.Stalled() && l.askable.count() == 0 && len(l.asks) == 0
	patience := l.patience()
	for _, c := range l.seats {
		if c == nil || !c.relay {
			continue
		}
		l.nextReview = now + reviewEvery
		for _, p := range c.held {
			if p.unchecked && !c.rejoining && l.isDue(p.since+checkAfter, now) {
				p.unchecked = false
				l.order(c, lease.Order{Check: &p.id})
			}
			// Each further copy waits twice as long, in case the piece is simply long.
			if idle && len(p.backups) < maxBackups && l.isDue(c.heard+patience<<min(p.backedUp, 10), now) {
				l.backUp(p, now-c.heard)
			}
		}
	}
}

func (l *Level) isDue(t, now time.Duration) bool {
	if t > now {
		l.wakeAt(max(t, l.nextReview))
	}
	return t <= now
}

// patience goes by the median host, so that a slow one doesn't excuse itself.
func (l *Level) patience() time.Duration {
	var longest []time.Duration
	for _, c := range l.seats {
		if c != nil && c.longest > 0 {
			longest = append(longest, c.longest)
		}
	}
	if len(longest) == 0 {
		return unknownQuiet
	}
	slices.Sort(longest)
	return minQuiet + 2*longest[(len(longest)-1)/2]
}

// backUp grants a copy of p, which stays mute for as long as its holder has been quiet.
func (l *Level) backUp(p *piece, quiet time.Duration) {
	if thief := l.parked.find(func(c *child) bool { return !c.holds(p) }); thief != nil {
		p.backedUp++
		l.stats.Backups++
		l.grant(thief, p, quiet)
		l.wakeAt(l.nextReview)
	}
}
