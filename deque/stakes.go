package deque

import (
	"cmp"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/ordered"
	"github.com/javelin/javelin/internal/protocol/lease"
)

// A leaf that runs for hours reports nothing meanwhile, so its host says what it has at stake. This file keeps
// those stakes, and passes them up. copies.go acts on them.

// The bounds on a child's word on its speed, in usual cores.
const (
	leastSpeed = 0.01
	mostSpeed  = 16
)

// stake is what one holder of a piece would lose. Either all of a piece's holders have one, or none has.
type stake struct {
	by *child
	// told is false while the holder has said nothing, as when it has only just begun.
	told   bool
	frozen bool
	speed  float64 // in usual cores
	// The leaf had run for ran at the time at, which for a frozen one is when it stopped.
	ran, at time.Duration
}

// stakeBook is what a level knows of its long leaves.
type stakeBook struct {
	pieces  ordered.Set[*piece]
	undated []*stake
	// everRelayed says that a relay has told of a stake, and so that the job's leaves may be long.
	everRelayed bool
	// emptied are the absent children that may have lost their last lease.
	emptied []*child

	nextReview time.Duration
	// As of the last review: the frozen pieces that have waited their longest, and whether any deserves an idle slot.
	overdue   []*piece
	wantsSlot bool
}

func (s *stake) ranBy(now time.Duration) time.Duration {
	if s.frozen {
		return s.ran
	}
	return s.ran + now - s.at
}

// workBy is the time that a usual core would take to get as far.
func (s *stake) workBy(now time.Duration) time.Duration {
	return time.Duration(float64(s.ranBy(now)) * s.speed)
}

// SpeedOf reads a speed in percent, such as a stake's, as a number of usual cores.
func SpeedOf(percent int) float64 {
	return min(max(float64(cmp.Or(percent, 100))/100, leastSpeed), mostSpeed)
}

func (p *piece) stakeOf(c *child) *stake {
	for _, s := range p.stakes {
		if s.by == c {
			return s
		}
	}
	return nil
}

// isFrozen reports whether p is held, but runs nowhere.
func (p *piece) isFrozen() bool {
	return len(p.stakes) > 0 && !slices.ContainsFunc(p.stakes, func(s *stake) bool { return !s.frozen })
}

// leader returns the stake with most work among those that are frozen, or among those that aren't. It may be nil.
func (p *piece) leader(frozen bool, now time.Duration) (best *stake) {
	for _, s := range p.stakes {
		if s.frozen == frozen && (best == nil || s.workBy(now) > best.workBy(now)) {
			best = s
		}
	}
	return best
}

// willAsk reports whether c is at work on a piece, and so will ask for another.
func (c *child) willAsk() bool {
	return slices.ContainsFunc(c.held, func(p *piece) bool {
		s := p.stakeOf(c)
		return s == nil || !s.frozen
	})
}

// NoteStake takes in a slot's stake. A relay's come with its reports.
func (l *Level) NoteStake(name string, told lease.Stake) {
	if c := l.children[name]; c != nil {
		l.noteStake(c, told)
	}
}

func (l *Level) noteStake(c *child, told lease.Stake) {
	p := l.ledger.pieces[told.ID]
	if p == nil || !c.holds(p) || told.Ran <= 0 && len(p.stakes) == 0 {
		return
	}
	if len(p.stakes) == 0 {
		l.stakes.pieces.Add(p)
		l.addStake(p.holder, p)
		for _, other := range p.backups {
			l.addStake(other, p)
		}
	}
	l.stakes.everRelayed = l.stakes.everRelayed || c.relay
	s := p.stakeOf(c)
	s.told = told.Ran > 0
	s.frozen = s.told && told.Frozen
	s.speed = SpeedOf(told.Speed)
	s.ran = min(max(told.Ran, 0), maxLeafTime)
	l.stakes.undated = append(l.stakes.undated, s)
	l.stakesChanged(p)
}

// addStake is for a holder that has told of none.
func (l *Level) addStake(c *child, p *piece) {
	s := &stake{by: c, speed: c.rating.speed()}
	p.stakes = append(p.stakes, s)
	l.stakes.undated = append(l.stakes.undated, s)
}

// dropStake is for a lease that has ended.
func (l *Level) dropStake(c *child, p *piece) {
	if c.away {
		l.stakes.emptied = append(l.stakes.emptied, c)
	}
	if len(p.stakes) > 0 {
		p.stakes = slices.DeleteFunc(p.stakes, func(s *stake) bool { return s.by == c })
		l.stakesChanged(p)
	}
}

// stakesChanged makes p an ordinary piece again if no holder has anything to lose, and has a relay tell its parent.
func (l *Level) stakesChanged(p *piece) {
	if !slices.ContainsFunc(p.stakes, func(s *stake) bool { return s.told }) {
		p.stakes = nil
		l.stakes.pieces.Delete(p)
	}
	if l.isRelay() {
		l.up.restaked.Add(p)
	}
}

// Lose is Detach for a child that may come back. It keeps the leases in which it has a stake, as frozen ones.
func (l *Level) Lose(name string) {
	c := l.children[name]
	if c == nil {
		return
	}
	var unstaked []*piece
	for _, p := range slices.Concat(c.held, c.backups) {
		switch s := p.stakeOf(c); {
		case s == nil || !s.told:
			unstaked = append(unstaked, p)
		case !s.frozen:
			s.ran = s.ranBy(l.now)
			s.frozen = true
			l.stakes.undated = append(l.stakes.undated, s)
			l.stakesChanged(p)
		}
	}
	if len(unstaked) == len(c.held)+len(c.backups) {
		l.Detach(name)
		return
	}
	l.emptyQueue(c)
	l.takeBack(c, unstaked)
	l.unlink(c)
	c.rejoining = true
	c.away = true
}

// IsAway reports whether a child has been lost, and still has leases.
func (l *Level) IsAway(name string) bool {
	c := l.children[name]
	return c != nil && c.away
}

// forgetEmptied detaches the absent children that have nothing left to come back to.
func (l *Level) forgetEmptied() {
	emptied := l.stakes.emptied
	l.stakes.emptied = nil
	for _, c := range emptied {
		if c.away && l.children[c.name] == c && len(c.held)+len(c.backups) == 0 {
			l.Detach(c.name)
		}
	}
}

// HasStakes reports whether some leaf at or below this level is long.
func (l *Level) HasStakes() bool { return l.stakes.pieces.Len() > 0 }

// Frozen counts the pieces that are held but run nowhere, and reports whether they are all the work that is left.
func (l *Level) Frozen() (pieces int, areAll bool) {
	for _, p := range l.stakes.pieces.Keys() {
		if p.isFrozen() {
			pieces++
		}
	}
	return pieces, pieces > 0 && pieces == l.leases && l.spare() == 0
}

// frozenSlots counts those among the children. A level has either slots or relays.
func (l *Level) frozenSlots() int {
	if l.stakes.everRelayed {
		return 0
	}
	pieces, _ := l.Frozen()
	return pieces
}

// takeStakes returns those that a relay's parent is yet to hear of. The parent must know each piece by its ID,
// so any that is still inside a tree is reported first.
func (l *Level) takeStakes(now time.Duration) (stakes []lease.Stake) {
	u := l.up
	if u.state == linkNew {
		for _, p := range l.stakes.pieces.Keys() {
			u.restaked.Add(p)
		}
	}
	for _, p := range u.restaked.Take() {
		if l.ledger.pieces[p.id] != p || !p.isWork() {
			continue
		}
		if len(p.stakes) > 0 && p.root.dirty > 0 {
			l.reportTree(p.root)
		}
		stakes = append(stakes, p.summary(now))
	}
	return stakes
}

// summary is the one stake by which a relay stands for all of p's holders.
func (p *piece) summary(now time.Duration) lease.Stake {
	s := p.leader(p.isFrozen(), now)
	if s == nil {
		return lease.Stake{ID: p.id}
	}
	return lease.Stake{ID: p.id, Ran: max(s.ranBy(now), 1), Speed: int(s.speed*100 + 0.5), Frozen: s.frozen}
}
