package crew

import (
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// seat is a slot's part in a job of ranks.
type seat struct {
	// id is new on each link, so that news of an old one can't close it.
	id      lease.ID
	memory  int64
	inbox   []ranks.Letter
	waiting bool // its open call is for letters
}

func (c *Crew) post(m *member, p *guest.Post) {
	if m.seat == nil {
		m.seat = &seat{memory: p.Memory}
		c.openSeat(m.seat)
	}
	if m.seat.waiting = p.Wait; len(p.Calls) > 0 && c.online {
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

// Letter takes in one from the job's home.
func (c *Crew) Letter(l ranks.Letter) {
	for _, m := range c.members {
		if m.seat != nil && m.seat.id == l.Seat {
			m.seat.inbox = append(m.seat.inbox, l)
		}
	}
}

func (s *seat) idle() bool { return s != nil && s.waiting && len(s.inbox) == 0 }

// take returns as many letters as one reply holds.
func (s *seat) take() []ranks.Letter {
	const most = 4096
	n := 0
	for size := 0; n < min(len(s.inbox), most); n++ {
		if a := s.inbox[n].Answer; a != nil {
			if size += ranks.Size(a.Parts...); size > limit.Value && n > 0 {
				break
			}
		}
	}
	letters := s.inbox[:n:n]
	if s.inbox, s.waiting = s.inbox[n:], false; len(s.inbox) == 0 {
		s.inbox = nil
	}
	return letters
}
