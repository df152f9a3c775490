package deque

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
)

const (
	// reviewEvery is the least time between two searches for stragglers, each of which may read every lease.
	reviewEvery = 250 * time.Millisecond
	// A child is a straggler once it has been quiet for its pace, plus minQuiet, plus twice the
	// median child's longest leaf. Until a leaf has finished, unknownQuiet stands for the last two.
	minQuiet     = 2 * time.Second
	unknownQuiet = 10 * time.Minute
	// maxBackups is how many backup copies of one piece may be out at once.
	maxBackups = 3
	// checkAfter is how long past its pace a relay may be silent about a grant before it is asked whether that arrived.
	checkAfter = 5 * time.Second
)

// grantCheck is a grant that is not known to have arrived.
type grantCheck struct {
	to  *child
	id  lease.ID
	due time.Duration // when to ask; zero until the next Flush
}

// checkLater plans to ask c whether its grant of p arrived.
func (l *Level) checkLater(c *child, p *piece) {
	if c.relay {
		l.grantChecks = append(l.grantChecks, grantCheck{to: c, id: p.id})
	}
}

// checkGrants asks relays about the grants that they have long been silent about.
func (l *Level) checkGrants(now time.Duration) {
	for i := len(l.grantChecks) - 1; i >= 0 && l.grantChecks[i].due == 0; i-- {
		check := &l.grantChecks[i]
		check.due = now + checkAfter + check.to.pace
	}
	for len(l.grantChecks) > 0 {
		check := l.grantChecks[0]
		p := l.ledger.pieces[check.id]
		unreported := p != nil && p.holder == check.to
		// A child that is rejoining needn't be asked, since it lists all that it holds.
		if unreported && !check.to.rejoining {
			if check.due > now {
				l.wakeAt(check.due)
				return
			}
			l.order(check.to, lease.Order{Check: new(check.id)})
		}
		l.grantChecks = l.grantChecks[1:]
	}
}

// backUpStragglers gives copies of quiet relays' pieces to relays that would otherwise be idle.
func (l *Level) backUpStragglers(now time.Duration) {
	relayIsIdle := l.parked.first != nil && l.parked.first.relay
	workMayCome := l.withSpare.count() > 0 || l.awaitedSteals > 0
	if !relayIsIdle || workMayCome || l.Stalled() {
		return
	}
	if now < l.nextReview {
		l.wakeAt(l.nextReview)
		return
	}
	l.nextReview = now + reviewEvery
	usualLeaf := l.usualLeaf()
	l.copyForIdle(now, usualLeaf)
	patience := unknownQuiet
	if usualLeaf > 0 {
		patience = stragglesAfter(usualLeaf)
	}
	for _, c := range l.positions {
		if c != nil && len(c.held) > 0 {
			l.backUpIfQuiet(c, now, patience)
		}
	}
}

// backUpIfQuiet grants copies of c's pieces if c's next report is late by patience or more.
// Otherwise it asks for a Flush at the time when that will be so.
func (l *Level) backUpIfQuiet(c *child, now, patience time.Duration) {
	expected := c.lastActive + c.pace
	if due := expected + patience; due > now {
		l.wakeAt(max(due, l.nextReview))
		return
	}
	for _, p := range c.held {
		if len(p.backups) >= maxBackups || len(p.stakes) > 0 {
			continue
		}
		// Each further copy waits twice as long, in case the piece is simply long.
		wait := patience << min(p.backupsGiven, 10)
		if due := expected + wait; due > now {
			l.wakeAt(max(due, l.nextReview))
			continue
		}
		l.backUp(p, now-c.lastActive)
	}
}

// usualLeaf returns how long a long leaf takes, or zero if no leaf has finished.
// It goes by the median child, so that a slow one doesn't excuse itself.
func (l *Level) usualLeaf() time.Duration {
	var longest []time.Duration
	for _, c := range l.positions {
		if c != nil && c.longestLeaf > 0 {
			longest = append(longest, c.longestLeaf)
		}
	}
	if len(longest) == 0 {
		return 0
	}
	slices.Sort(longest)
	return longest[(len(longest)-1)/2]
}

// backUp grants a copy of p to a parked child. The copy stays mute for as long as p's holder has been quiet.
func (l *Level) backUp(p *piece, quiet time.Duration) {
	thief := l.parked.find(func(c *child) bool { return !c.holds(p) })
	if thief == nil {
		return
	}
	p.backupsGiven++
	l.stats.Backups++
	l.grant(thief, p, quiet)
	l.wakeAt(l.nextReview)
}
