// Package crew is a host's part in one job: a relay of the deque, and the slots
// below it. It is passive, so the host and the simulator run the same code.
package crew

import (
	"slices"
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/jobkind/resources"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/internal/slot/port"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// Crew is not safe for concurrent use. Call Flush after each event.
type Crew struct {
	// Level takes the broker's orders.
	Level *deque.Level

	host    string
	mint    lease.Mint
	members []*member

	resources *resources.Relay
	scores    int // how often they have changed
	transfers []Transfer
	online    bool
	mail      []ranks.Mail
}

type member struct {
	name    string
	tether  guest.Tether
	calling bool // its call awaits a reply
	leaving bool

	// Of its running step. An ID is zero if there is none.
	awaits, locksAs lease.ID
	answer          *lease.Answer
	scores          int // as last told
	seat            *seat
	posting         bool // its open call is its seat's
}

// Effects is what the owner must do after a Flush.
type Effects struct {
	// These four go to the broker, in this order.
	Offers  []lease.Offer
	Reports []lease.Report
	Asks    []lease.Ask
	Mail    []ranks.Mail

	Transfers []Transfer
	Replies   []Reply
	// Left have left the crew as asked. Their calls are still open.
	Left []string
	// Stale are running work that nobody needs. They are members again once they call.
	Stale []string
	Wake  time.Duration
}

// Reply answers a slot's open call.
type Reply struct {
	Slot string
	guest.Reply
}

// New returns an empty crew. The seed must be random.
func New(host string, policy deque.Policy, list port.List, seed uint64) *Crew {
	return &Crew{Level: deque.NewRelay(policy, seed), host: host, mint: lease.Mint{Origin: ^seed}, resources: resources.NewRelay(list)}
}

// Connect starts a link to a broker.
func (c *Crew) Connect() {
	c.Level.Connect()
	c.resources.Connect()
	for _, m := range c.members {
		if m.seat != nil && c.online {
			c.mail = append(c.mail, ranks.Mail{Seat: m.seat.id, Close: true})
		}
	}
	c.online = true
	for _, m := range c.members {
		c.openSeat(m.seat)
	}
}

// Disconnect notes that the link is broken.
func (c *Crew) Disconnect() {
	c.Level.Disconnect()
	c.resources.Disconnect()
	c.online, c.mail = false, nil
}

// Add enlists a slot whose guest is waiting for a piece.
func (c *Crew) Add(slot string) {
	m := &member{name: slot, tether: guest.Tether{Host: c.host, Mint: &c.mint}, calling: true}
	c.members = append(c.members, m)
	c.Level.AttachSlot(slot)
	c.restate(m)
}

// Call takes in a guest's call. After an error the guest must be treated as crashed.
func (c *Crew) Call(slot string, call *guest.Call, printed string) error {
	m := c.member(slot)
	m.calling, m.posting = true, call.Aside != nil && call.Aside.Post != nil
	if call.Aside != nil && m.tether.Holds() {
		return c.aside(m, call.Aside)
	}
	c.endStep(m)
	before := m.tether
	report, err := m.tether.Report(call, printed, m.leaving)
	if err == nil {
		err = c.Level.Report(slot, report)
	}
	if err != nil {
		m.tether = before
	}
	return err
}

// Dismiss asks a slot to hand back its work and leave, or takes that request back.
func (c *Crew) Dismiss(slot string, leaving bool) {
	m := c.member(slot)
	m.leaving = leaving
	if m.calling {
		c.restate(m)
	}
}

// Busy reports whether the slot holds a piece.
func (c *Crew) Busy(slot string) bool { return c.member(slot).tether.Holds() }

// Crashed removes a slot whose guest died by its own doing.
func (c *Crew) Crashed(slot, cause, stderr string) {
	// The tether's own reports are well formed.
	_ = c.Level.Report(slot, c.member(slot).tether.Crashed(cause, stderr))
	c.Remove(slot)
}

// Remove drops a slot, at no cost to its piece.
func (c *Crew) Remove(slot string) {
	c.Level.Detach(slot)
	c.endStep(c.member(slot))
	c.members = slices.DeleteFunc(c.members, func(m *member) bool { return m.name == slot })
}

func (c *Crew) member(slot string) *member {
	return c.members[slices.IndexFunc(c.members, func(m *member) bool { return m.name == slot })]
}

// restate tells the level whether a calling guest that holds nothing wants a piece.
func (c *Crew) restate(m *member) {
	if !m.tether.Holds() {
		_ = c.Call(m.name, &guest.Call{}, "") // an empty call can't be wrong
	}
}

// Flush schedules, and answers every call that can be answered.
func (c *Crew) Flush(now time.Duration) Effects {
	var out Effects
	for again := true; again; {
		again = c.release(&out)
		effects := c.Level.Flush(now)
		out.Reports, out.Wake = append(out.Reports, effects.Reports...), effects.Wake
		for _, o := range effects.Orders {
			again = c.deliver(o, &out) || again
		}
	}
	out.Offers, out.Asks = c.resources.Flush()
	out.Transfers, out.Mail, c.transfers, c.mail = c.transfers, c.mail, nil, nil
	for _, m := range c.members {
		if !m.calling || m.awaits != (lease.ID{}) || m.seat.idle() || c.Level.Stalled() && !m.leaving {
			continue
		}
		if reply, ok := m.tether.Reply(!c.Level.Published(m.name), m.leaving); ok {
			if m.calling, reply.Answer, m.answer = false, m.answer, nil; m.scores != c.scores {
				m.scores, reply.Scores = c.scores, c.resources.Scores()
			}
			if m.posting && m.seat != nil {
				reply.Letters = m.seat.take()
			}
			out.Replies = append(out.Replies, Reply{m.name, reply})
		}
	}
	return out
}

func (c *Crew) release(out *Effects) bool {
	before := len(out.Left)
	for _, m := range c.members {
		if m.leaving && m.calling && !m.tether.Holds() {
			out.Left = append(out.Left, m.name)
		}
	}
	for _, slot := range out.Left[before:] {
		c.Remove(slot)
	}
	return len(out.Left) > before
}

// deliver reports whether the level has something new to act on.
func (c *Crew) deliver(o deque.Addressed, out *Effects) bool {
	i := slices.IndexFunc(c.members, func(m *member) bool { return m.name == o.Child })
	if i < 0 {
		return false
	}
	m := c.members[i]
	m.tether.Obey(o.Order)
	if len(o.Order.Revoke) == 0 {
		return false
	}
	if c.endStep(m); !m.calling {
		out.Stale = append(out.Stale, m.name)
		return false
	}
	c.restate(m)
	return true
}
