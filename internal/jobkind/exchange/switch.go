package exchange

import (
	"errors"
	"slices"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// Switch knows which of a broker's children each seat of one job is under. Its zero value is ready.
type Switch struct {
	routes  map[lease.ID]string     // the child of each seat
	byChild map[string][]ranks.Mail // the Open of each seat
}

// Up takes in a child's mail, and reports whether to pass it on. The child may have up to most seats.
// An error means that it broke the protocol.
func (s *Switch) Up(child string, mail ranks.Mail, most int) (bool, error) {
	owner, known := s.routes[mail.Seat]
	switch {
	case known && owner != child || !known && (mail.Open == nil || mail.Close):
		return false, nil
	case known && mail.Close:
		delete(s.routes, mail.Seat)
		s.byChild[child] = slices.DeleteFunc(s.byChild[child], func(m ranks.Mail) bool { return m.Seat == mail.Seat })
	case known:
	case mail.Seat == lease.ID{} || len(s.byChild[child]) >= most || len(mail.Open.Host) > 256:
		return false, errors.New("it opened a seat that it can't have")
	default:
		if s.routes == nil {
			s.routes = map[lease.ID]string{}
			s.byChild = map[string][]ranks.Mail{}
		}
		s.routes[mail.Seat] = child
		s.byChild[child] = append(s.byChild[child], ranks.Mail{Seat: mail.Seat, Open: mail.Open})
	}
	return true, nil
}

// Down returns the child that a seat is under, or nothing.
func (s *Switch) Down(seat lease.ID) string { return s.routes[seat] }

// Detach returns the mail that closes a child's seats.
func (s *Switch) Detach(child string) (closes []ranks.Mail) {
	for _, open := range s.byChild[child] {
		delete(s.routes, open.Seat)
		closes = append(closes, ranks.Mail{Seat: open.Seat, Close: true})
	}
	delete(s.byChild, child)
	return closes
}

// Opens returns the mail that tells a new parent of all the seats.
func (s *Switch) Opens() (opens []ranks.Mail) {
	for _, of := range s.byChild {
		opens = append(opens, of...)
	}
	return opens
}
