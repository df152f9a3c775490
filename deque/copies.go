package deque

import (
	"cmp"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
)

// A copy of a long leaf starts from nothing, so it is made only when it is worth the work at stake. The first holder
// keeps its lease meanwhile, and whichever finishes first counts.

const (
	// A frozen leaf is copied to an idle slot after an eighth of the work at stake, up to an hour. It is copied ahead
	// of other work after sixteen times that work, up to a day.
	idleWaitDivisor = 8
	longestIdleWait = time.Hour
	busyWaitFactor  = 16
	longestBusyWait = 24 * time.Hour

	// unknownLongLeaf is how long a leaf may run before it is a straggler, while none has finished.
	unknownLongLeaf = 6 * time.Hour
	// A run is outclassed by one that is expected to finish this many times as soon.
	outclassed = 1.5
	// provenAfter is how long a copy must have run before a run that is further on is given up for it.
	provenAfter = time.Minute
	// maxHolders bounds a piece's leases, most of which may be frozen.
	maxHolders = 8
)

// IdleWait is how long a frozen leaf with so much work is waited for while a slot is idle.
func IdleWait(work time.Duration) time.Duration { return min(work/idleWaitDivisor, longestIdleWait) }

// BusyWait is how long it is waited for while there is other work.
func BusyWait(work time.Duration) time.Duration {
	return min(work, longestBusyWait/busyWaitFactor) * busyWaitFactor
}

// copyDue returns when the frozen piece p is to be copied, given how long to wait for each stake.
func (l *Level) copyDue(p *piece, wait func(work time.Duration) time.Duration) (due time.Duration) {
	for _, s := range p.stakes {
		patience := wait(s.workBy(l.now))
		if l.isRelay() {
			patience /= 2 // or its parent would make a copy at the same moment
		}
		due = max(due, s.at+patience)
	}
	return due
}

// reviewStakes finds the frozen pieces that have waited long enough, and ends the runs that are no longer worth their slots.
func (l *Level) reviewStakes(now time.Duration) {
	book := &l.stakes
	if !book.everRelayed || now < book.nextReview {
		return
	}
	book.nextReview = now + reviewEvery
	book.overdue = nil
	book.wantsSlot = false
	var contested []*piece
	for _, p := range book.pieces.Keys() {
		if !p.isFrozen() {
			if len(p.stakes) > 1 {
				contested = append(contested, p)
			}
			continue
		}
		deservesIdleSlot := now >= l.copyDue(p, IdleWait)
		book.wantsSlot = book.wantsSlot || deservesIdleSlot
		outranksQueue := l.inbox.oldest != nil && p.priority > l.inbox.oldest.priority
		if now >= l.copyDue(p, BusyWait) || deservesIdleSlot && outranksQueue {
			book.overdue = append(book.overdue, p)
		}
	}
	if len(contested) > 0 {
		usualLeaf := l.usualLeaf()
		for _, p := range contested {
			l.trim(p, usualLeaf)
		}
	}
}

// copyOverdue serves thieves with the frozen pieces that may wait no longer.
func (l *Level) copyOverdue() {
	for len(l.stakes.overdue) > 0 && l.parked.first != nil {
		p := l.stakes.overdue[0]
		l.stakes.overdue = l.stakes.overdue[1:]
		if p.isFrozen() {
			l.copyStaked(p)
		}
	}
}

// copyForIdle gives idle relays the long leaves that deserve a copy, first those that have furthest to go.
func (l *Level) copyForIdle(now, usualLeaf time.Duration) {
	best := l.parked.best(len(l.children), func(*child) bool { return true })
	if best == nil {
		return
	}
	var deserving []*piece
	for _, p := range l.stakes.pieces.Keys() {
		if l.deservesCopy(p, usualLeaf, best) {
			deserving = append(deserving, p)
		}
	}
	progress := func(p *piece) time.Duration { return p.leader(p.isFrozen(), now).workBy(now) }
	slices.SortStableFunc(deserving, func(a, b *piece) int { return cmp.Compare(progress(a), progress(b)) })
	for _, p := range deserving {
		if best.demand == 0 {
			best = l.parked.best(len(l.children), func(*child) bool { return true })
		}
		if best == nil {
			return
		}
		if l.deservesCopy(p, usualLeaf, best) {
			l.copyStaked(p)
		}
	}
}

// deservesCopy reports whether p has been frozen for too long, runs far longer than is usual, or would end much
// sooner on an idle child. Otherwise it asks for a Flush at the time when that may be so.
func (l *Level) deservesCopy(p *piece, usualLeaf time.Duration, idle *child) bool {
	if p.isFrozen() {
		return l.isDue(l.copyDue(p, IdleWait))
	}
	running := p.running()
	leader := p.leader(false, l.now)
	if running == 1 && !idle.holds(p) && !p.hasCrashedAside {
		length := l.guessLength(p, usualLeaf)
		if outclassed*length.Seconds()/idle.rating.worth() < leader.secondsLeft(length, l.now) {
			return true
		}
	}
	// Each further copy waits twice as long, in case the leaf is simply long.
	allowed := stragglesAfter(usualLeaf) << min(p.backupsGiven, 10)
	return running <= maxBackups && l.isDue(l.now+allowed-leader.ranBy(l.now))
}

func (l *Level) isDue(due time.Duration) bool {
	if due > l.now {
		l.wakeAt(max(due, l.nextReview))
	}
	return due <= l.now
}

func stragglesAfter(usualLeaf time.Duration) time.Duration {
	if usualLeaf == 0 {
		return unknownLongLeaf
	}
	return minQuiet + 2*usualLeaf
}

func (p *piece) running() (count int) {
	for _, s := range p.stakes {
		if !s.frozen {
			count++
		}
	}
	return count
}

// guessLength is the work that p's leaf is taken to need: what is usual or, past that, as much again as it has had.
func (l *Level) guessLength(p *piece, usualLeaf time.Duration) time.Duration {
	work := p.leader(false, l.now).workBy(l.now)
	if usualLeaf > work {
		return usualLeaf
	}
	return 2*work + provenAfter
}

// secondsLeft is how long a run is expected to take yet, with its host's absences, if its leaf has this length.
func (s *stake) secondsLeft(length, now time.Duration) float64 {
	return (length - s.workBy(now)).Seconds() / (s.speed * s.by.rating.presence())
}

// copyStaked grants p to the best thief that doesn't hold it. The copy is mute until it has caught up.
func (l *Level) copyStaked(p *piece) {
	thief := l.parked.best(len(l.children), func(c *child) bool { return !c.holds(p) })
	if thief == nil {
		return
	}
	work := func(s *stake) time.Duration { return s.workBy(l.now) }
	byWork := func(a, b *stake) int { return cmp.Compare(work(a), work(b)) }
	catchUp := time.Duration(float64(work(slices.MaxFunc(p.stakes, byWork))) / thief.rating.speed())
	if len(p.stakes) >= maxHolders {
		l.revoke(slices.MinFunc(p.stakes, byWork).by, p)
	}
	if p.isFrozen() {
		l.stats.Requeued++
	} else {
		l.stats.Backups++
		p.backupsGiven++
	}
	// The copy may be the one that goes on for hours, so a restarted home must know of it.
	l.logChange(lease.Change{Lease: new(p.id), Holder: thief.name})
	l.grant(thief, p, catchUp)
}

// trim ends the runs of p that have little chance to finish first. While other work waits, one run is enough.
func (l *Level) trim(p *piece, usualLeaf time.Duration) {
	if p.leader(false, l.now).ranBy(l.now) > stragglesAfter(usualLeaf) {
		return // it may be stuck, and its copies are the remedy
	}
	length := l.guessLength(p, usualLeaf)
	left := func(s *stake) float64 { return s.secondsLeft(length, l.now) }
	running := slices.DeleteFunc(slices.Clone(p.stakes), func(s *stake) bool { return s.frozen })
	best := slices.MinFunc(running, func(a, b *stake) int { return cmp.Compare(left(a), left(b)) })
	for _, s := range running {
		isSettled := s.workBy(l.now) < best.workBy(l.now) || best.ranBy(l.now) >= provenAfter
		isSpare := l.inbox.count > 0 || left(s) > outclassed*left(best)
		if s != best && best.told && isSettled && isSpare {
			l.revoke(s.by, p)
		}
	}
}

// revoke ends one of several leases on p.
func (l *Level) revoke(c *child, p *piece) {
	l.release(c, p)
	l.order(c, lease.Order{Revoke: []lease.ID{p.id}})
}
