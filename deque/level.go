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
	mint   lease.Mint
	ledger ledger
	up     *uplink // nil at the home

	inbox    queue // pending pieces that no child published: roots, joins, re-queued work
	crashed  queue // pending pieces that should go to another host
	children map[string]*child
	seats    []*child // nil where a child has left
	vacant   []int
	stocked  seatSet // children with pieces in their queue here
	askable  seatSet // children with more spare work of their own than open steals
	parked   thieves
	asks     []*ask // oldest first
	awaited  int    // the asks that are still counted on
	leases   int    // pieces with a holder
	checks   []check
	touched  []*child
	joins    []freshJoin

	// Events carry no time, so the next Flush dates them.
	unstamped  []*piece
	heard      []*child
	nextReview time.Duration

	allow  func([]lease.Commit) bool
	paused bool
	stats  Stats
	out    Effects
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
	Roots    int  // unfinished trees
	Size     int  // bytes charged to the ledger
	Backlog  int  // the part of Size that is pending
	Spare    bool // another slot would find work
	Steals   uint64
	Missed   uint64 // steals that found nothing
	Requeued uint64
	Backups  uint64 // at this level only
}

// NewHome returns the level that decides a job. The seed must be random: it
// also keeps the level's IDs apart from all others.
func NewHome(policy Policy, seed uint64) *Level {
	return &Level{
		policy:   policy,
		rand:     rand.New(rand.NewPCG(seed, 0)),
		mint:     lease.Mint{Origin: seed},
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

// Add gives the home a root piece, and returns that.
func (l *Level) Add(work []byte) lease.Node {
	root := lease.Node{ID: l.mint.Next(), Data: work}
	l.log(lease.Change{Root: &root})
	l.inbox.pushNewest(l.ledger.plant(root))
	return root
}

// Guard makes a home refuse each update whose commits allow doesn't, and run its work again.
// The owner must make the writes of one update before it passes on the next.
func (l *Level) Guard(allow func([]lease.Commit) bool) { l.allow = allow }

// Pause withholds acknowledgements, or resumes them. Without them the levels
// below stall, which bounds the results that wait for a slow client.
func (l *Level) Pause(paused bool) { l.paused = paused }

// Stalled reports whether the levels below should wait before they produce more.
func (l *Level) Stalled() bool {
	return l.paused || l.up != nil && l.up.unackedSize > window
}

// Stats returns the current figures.
func (l *Level) Stats() Stats {
	s := l.stats
	s.Roots, s.Size, s.Backlog = len(l.ledger.roots), l.ledger.size, l.inbox.size
	s.Spare = l.spare() > 0
	return s
}

// Flush schedules on the events so far and returns what follows from them.
func (l *Level) Flush(now time.Duration) Effects {
	l.stamp(now)
	l.expireAsks(now)
	l.retryCrashed(now)
	l.serveThieves()
	l.pushJoins()
	if l.up != nil {
		l.serveParent()
	}
	l.askVictims(now)
	l.stamp(now)
	l.checkGrants(now)
	l.review(now)
	l.stamp(now)
	if l.up != nil {
		l.reportUp(now)
	}
	l.acknowledge()
	out := l.out
	l.out = Effects{}
	return out
}

func (l *Level) spare() int {
	return l.inbox.count + l.crashed.count + l.stocked.count() + l.askable.count()
}

func (l *Level) order(c *child, o lease.Order) {
	if pace := l.pace(); c.relay && (pace > c.pace+c.pace/2 || pace < c.pace-c.pace/3) {
		c.pace, o.Pace = pace, pace
	}
	l.out.Orders = append(l.out.Orders, Addressed{c.name, o})
}

func (l *Level) wakeAt(t time.Duration) {
	if l.out.Wake == 0 || t < l.out.Wake {
		l.out.Wake = t
	}
}
