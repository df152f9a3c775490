package mesh

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/slot/office"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// seating is the part of a Home that says where ranks run.
type seating struct {
	seats map[lease.ID]*seat
	slots []*seat // oldest first, without the client's

	offices      []*seat // those that have one, oldest first
	byOffice     map[mail.Office]*seat
	latestOffice mail.Office

	// unsettled says that ranks or seats have changed since they were last arranged.
	unsettled   bool
	gatherUntil time.Duration // when ranks stop waiting for more slots, or zero
	homeless    int           // ranks for which no seat has the memory
	mostInASeat int           // the most ranks that any seat has had

	// mustAnnounce says that offices have opened or closed since the last roster, whose generation is announced.
	mustAnnounce bool
	announced    int
	// hasArrivals says that some ranks have a seat, and are yet to start there.
	hasArrivals bool
	// isRewindDue says that all ranks must start anew, once the offices have handed over their choices.
	isRewindDue bool
}

// seat is a slot, or the client, that can run ranks.
type seat struct {
	id lease.ID
	ranks.Open
	// isAway says that it is the client's, which has left after its rank returned.
	isAway bool
	tenancy
}

// tenancy is a seat's present office and ranks, which all end together.
type tenancy struct {
	office mail.Office // zero if it has none
	ranks  []*rank
	// cheapFrom is when its first ranks started, or made a checkpoint: its end loses what they have done since.
	cheapFrom time.Duration

	heard     int // the latest generation that it has answered
	isLogGone bool
	idle      *mail.Idle // its latest word in this generation, or nil
}

func (s *seat) isClients() bool { return s.id == lease.ID{} }

func (h *Home) openSeat(id lease.ID, open ranks.Open) {
	if returned := h.seats[id]; returned != nil {
		returned.isAway = false
		return
	}
	open.Host = plain.Line(open.Host, 100)
	s := &seat{id: id, Open: open}
	h.seats[id] = s
	h.unsettled = true
	if !s.isClients() {
		h.slots = append(h.slots, s)
	}
	h.send(s, ranks.Letter{Reset: true})
}

func (h *Home) closeSeat(id lease.ID) {
	s := h.seats[id]
	switch {
	case s == nil:
	case s.isClients() && s.office != 0 && h.ranks[0].hasReturned:
		s.isAway = true // the home still has what the rank sent
	default:
		h.closeOffice(s)
		h.forgetSeat(s)
	}
}

func (h *Home) forgetSeat(s *seat) {
	delete(h.seats, s.id)
	h.slots = slices.DeleteFunc(h.slots, func(other *seat) bool { return other == s })
}

func (h *Home) openOffice(s *seat) {
	h.latestOffice++
	s.office = h.latestOffice
	s.cheapFrom = h.now
	h.offices = append(h.offices, s)
	h.byOffice[s.office] = s
	h.mustAnnounce = true

	opening := mail.Opening{Office: s.office, Ranks: h.Ranks, Room: h.Log, Saved: h.saved()}
	if s.isClients() {
		h.client = office.NewAtHome(opening)
		return
	}
	if s.Memory > 0 {
		opening.Room = int(min(int64(h.Log), s.Memory/8))
	}
	h.order(s, mail.Order{Open: &opening})
	h.effects.Hosts = append(h.effects.Hosts, s.Host)
}

// closeOffice ends a seat's ranks. Those that have returned keep their results, and run again only if they are needed.
func (h *Home) closeOffice(s *seat) {
	if s.office == 0 {
		return
	}
	for _, r := range s.ranks {
		if r.hasStarted && !r.hasReturned {
			h.effects.Restarts++
		}
		r.seat = nil
		r.hasStarted = false
	}
	if s.isClients() {
		h.client = nil
	}
	h.send(s, ranks.Letter{Reset: true})
	delete(h.byOffice, s.office)
	h.offices = slices.DeleteFunc(h.offices, func(other *seat) bool { return other == s })
	s.tenancy = tenancy{}
	h.survey = nil
	h.unsettled = true
	h.mustAnnounce = true
	if s.isAway {
		h.forgetSeat(s)
	}
}

// reviveReturned has the ranks run again that returned in an office which is now closed, since it had what they sent.
// It reports whether there are any.
func (h *Home) reviveReturned() (revived bool) {
	for _, r := range h.ranks {
		if r.hasReturned && r.seat == nil {
			h.returned--
			h.results -= ranks.Size(r.result)
			r.hasReturned = false
			r.result = nil
			h.unsettled = true
			revived = true
		}
	}
	return revived
}

// rewind takes all ranks back to the last checkpoint. If the home has their choices, they go the same way again.
func (h *Home) rewind() {
	for len(h.offices) > 0 {
		h.closeOffice(h.offices[0])
	}
	h.reviveReturned()
	h.isRewindDue = false
	if h.unlogged {
		h.forgetChoices()
	}
}
