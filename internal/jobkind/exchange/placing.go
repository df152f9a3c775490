package exchange

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/slot/ranks"
)

const (
	// GatherFor is how long ranks wait for slots that are on their way, before they double up.
	GatherFor = time.Second
	// CheapFor is the most work that a rank may lose by moving to an emptier seat.
	CheapFor = 5 * time.Second
)

// placing is the part of an Exchange that says where ranks run.
type placing struct {
	seats   map[lease.ID]*seat
	slots   []*seat // oldest first, without the client's
	byToken map[uint64]*rank
	serial  uint64 // the latest token

	// unsettled says that ranks or seats have changed since they were last arranged.
	unsettled   bool
	gatherUntil time.Duration // when ranks stop waiting for more slots, or zero
	homeless    int           // ranks for which no seat has the memory
	mostInASeat int           // the most ranks that any seat has had
}

// seat is a slot, or the client, that runs ranks.
type seat struct {
	id lease.ID
	ranks.Open
	ranks  []*rank
	letter int // the place of its latest answer among the effects
}

func (x *Exchange) openSeat(id lease.ID, open ranks.Open) {
	s := &seat{id: id, Open: ranks.Open{Host: plain.Line(open.Host, 100), Memory: open.Memory}}
	x.seats[id] = s
	x.unsettled = true
	if id != (lease.ID{}) {
		x.slots = append(x.slots, s)
	}
	x.send(s, ranks.Letter{Reset: true})
}

func (x *Exchange) closeSeat(id lease.ID) {
	s := x.seats[id]
	if s == nil {
		return
	}
	delete(x.seats, id)
	x.slots = slices.DeleteFunc(x.slots, func(other *seat) bool { return other == s })
	if x.unlogged && len(s.ranks) > 0 && x.saving == nil {
		x.rewind()
	}
	for len(s.ranks) > 0 {
		x.evict(s.ranks[0])
	}
}

func (x *Exchange) unseat(r *rank) {
	delete(x.byToken, r.token)
	r.seat.ranks = slices.DeleteFunc(r.seat.ranks, func(other *rank) bool { return other == r })
	r.seat = nil
}

// evict ends a rank's present run, if it has one.
func (x *Exchange) evict(r *rank) {
	if r.seat != nil {
		x.send(r.seat, ranks.Letter{Drop: r.token})
		x.unseat(r)
		x.effects.Restarts++
	}
	x.unsettled = true
	if !r.returned {
		r.cursor = 0
	}
}

// place starts a new run of a rank in a seat.
func (x *Exchange) place(r *rank, s *seat) {
	x.serial++
	r.seat = s
	r.token = x.serial
	r.cheapFrom = x.now
	s.ranks = append(s.ranks, r)
	x.byToken[r.token] = r
	x.mostInASeat = max(x.mostInASeat, len(s.ranks))
	if len(s.ranks) == 1 && s.id != (lease.ID{}) {
		x.effects.Hosts = append(x.effects.Hosts, s.Host)
	}
	start := ranks.Start{Token: r.token, Rank: r.index, Size: x.Ranks, Logged: len(r.log), Clock: x.now.Seconds(), Matches: true}
	x.send(s, ranks.Letter{Start: &start})
}

// emptiest returns the slot with the fewest ranks that has memory for another, or nil.
func (x *Exchange) emptiest() (best *seat) {
	for _, s := range x.slots {
		hasRoom := x.Memory == 0 || int64(len(s.ranks)) < s.Memory/x.Memory
		if hasRoom && (best == nil || len(s.ranks) < len(best.ranks)) {
			best = s
		}
	}
	return best
}

// arrange seats the ranks that run nowhere, and then evens out the seats where that loses little work.
func (x *Exchange) arrange(allotted func() int) {
	if !x.unsettled || x.saving != nil {
		return
	}
	others := x.ranks
	if x.Member {
		if client, r := x.seats[lease.ID{}], x.ranks[0]; client != nil && r.seat == nil && !r.returned {
			x.place(r, client)
		}
		others = x.ranks[1:]
	}
	if len(x.slots) == 0 {
		x.gatherUntil = 0
		x.homeless = 0
		return
	}
	if x.gatherUntil == 0 {
		x.gatherUntil = x.now + GatherFor
	}
	if len(x.slots) < min(allotted(), len(others)) && x.now < x.gatherUntil {
		return
	}
	x.unsettled = false
	x.gatherUntil = 0
	x.homeless = 0
	for _, r := range others {
		if r.returned || r.seat != nil {
			continue
		}
		if s := x.emptiest(); s != nil {
			x.place(r, s)
		} else {
			x.homeless++
		}
	}
	for _, r := range others {
		if r.seat == nil || x.unlogged || x.now-r.cheapFrom > CheapFor || len(r.seat.ranks) < 2 {
			continue
		}
		if s := x.emptiest(); s != nil && len(s.ranks)+2 <= len(r.seat.ranks) {
			x.evict(r)
			x.place(r, s)
		}
	}
}

// Waiting says why ranks have no place, if that is not for lack of any slot.
func (x *Exchange) Waiting() string {
	return WhyWaiting(x.Memory, x.homeless, x.Member && x.seats[lease.ID{}] == nil && !x.ranks[0].returned)
}
