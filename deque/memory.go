package deque

import (
	"slices"
	"time"
)

// A crash may mean that the piece ran out of memory, and no level can tell. So a broker's level retries
// a crashed piece on a host whose slots are larger than the one that it crashed, as long as there is one.

// largerHostPatience is how long a piece waits for a larger host that isn't working for the job.
const largerHostPatience = 10 * time.Minute

// SetSlotMemory says what the slots on and below a child may use. A zero means that it is not known.
func (l *Level) SetSlotMemory(name string, least, most int64) {
	if c := l.children[name]; c != nil {
		c.leastMemory = least
		c.mostMemory = most
	}
}

// SetMostMemory says what the largest slot that the job could get may use, whether or not its host is a child yet.
func (l *Level) SetMostMemory(most int64) { l.mostMemory = most }

// memoryWanted returns the size of slot that the crashed piece p is to wait for, or zero if any will do.
// One more crash may fail a piece that has had two, so that one needs the largest.
func (l *Level) memoryWanted(p *piece) int64 {
	switch crashedWith := p.trouble.Memory; {
	case crashedWith == 0 || crashedWith >= l.mostMemory:
		return 0
	case p.trouble.Suspicion > 1:
		return l.mostMemory
	default:
		return crashedWith + 1
	}
}

// retryOnLargerHosts grants or holds back each crashed piece for which there is a larger host.
func (l *Level) retryOnLargerHosts(now time.Duration) {
	for l.tooLarge.oldest != nil {
		p := l.tooLarge.oldest
		l.dequeue(p)
		l.crashed.pushNewest(p)
	}
	l.stats.Seeks = 0
	var next *piece
	for p := l.crashed.oldest; p != nil; p = next {
		next = p.newer // read first, since p may leave the queue
		l.retryOnLargerHost(p, now)
	}
}

func (l *Level) retryOnLargerHost(p *piece, now time.Duration) {
	if l.isRelay() && p.trouble.Fresh && p.trouble.Memory > 0 {
		l.giveToParent(p) // only the home knows the largest host of all
		return
	}
	wanted := l.memoryWanted(p)
	if wanted == 0 {
		return
	}
	isLarge := func(c *child) bool { return c != nil && c.mostMemory >= wanted }
	if thief := l.parked.find(isLarge); thief != nil {
		l.grant(thief, p, 0)
		return
	}
	willAsk := slices.ContainsFunc(l.positions, func(c *child) bool { return isLarge(c) && c.willAsk() })
	if willAsk || now < p.since+largerHostPatience {
		l.dequeue(p)
		l.tooLarge.pushNewest(p)
		l.stats.Seeks = max(l.stats.Seeks, wanted)
	}
}
