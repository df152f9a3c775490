package deque

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
)

// A pool's roots have priorities, and may never stop coming. So its home keeps all pending work in the inbox, by
// priority and with started work first. Relays know no priorities, and work through what they have before they ask for
// more. So while something more urgent waits, the home steals their spare work, and the first free slot then asks for it.

// ranking is the state of a home that ranks its work.
type ranking struct {
	// lowest is the lowest priority that a root has had.
	lowest int
	// suspects are the children that may have spare work of a lower priority than some that waits.
	suspects []*child
	// allSuspect says that all children may.
	allSuspect bool
}

// Rank makes a home serve its roots by priority and then by age, and finish those it has started first.
func (l *Level) Rank() {
	l.ranking = &ranking{lowest: math.MaxInt}
	for _, r := range l.ledger.roots {
		l.ranking.lowest = min(l.ranking.lowest, r.top.priority)
	}
}

// IsRanked reports whether Rank has been called.
func (l *Level) IsRanked() bool { return l.ranking != nil }

func (r *ranking) noteRoot(priority int) {
	r.allSuspect = r.allSuspect || priority > r.lowest
	r.lowest = min(r.lowest, priority)
}

// stealOutranked takes back the spare work of the relays that hold something less urgent than a piece that waits.
func (l *Level) stealOutranked(now time.Duration) {
	r := l.ranking
	suspects := r.suspects
	if r.allSuspect {
		suspects = l.positions
	}
	r.suspects = nil
	r.allSuspect = false
	first := l.inbox.oldest
	if first == nil || first.priority <= r.lowest {
		return
	}
	isOutranked := func(p *piece) bool { return p.priority < first.priority }
	for _, c := range suspects {
		if c == nil || l.children[c.name] != c || !slices.ContainsFunc(c.held, isOutranked) {
			continue
		}
		for c.spare > len(c.steals) {
			l.sendSteal(c, nil, now)
		}
	}
}

// Work is a leaf of a home's ledger that has yet to be computed.
type Work struct {
	ID   lease.ID
	Data []byte
	// Started says that the piece has left the queue.
	Started bool
}

// FindWork returns the work that matches, in a fixed order. It reads the whole ledger.
func (l *Level) FindWork(matches func(Work) bool) (found []Work) {
	for _, p := range l.ledger.pieces {
		work := Work{ID: p.id, Data: p.data, Started: p.queue == nil}
		if p.isWork() && matches(work) {
			found = append(found, work)
		}
	}
	slices.SortFunc(found, func(a, b Work) int { return compareIDs(a.ID, b.ID) })
	return found
}

func compareIDs(a, b lease.ID) int {
	return cmp.Or(cmp.Compare(a.Origin, b.Origin), cmp.Compare(a.Serial, b.Serial))
}
