package crew

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/schedule/route"
)

// learn takes in where the job's offices are.
func (c *Crew) learn(s *seat, routes *mail.Routes) {
	s.office = routes.Own
	isThisHost := func(n mail.Neighbour) bool { return slices.Contains(n.Offices, routes.Own) }
	c.Router.Learn(slices.DeleteFunc(slices.Clone(routes.Neighbours), isThisHost))
}

// seatOf returns nil unless an office is on this host.
func (c *Crew) seatOf(office mail.Office) *seat {
	for _, m := range c.members {
		if m.seat != nil && m.seat.office == office && office != 0 {
			return m.seat
		}
	}
	return nil
}

// forward takes a packet from one of the seats.
func (c *Crew) forward(p mail.Packet) {
	p.Race = 0
	if to := c.seatOf(p.To); to != nil && !p.ByHome {
		c.putInInbox(to, p.Letter())
		return
	}
	c.leaving = append(c.leaving, p)
}

// Frame takes in what a direct link has brought.
func (c *Crew) Frame(now time.Duration, link route.Link, f *mail.Frame) {
	to := c.seatOf(f.Packet.To)
	if to != nil && to.inboxSize > maxDirect {
		c.Router.Unlinked(now, link)
		return
	}
	isNeighbours := c.Router.Receive(now, link, f)
	if isNeighbours && to != nil {
		c.putInInbox(to, f.Packet.Letter())
	}
}

// flushSeats sends on what the seats have posted.
func (c *Crew) flushSeats(now time.Duration, out *Effects) {
	hasOffice := false
	for _, m := range c.members {
		out.wakeAt(c.tellIfIdle(now, m.seat))
		hasOffice = hasOffice || m.seat != nil && m.seat.office != 0
	}
	// Only offices hear of hosts that leave or are revoked.
	if !hasOffice || !c.online {
		c.Router.Learn(nil)
	}
	for _, p := range c.leaving {
		c.Router.Send(now, p)
	}
	clear(c.leaving)
	c.leaving = c.leaving[:0]
	out.Direct = c.Router.Flush(now)
	out.wakeAt(out.Direct.Wake)
	for _, p := range out.Direct.ByBroker {
		if from := c.seatOf(p.From); from != nil {
			c.mailHome(from, p.Call())
		}
	}
}

func (e *Effects) wakeAt(at time.Duration) {
	if at != 0 && (e.Wake == 0 || at < e.Wake) {
		e.Wake = at
	}
}
