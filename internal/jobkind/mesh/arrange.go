package mesh

import (
	"cmp"
	"maps"
	"slices"

	"github.com/javelin/javelin/internal/jobkind/exchange"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/slot/office"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// arrange gets the ranks that run nowhere started, in three steps. They are given seats. Every office then hears of
// the offices that have opened and closed, and hands over the choices that it knows. Only then do the ranks start.
func (h *Home) arrange(allotted func() int) {
	if h.saving != nil || h.survey != nil || h.over {
		return
	}
	if h.unsettled {
		h.settle(allotted)
	}
	if h.mustAnnounce {
		h.announce()
	}
	if h.hasArrivals && h.allHaveHeard(h.announced) {
		h.startArrivals()
	}
}

func (h *Home) allHaveHeard(generation int) bool {
	return !slices.ContainsFunc(h.offices, func(s *seat) bool { return s.heard < generation })
}

func (r *rank) needsSeat() bool { return r.seat == nil && !r.hasReturned }

// inSlots returns the ranks other than the client's.
func (h *Home) inSlots() []*rank {
	if h.Member {
		return h.ranks[1:]
	}
	return h.ranks
}

// settle gives seats to the ranks that need one, unless more slots are about to come.
func (h *Home) settle(allotted func() int) {
	mayMove := h.hasGathered(allotted)
	if mayMove {
		h.emptyCrowdedSeats()
	}
	if slices.ContainsFunc(h.ranks, (*rank).needsSeat) {
		h.reviveReturned()
	}
	if client := h.seats[lease.ID{}]; h.Member && client != nil && h.ranks[0].needsSeat() {
		h.assign(client, h.ranks[:1])
	}
	if mayMove {
		h.unsettled = false
		h.spread()
	}
}

// hasGathered reports whether there are slots, and no more are worth waiting for.
func (h *Home) hasGathered(allotted func() int) bool {
	if len(h.slots) == 0 {
		h.gatherUntil = 0
		h.homeless = 0
		return false
	}
	if h.gatherUntil == 0 {
		h.gatherUntil = h.now + exchange.GatherFor
	}
	if len(h.slots) < min(allotted(), len(h.inSlots())) && h.now < h.gatherUntil {
		return false
	}
	h.gatherUntil = 0
	return true
}

func (h *Home) hasRoom(s *seat, taken int) bool {
	return h.Memory == 0 || int64(taken) < s.Memory/h.Memory
}

// emptiest returns the slot with the fewest ranks that has memory for another, or nil. more are about to join each.
func (h *Home) emptiest(more map[*seat]int) (best *seat) {
	load := func(s *seat) int { return len(s.ranks) + more[s] }
	for _, s := range h.slots {
		if h.hasRoom(s, load(s)) && (best == nil || load(s) < load(best)) {
			best = s
		}
	}
	return best
}

func (h *Home) unseated() []*rank {
	return slices.DeleteFunc(slices.Clone(h.inSlots()), func(r *rank) bool { return !r.needsSeat() })
}

// divide returns how many of some further ranks each slot is to get, as far as there is room.
func (h *Home) divide(count int) map[*seat]int {
	more := map[*seat]int{}
	for range count {
		if s := h.emptiest(more); s != nil {
			more[s]++
		}
	}
	return more
}

// emptyCrowdedSeats ends the ranks of seats that have two more than another will, where that loses little work.
func (h *Home) emptyCrowdedSeats() {
	more := h.divide(len(h.unseated()))
	emptiest := h.emptiest(more)
	if emptiest == nil || h.unlogged {
		return
	}
	crowd := len(emptiest.ranks) + more[emptiest] + 2
	for _, s := range h.slots {
		hasResults := slices.ContainsFunc(s.ranks, func(r *rank) bool { return r.hasReturned })
		if len(s.ranks) >= crowd && h.now-s.cheapFrom <= exchange.CheapFor && !hasResults {
			h.closeOffice(s)
		}
	}
}

// spread evens out the slots with the ranks that need a seat. Neighbours share a slot, or else a host, where they can.
func (h *Home) spread() {
	unseated := h.unseated()
	more := h.divide(len(unseated))
	for _, s := range slices.SortedStableFunc(slices.Values(h.slots), func(a, b *seat) int { return cmp.Compare(a.Host, b.Host) }) {
		h.assign(s, unseated[:more[s]])
		unseated = unseated[more[s]:]
	}
	h.homeless = len(unseated)
}

func (h *Home) assign(s *seat, arrivals []*rank) {
	if len(arrivals) == 0 {
		return
	}
	if s.office == 0 {
		h.openOffice(s)
	}
	for _, r := range arrivals {
		r.seat = s
	}
	s.ranks = append(s.ranks, arrivals...)
	h.mostInASeat = max(h.mostInASeat, len(s.ranks))
	h.hasArrivals = true
}

// announce tells every office, and its host, which offices there are.
func (h *Home) announce() {
	h.mustAnnounce = false
	first := len(h.effects.Letters)
	h.orderAll(mail.Order{Roster: h.roster()})
	h.announced = h.generation
	neighbours := h.neighbours()
	for i := first; i < len(h.effects.Letters); i++ {
		letter := &h.effects.Letters[i]
		s := h.seats[letter.Seat]
		letter.Routes = &mail.Routes{Own: s.office}
		if s.Card != nil {
			letter.Routes.Neighbours = neighbours
		}
	}
}

func (h *Home) roster() *mail.Roster {
	roster := &mail.Roster{Where: make([]mail.Office, h.Ranks)}
	for _, s := range h.offices {
		roster.Offices = append(roster.Offices, s.office)
	}
	for _, r := range h.ranks {
		if r.hasStarted {
			roster.Where[r.index] = r.seat.office
		}
	}
	return roster
}

// neighbours lists the hosts that have an office and take direct links.
func (h *Home) neighbours() (all []mail.Neighbour) {
	places := map[string]int{}
	for _, s := range h.offices {
		if s.Card == nil || h.relaysAll {
			continue
		}
		if _, isListed := places[s.Card.ID]; !isListed {
			places[s.Card.ID] = len(all)
			all = append(all, mail.Neighbour{Card: *s.Card})
		}
		listed := &all[places[s.Card.ID]]
		listed.Offices = append(listed.Offices, s.office)
	}
	return all
}

// startArrivals starts the ranks that have been given seats, unless they would lack what they had before.
func (h *Home) startArrivals() {
	h.hasArrivals = false
	if h.unlogged || h.isRewindDue || slices.ContainsFunc(h.offices, func(s *seat) bool { return s.isLogGone }) {
		h.rewind()
		return
	}
	luggage := h.luggage()
	for _, r := range h.ranks {
		if r.seat == nil || r.hasStarted {
			continue
		}
		r.hasStarted = true
		for _, page := range office.Pages(luggage[r.index]) {
			h.order(r.seat, mail.Order{Luggage: page})
		}
		token := uint64(r.seat.office)<<32 | uint64(r.index)
		h.order(r.seat, mail.Order{Start: &ranks.Start{Token: token, Rank: r.index, Size: h.Ranks, Clock: h.now.Seconds()}})
	}
	h.orderAll(mail.Order{Roster: h.roster()})
}

// luggage returns what each rank needs in order to run again.
func (h *Home) luggage() []mail.Luggage {
	all := make([]mail.Luggage, h.Ranks)
	for i, r := range h.ranks {
		all[i] = mail.Luggage{Rank: i, Choices: r.choices}
	}
	if h.last == nil {
		return all
	}
	for i := range all {
		all[i].State = h.last.States[i]
		all[i].Prelude = h.last.Preludes[i]
	}
	for _, m := range h.last.Messages {
		all[m.To].Unread = append(all[m.To].Unread, m)
	}
	for _, number := range slices.Sorted(maps.Keys(h.last.Groups)) {
		members := h.last.Groups[number]
		for _, member := range members {
			all[member].Groups = append(all[member].Groups, mail.Group{Number: number, Members: members})
		}
	}
	return all
}

// Waiting says why ranks have no place, if that is not for lack of any slot.
func (h *Home) Waiting() string {
	return exchange.WhyWaiting(h.Memory, h.homeless, h.Member && h.seats[lease.ID{}] == nil && !h.ranks[0].hasReturned)
}
