package deque

import (
	"math/rand/v2"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
)

// Level is one job's scheduler at one level. It is not safe for concurrent use.
// Times are durations since any fixed instant.
type Level struct {
	policy Policy
	rand   *rand.Rand
	ids    lease.Mint
	ledger ledger
	up     *uplink // nil at the home

	// The pending pieces that are in no child's queue.
	inbox   queue // roots, joins and re-queued work
	crashed queue // pieces that have crashed a slot, and should go to another host
	// tooLarge has the crashed pieces that wait for a host with more memory. They are no spare work for others.
	tooLarge queue

	children  map[string]*child
	positions []*child // the children by position; nil where one has left
	vacant    []int    // the positions that are nil
	leases    int      // how many pieces have a holder

	// Who wants work, and who has it.
	parked        thieves
	withQueued    childSet // the children that have pieces in their queue at this level
	withSpare     childSet // the relays that have more spare work of their own than open steals
	steals        []*steal // the steals that were sent to children, oldest first
	awaitedSteals int      // how many of the steals are neither answered nor expired

	stakes stakeBook
	now    time.Duration // of the latest Flush

	// What a later Flush must see to.
	grantChecks   []grantCheck // oldest first
	toAcknowledge []*child
	joins         []readyJoin
	nextReview    time.Duration // the earliest time for the next search for stragglers

	// Events carry no time, so the next Flush sets piece.since and child.lastActive for these.
	undatedPieces   []*piece
	undatedChildren []*child

	allow      func([]lease.Commit) bool // set by Guard
	ranking    *ranking                  // set by Rank
	paused     bool                      // set by Pause
	mostMemory int64                     // set by SetMostMemory
	stats      Stats
	out        Effects // what the next Flush returns
}

// Effects is what the owner of a Level must do after a Flush.
type Effects struct {
	Orders  []Addressed    // to children, in order
	Reports []lease.Report // to a relay's parent, in order
	Yield   lease.Yield    // at the home: what has just been decided
	Changes []lease.Change // at the home: what happened to the ledger
	Result  []byte         // at the home: the result of a root that has just finished
	// Wake, unless zero, is when to flush again if nothing else happens.
	Wake time.Duration
}

// Addressed is an order and the child it is for.
type Addressed struct {
	Child string
	Order lease.Order
}

// Stats describes a Level. The counts include the levels below it.
type Stats struct {
	Roots    int    // unfinished trees
	Size     int    // bytes charged to the ledger
	Backlog  int    // the part of Size that is pending
	Spare    bool   // another slot would find work
	Seeks    int64  // unless zero, a crashed piece waits for a slot with this much memory
	Steals   uint64 // pieces that one child published and another took
	Missed   uint64 // steals that found nothing
	Requeued uint64 // pieces that were queued again because their holder lost them, or copied because it stands still
	Backups  uint64 // backup copies granted, at this level only
}

// NewHome returns the level that decides a job. The seed must be random: it
// also keeps the level's IDs apart from all others.
func NewHome(policy Policy, seed uint64) *Level {
	return &Level{
		policy:   policy,
		rand:     rand.New(rand.NewPCG(seed, 0)),
		ids:      lease.Mint{Origin: seed},
		ledger:   newLedger(),
		children: map[string]*child{},
	}
}

// NewRelay returns a level below the home. It is silent until Connect.
func NewRelay(policy Policy, seed uint64) *Level {
	l := NewHome(policy, seed)
	l.up = &uplink{pace: minPace}
	return l
}

func (l *Level) isRelay() bool { return l.up != nil }

// Add gives the home a root piece with this work, and returns the piece.
func (l *Level) Add(work []byte) lease.Node { return l.AddRanked(work, 0) }

// AddRanked is Add with a priority, which counts only after Rank.
func (l *Level) AddRanked(work []byte, priority int) lease.Node {
	root := lease.Node{ID: l.ids.Next(), Data: work}
	if l.IsRanked() {
		root.Priority = priority
		l.ranking.noteRoot(priority)
	}
	l.logChange(lease.Change{Root: &root})
	l.inbox.pushNewest(l.ledger.addRoot(root))
	return root
}

// Guard makes a home ask allow about the commits of each update. If the answer is no, the home refuses the
// update and runs its work again. The owner must make the writes of one update before it passes on the next.
func (l *Level) Guard(allow func([]lease.Commit) bool) { l.allow = allow }

// Pause withholds acknowledgements, or resumes them. Without them the levels
// below stall, which bounds the results that wait for a slow client.
func (l *Level) Pause(paused bool) { l.paused = paused }

// Stalled reports whether the levels below should wait before they produce more.
func (l *Level) Stalled() bool {
	return l.paused || (l.isRelay() && l.up.unackedSize > window)
}

// Stats returns the current figures.
func (l *Level) Stats() Stats {
	s := l.stats
	s.Roots = len(l.ledger.roots)
	s.Size = l.ledger.size
	s.Backlog = l.inbox.size
	s.Spare = l.spare() > 0 || l.stakes.wantsSlot
	return s
}

// Flush schedules on the events so far and returns what follows from them.
func (l *Level) Flush(now time.Duration) Effects {
	l.now = now
	l.dateEvents(now)
	l.expireSteals(now)
	l.reviewStakes(now)
	l.copyOverdue()
	l.retryOnLargerHosts(now)
	l.retryCrashed(now)
	l.serveThieves()
	l.pushJoins()
	if l.isRelay() {
		l.serveParent()
	}
	if l.IsRanked() {
		l.stealOutranked(now)
	}
	l.sendSteals(now)
	l.dateEvents(now) // the grants just made, so that their holders don't look like stragglers
	l.checkGrants(now)
	l.backUpStragglers(now)
	l.dateEvents(now) // the grants of backup copies
	l.forgetEmptied()
	if l.isRelay() {
		l.reportUp(now)
	}
	l.acknowledge()
	out := l.out
	l.out = Effects{}
	return out
}

// dateEvents gives the time now to the leases and updates that have none yet.
func (l *Level) dateEvents(now time.Duration) {
	for _, p := range l.undatedPieces {
		p.since = now
	}
	for _, c := range l.undatedChildren {
		c.lastActive = now
	}
	for _, s := range l.stakes.undated {
		s.at = now
	}
	l.stakes.undated = nil
	clear(l.undatedPieces) // so that the data of finished pieces can be collected
	l.undatedPieces = l.undatedPieces[:0]
	l.undatedChildren = l.undatedChildren[:0]
}

// spare returns how many steals from this level would find work, at least.
func (l *Level) spare() int {
	spare := l.inbox.count + l.withQueued.count() + l.withSpare.count()
	// A relay that is asking for work doesn't offer the crashed pieces that wait here for a better child.
	// Its parent would steal them to meet that very request, and their wait would start again each time.
	if !l.isRelay() || l.parked.first == nil {
		spare += l.crashed.count
	}
	return spare
}

// order queues o for c. The pace rides along when it is off by a factor of 1.5 from what c was last told.
func (l *Level) order(c *child, o lease.Order) {
	pace := l.pace()
	drifted := pace > c.pace+c.pace/2 || pace < c.pace-c.pace/3
	if c.relay && drifted {
		c.pace = pace
		o.Pace = pace
	}
	l.out.Orders = append(l.out.Orders, Addressed{Child: c.name, Order: o})
}

// wakeAt asks the owner for a Flush no later than t.
func (l *Level) wakeAt(t time.Duration) {
	if l.out.Wake == 0 || t < l.out.Wake {
		l.out.Wake = t
	}
}
