package crew

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/internal/slot/office"
	"github.com/javelin/javelin/internal/slot/ranks"
)

const (
	// idleAfter is how long a seat waits for letters before the home hears that it is idle.
	idleAfter = 10 * time.Millisecond
	// A seat with maxDirect bytes of letters waiting takes no more from neighbours, and one with maxInbox starts afresh.
	maxDirect = 256 << 20
	maxInbox  = 1 << 30
)

// seat is a slot's part in a job of ranks.
type seat struct {
	// id is new on each link to a broker, so that late news of an earlier link can't close the seat.
	id     lease.ID
	memory int64
	// office is zero unless the home has told the host of it. The seat's packets then all go by the broker.
	office mail.Office

	inbox     []ranks.Letter
	inboxSize int
	waiting   bool // the slot wants no reply until there is a letter
	// idleWord, unless nil, goes to the home at idleAt, if the slot is then still waiting.
	idleWord *office.Idle
	idleAt   time.Duration
}

// post takes in the calls of a slot's ranks. The first post opens the slot's seat.
func (c *Crew) post(m *member, p *guest.Post) {
	if m.seat == nil {
		m.seat = &seat{memory: p.Memory}
		c.openSeat(m.seat)
	}
	s := m.seat
	s.waiting = p.Wait
	s.idleWord = p.Idle
	s.idleAt = 0
	for i := range p.Calls {
		if packet, isPacket := p.Calls[i].Packet(); isPacket && s.office != 0 && packet.From == s.office {
			c.forward(packet)
		} else {
			c.mailHome(s, p.Calls[i])
		}
	}
}

// Posted takes in a post that gets no reply.
func (c *Crew) Posted(slot string, p *guest.Post) {
	if m := c.member(slot); m.seat != nil {
		p.Wait = false
		c.post(m, p)
	}
}

// mailHome sends a seat's call, together with its calls of the same moment.
func (c *Crew) mailHome(s *seat, call ranks.Call) {
	if !c.online {
		return
	}
	size := ranks.Size(call.Parts...)
	if last := len(c.mail) - 1; last >= 0 && c.mail[last].Seat == s.id && len(c.mail[last].Calls) > 0 && c.lastMailSize+size <= limit.Page {
		c.mail[last].Calls = append(c.mail[last].Calls, call)
		c.lastMailSize += size
		return
	}
	c.mail = append(c.mail, ranks.Mail{Seat: s.id, Calls: []ranks.Call{call}})
	c.lastMailSize = size
}

func (c *Crew) openSeat(s *seat) {
	if s != nil && c.online {
		s.id = c.mint.Next()
		s.office = 0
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
func (c *Crew) Letter(now time.Duration, l ranks.Letter) {
	i := slices.IndexFunc(c.members, func(m *member) bool { return m.seat != nil && m.seat.id == l.Seat })
	if i < 0 {
		return
	}
	s := c.members[i].seat
	packet, isPacket := l.Packet()
	switch {
	case isPacket:
		c.Router.CameByBroker(now, &packet)
	case l.Reset:
		s.office = 0
	case l.Routes != nil:
		c.learn(s, l.Routes)
	}
	l.Routes = nil // a guest mustn't learn hosts' addresses
	c.putInInbox(s, l)
}

func (c *Crew) putInInbox(s *seat, l ranks.Letter) {
	s.inbox = append(s.inbox, l)
	s.inboxSize += ranks.LetterSize(l)
	if s.inboxSize > maxInbox && c.online {
		s.inbox = nil
		s.inboxSize = 0
		c.mail = append(c.mail, ranks.Mail{Seat: s.id, Close: true, Flooded: true})
		c.openSeat(s)
	}
}

// idle reports whether the seat waits for letters and has none. A nil seat doesn't wait.
func (s *seat) idle() bool { return s != nil && s.waiting && len(s.inbox) == 0 }

// tellIfIdle returns when it is next due, or zero.
func (c *Crew) tellIfIdle(now time.Duration, s *seat) (due time.Duration) {
	if !s.idle() || s.idleWord == nil {
		return 0
	}
	if s.idleAt == 0 {
		s.idleAt = now + idleAfter
	}
	if now < s.idleAt {
		return s.idleAt
	}
	c.mailHome(s, s.idleWord.Call())
	s.idleWord = nil
	return 0
}

// take returns as many letters as one reply holds.
func (s *seat) take() []ranks.Letter {
	const most = 4096
	n := 0
	taken := 0 // bytes
	for ; n < min(len(s.inbox), most); n++ {
		size := ranks.LetterSize(s.inbox[n])
		if taken+size > limit.Value && n > 0 {
			break
		}
		taken += size
	}
	letters := s.inbox[:n:n]
	s.inbox = s.inbox[n:]
	s.inboxSize -= taken
	s.waiting = false
	if len(s.inbox) == 0 {
		s.inbox = nil
	}
	return letters
}
