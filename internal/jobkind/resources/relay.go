// Package resources holds the passive state of a job's named resources: the routes
// of leaves' asks at every level, and at the home the locks and a cache of values.
//
// # Why a write counts once
//
// A leaf's writes are part of the update that has its result, so the deque applies
// them with that or not at all. The home refuses an update unless the tokens of all
// its commits are still good, and a token is good only while its leaf has held each
// of its locks without a break. So nothing was written between the leaf's read and
// its write. Tokens aren't stored: after a restart none is good, and those leaves run again.
//
// # Why a bound never outlasts its answer
//
// An offer carries its answer. It travels up ahead of all later reports, and again
// ahead of their replay on each new link, until its score has come back down. That
// happens only once the home has the answer on disk. So a report that was pruned by
// some score never reaches the journal before an answer that is at least as good.
package resources

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/slot/port"
)

// Relay passes one job's asks and offers up, and finds the child that an answer is for.
type Relay struct {
	list    port.List
	routes  map[lease.ID]*route
	byChild map[string]map[lease.ID]*route
	serial  uint64

	own     bounds // the children's offers, until a score as good comes back down
	settled bounds // the scores that have come down, whose answers the home has on disk

	online bool // there is a link to the parent
	// What the next Flush sends to the parent.
	unsent bounds
	asks   []lease.Ask
}

// route is the way back to the child that uses one ID for its asks.
type route struct {
	child  string
	serial uint64    // orders the routes, so that a simulated run can be repeated
	last   lease.Ask // the latest ask under the ID
	open   bool      // last has had no answer
}

// NewRelay returns a relay that is silent until Connect.
func NewRelay(list port.List) *Relay {
	return &Relay{
		list:    list,
		routes:  map[lease.ID]*route{},
		byChild: map[string]map[lease.ID]*route{},
		own:     bounds{},
		settled: bounds{},
		unsent:  bounds{},
	}
}

// Connect starts a link to the parent, which knows nothing of earlier ones.
func (r *Relay) Connect() {
	r.online = true
	r.asks = nil
	r.unsent = maps.Clone(r.own)
	for _, to := range inOrder(r.routes) {
		if to.open {
			r.asks = append(r.asks, to.last)
		}
	}
}

// Disconnect notes that the link is broken.
func (r *Relay) Disconnect() {
	r.online = false
	r.asks = nil
}

func inOrder(routes map[lease.ID]*route) []*route {
	return slices.SortedFunc(maps.Values(routes), func(a, b *route) int { return cmp.Compare(a.serial, b.serial) })
}

func (r *Relay) send(a lease.Ask) {
	if r.online {
		r.asks = append(r.asks, a)
	}
}

// Ask takes in an ask from a child, which may have up to most IDs in use.
// An error means that the child broke the protocol.
func (r *Relay) Ask(child string, a lease.Ask, most int) error {
	old := r.routes[a.ID]
	switch {
	case a.Release:
		if old != nil && old.child == child {
			r.release(old)
		}
		return nil
	case !r.list.HasCell(a.Cell):
		return errors.New("it asked for a resource that the job doesn't have")
	case old == nil && len(r.byChild[child]) >= most:
		return errors.New("it has too many asks open")
	case old != nil:
		r.remove(old)
	}
	r.serial++
	to := &route{child: child, serial: r.serial, last: a, open: true}
	if r.byChild[child] == nil {
		r.byChild[child] = map[lease.ID]*route{}
	}
	r.routes[a.ID] = to
	r.byChild[child][a.ID] = to
	// A host that has moved to another broker asks again, and the first answer may still come.
	if old == nil || !old.open || old.last != a {
		r.send(a)
	}
	return nil
}

func (r *Relay) remove(to *route) {
	delete(r.routes, to.last.ID)
	delete(r.byChild[to.child], to.last.ID)
	if len(r.byChild[to.child]) == 0 {
		delete(r.byChild, to.child)
	}
}

func (r *Relay) release(to *route) {
	r.remove(to)
	r.send(lease.Ask{ID: to.last.ID, Release: true})
}

// Detach releases all that a child has asked for.
func (r *Relay) Detach(child string) {
	if len(r.byChild[child]) == 0 {
		return
	}
	for _, to := range inOrder(r.byChild[child]) {
		r.release(to)
	}
}

// Awaits reports whether a child is waiting for a.
func (r *Relay) Awaits(a lease.Answer) bool {
	to := r.routes[a.ID]
	return to != nil && to.open && to.last.Cell == a.Cell
}

// Route returns the child that is waiting for a, if any is.
func (r *Relay) Route(a lease.Answer) (child string, ok bool) {
	if !r.Awaits(a) {
		return "", false
	}
	to := r.routes[a.ID]
	to.open = false
	if !to.last.Lock {
		r.remove(to)
	}
	return to.child, true
}

// Offer takes in an offer from a child. An error means that the child broke the protocol.
func (r *Relay) Offer(o lease.Offer) error {
	if !r.list.Takes(o) {
		return errors.New("it made a malformed offer")
	}
	if o.Score < r.list[o.Bound].Score && r.settled.beatenBy(o) && r.own.beatenBy(o) {
		r.own[o.Bound] = o
		r.unsent[o.Bound] = o
	}
	return nil
}

// Settle takes in scores whose answers are on the home's disk, and reports whether any was better.
func (r *Relay) Settle(scores []lease.Offer) (better bool) {
	for _, o := range scores {
		o.Answer = nil
		if !r.list.Takes(o) || !r.settled.beatenBy(o) {
			continue
		}
		r.settled[o.Bound] = o
		better = true
		if r.own[o.Bound].Score >= o.Score {
			delete(r.own, o.Bound)
			delete(r.unsent, o.Bound)
		}
	}
	return better
}

// Scores returns the scores that are settled.
func (r *Relay) Scores() []lease.Offer { return r.settled.sorted() }

// Flush returns what is to go to the parent: the offers before the level's reports, and the asks after them.
func (r *Relay) Flush() (offers []lease.Offer, asks []lease.Ask) {
	if !r.online {
		return nil, nil
	}
	offers = r.unsent.sorted()
	asks = r.asks
	r.asks = nil
	clear(r.unsent)
	return offers, asks
}

// bounds is the best offer for each bound.
type bounds map[int]lease.Offer

func (b bounds) beatenBy(o lease.Offer) bool {
	best, ok := b[o.Bound]
	return !ok || o.Score < best.Score
}

func (b bounds) sorted() []lease.Offer {
	if len(b) == 0 {
		return nil
	}
	return slices.SortedFunc(maps.Values(b), func(x, y lease.Offer) int { return x.Bound - y.Bound })
}
