package crew

import (
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// seat is a slot's part in a job of ranks.
type seat struct {
	// id is new on each link to a broker, so that late news of an earlier link can't close the seat.
	id      lease.ID
	memory  int64
	inbox   []ranks.Letter
	waiting bool // the slot wants no reply until there is a letter
}

// post takes in the calls of a slot's ranks. The first post opens the slot's seat.
func (c *Crew) post(m *member, p *guest.Post) {
	if m.seat == nil {
		m.seat = &seat{memory: p.Memory}
		c.openSeat(m.seat)
	}
	m.seat.waiting = p.Wait
	if len(p.Calls) > 0 && c.online {
		c.mail = append(c.mail, ranks.Mail{Seat: m.seat.id, Calls: p.Calls})
	}
}

func (c *Crew) openSeat(s *seat) {
	if s != nil && c.online {
		s.id = c.mint.Next()
		c.mail = append(c.mail, ranks.Mail{Seat: s.id, Open: &ranks.Open{Host: c.host, Memory: s.memory}})
	}
}

func (c *Crew) closeSeat(m *member) {
	if m.seat != nil && c.online {
		c.mail = append(c.mail, ranks.Mail{Seat: m.seat.id, Close: true})
	}
	m.seat = nil
}

// Letter takes in a letter from the job's home to one of the seats.
func (c *Crew) Letter(l ranks.Letter) {
	for _, m := range c.members {
		if m.seat != nil && m.seat.id == l.Seat {
			m.seat.inbox = append(m.seat.inbox, l)
		}
	}
}

// idle reports whether the seat waits for letters and has none. A nil seat doesn't wait.
func (s *seat) idle() bool { return s != nil && s.waiting && len(s.inbox) == 0 }

// take returns as many letters as one reply holds.
func (s *seat) take() []ranks.Letter {
	const most = 4096
	n := 0
	for size := 0; n < min(len(s.inbox), most); n++ {
		if a := s.inbox[n].Answer; a != nil {
			size += ranks.Size(a.Parts...)
			if size > limit.Value && n > 0 {
				break
			}
		}
	}
	letters := s.inbox[:n:n]
	s.inbox = s.inbox[n:]
	s.waiting = false
	if len(s.inbox) == 0 {
		s.inbox = nil
	}
	return letters
}
