// Package crew is a host's part in one job: a relay of the deque, and the slots
// below it. It is passive, so the host and the simulator run the same code.
package crew

import (
	"slices"
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/jobkind/resources"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/schedule/route"
	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// Crew is not safe for concurrent use. Call Flush after each event.
type Crew struct {
	// Level takes the broker's orders.
	Level *deque.Level
	// Router hears of the job's direct links.
	Router route.Router

	host    string // the name to put on failures
	tries   int    // as in the job's settings
	mint    lease.Mint
	members []*member

	resources     *resources.Relay
	scoresVersion int  // counts the changes to the settled scores
	online        bool // the job has a link to a broker

	// What the next Flush hands to the owner.
	transfers []Transfer
	mail      []ranks.Mail
	// lastMailSize is that of the calls in the last mail.
	lastMailSize int
	leaving      []mail.Packet // for other hosts
}

// member is one slot of a crew.
type member struct {
	name          string
	tether        guest.Tether
	calling       bool // the slot waits for a reply
	posting       bool // the slot's latest call was a guest.Post
	leaving       bool // the slot has been asked to hand back its work
	scoresVersion int  // of the scores that the slot was last told

	// These belong to the step that the slot is running. An ID is zero if there is none.
	awaits  lease.ID      // the ask or transfer that the step waits for
	locksAs lease.ID      // the ID under which the step asks for all its locks
	answer  *lease.Answer // to go with the next reply
	seat    *seat
}

// Effects is what the owner must do after a Flush.
type Effects struct {
	// These four go to the broker, in this order.
	Offers  []lease.Offer
	Reports []lease.Report
	Asks    []lease.Ask
	Mail    []ranks.Mail

	// Direct is for the links to other hosts. What it sends by the broker is already in the Mail.
	Direct    route.Effects
	Transfers []Transfer
	Replies   []Reply
	// Left names the slots that have left the crew as asked. Their calls are still open.
	Left []string
	// Stale names the slots that are running work which nobody needs. They get new work once they call.
	Stale []string
	// Wake, unless zero, is when to flush again if nothing else happens.
	Wake time.Duration
}

// Reply answers a slot's open call.
type Reply struct {
	Slot string
	guest.Reply
}

// New returns an empty crew. The seed must be random.
func New(host string, job *wire.Spec, seed uint64) *Crew {
	return &Crew{
		Level:     deque.NewRelay(job.Policy, seed),
		tries:     job.Job.Settings().Tries,
		host:      host,
		mint:      lease.Mint{Origin: ^seed},
		resources: resources.NewRelay(job.Job.Resources),
	}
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
	c.online = false
	c.mail = nil
}

// Add enlists a slot whose guest is waiting for a piece.
func (c *Crew) Add(slot string) {
	m := &member{name: slot, tether: guest.Tether{Host: c.host, Mint: &c.mint, Tries: c.tries}, calling: true}
	c.members = append(c.members, m)
	c.Level.AttachSlot(slot)
	c.restate(m)
}

// Call takes in a guest's call. After an error the guest must be treated as crashed.
func (c *Crew) Call(slot string, call *guest.Call, printed string) error {
	m := c.member(slot)
	m.calling = true
	m.posting = call.Aside != nil && call.Aside.Post != nil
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

// Work returns the piece that the slot is on, or nil.
func (c *Crew) Work(slot string) []byte { return c.member(slot).tether.Work() }

// Held returns the ID of that piece, or zero.
func (c *Crew) Held(slot string) lease.ID { return c.member(slot).tether.Held() }

// IsAwaited reports whether others may be waiting for the slot's leaf: it has ranks, or has asked for a lock.
func (c *Crew) IsAwaited(slot string) bool {
	m := c.member(slot)
	return m.seat != nil || m.locksAs != (lease.ID{})
}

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
	// A slot that leaves, or loses its piece, gives the level something new to act on.
	for again := true; again; {
		again = c.release(&out)
		effects := c.Level.Flush(now)
		out.Reports = append(out.Reports, effects.Reports...)
		out.Wake = effects.Wake
		for _, order := range effects.Orders {
			restated := c.deliver(order, &out)
			again = again || restated
		}
	}
	c.flushSeats(now, &out)
	out.Offers, out.Asks = c.resources.Flush()
	out.Transfers = c.transfers
	out.Mail = c.mail
	c.transfers = nil
	c.mail = nil
	for _, m := range c.members {
		if m.calling && !c.mustWait(m) {
			c.reply(m, &out)
		}
	}
	return out
}

// mustWait reports whether a slot's call waits for an answer, for letters, or for the broker to catch up with reports.
func (c *Crew) mustWait(m *member) bool {
	return m.awaits != (lease.ID{}) || m.seat.idle() || c.Level.Stalled() && !m.leaving
}

// reply answers a slot's open call, unless the slot has no piece to work on.
func (c *Crew) reply(m *member, out *Effects) {
	shouldPublish := !c.Level.Published(m.name)
	reply, hasPiece := m.tether.Reply(shouldPublish, m.leaving)
	if !hasPiece {
		return
	}
	m.calling = false
	reply.Answer = m.answer
	m.answer = nil
	if m.scoresVersion != c.scoresVersion {
		m.scoresVersion = c.scoresVersion
		reply.Scores = c.resources.Scores()
	}
	if m.posting && m.seat != nil {
		reply.Letters = m.seat.take()
	}
	out.Replies = append(out.Replies, Reply{Slot: m.name, Reply: reply})
}

// release removes the leaving slots that have handed back their work, and reports whether there were any.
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

// deliver passes an order to its slot, and reports whether the level has something new to act on.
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
	c.endStep(m)
	if !m.calling {
		out.Stale = append(out.Stale, m.name)
		return false
	}
	c.restate(m)
	return true
}
