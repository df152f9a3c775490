package deque

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
)

const (
	reviewEvery = 250 * time.Millisecond
	// A child is a straggler once it has been quiet for minQuiet more than its pace and
	// twice a usual host's longest leaf, or for unknownQuiet if no leaf has finished.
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

// check is a grant that is not known to have arrived.
type check struct {
	to  *child
	id  lease.ID
	due time.Duration // zero until the next Flush
}

func (l *Level) checkLater(c *child, p *piece) {
	if c.relay {
		l.checks = append(l.checks, check{to: c, id: p.id})
	}
}

func (l *Level) checkGrants(now time.Duration) {
	for i := len(l.checks) - 1; i >= 0 && l.checks[i].due == 0; i-- {
		l.checks[i].due = now + checkAfter + l.checks[i].to.pace
	}
	for ; len(l.checks) > 0; l.checks = l.checks[1:] {
		// A child that rejoins lists what it holds instead.
		switch c, p := l.checks[0], l.ledger.pieces[l.checks[0].id]; {
		case p == nil || p.holder != c.to || c.to.rejoining:
		case c.due > now:
			l.wakeAt(c.due)
			return
		default:
			l.order(c.to, lease.Order{Check: &c.id})
		}
	}
}

// review gives copies of quiet relays' pieces to children that would otherwise be
// idle. It reads every lease, so it runs a few times a second at most.
func (l *Level) review(now time.Duration) {
	if l.parked.first == nil || !l.parked.first.relay || l.Stalled() || l.askable.count() > 0 || l.awaited > 0 {
		return
	}
	if now < l.nextReview {
		l.wakeAt(l.nextReview)
		return
	}
	l.nextReview = now + reviewEvery
	patience := l.patience()
	for _, c := range l.seats {
		if c == nil || !l.isDue(c.heard+c.pace+patience, now, len(c.held) > 0) {
			continue
		}
		for _, p := range c.held {
			// Each further copy waits twice as long, in case the piece is simply long.
			if l.isDue(c.heard+c.pace+patience<<min(p.backedUp, 10), now, len(p.backups) < maxBackups) {
				l.backUp(p, now-c.heard)
			}
		}
	}
}

// isDue also sets the alarm for a time that matters and is yet to come.
func (l *Level) isDue(t, now time.Duration, matters bool) bool {
	if matters && t > now {
		l.wakeAt(max(t, l.nextReview))
	}
	return matters && t <= now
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
