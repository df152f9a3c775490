package crew

import (
	"cmp"
	"slices"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/slot/guest"
)

// Transfer is a slot's wish to read data or to store a chunk. The owner carries it out, and calls Transferred.
type Transfer struct {
	ID lease.ID
	*guest.Aside
}

// aside takes in a call from inside a step.
func (c *Crew) aside(m *member, a *guest.Aside) error {
	switch {
	case a.Post != nil:
		c.post(m, a.Post)
	case a.Offer != nil:
		return c.resources.Offer(*a.Offer)
	case a.Ask != nil:
		return c.ask(m, a.Ask)
	case a.Read != nil || a.Put != nil:
		m.awaits = c.mint.Next()
		c.transfers = append(c.transfers, Transfer{ID: m.awaits, Aside: a})
	}
	return nil
}

// asksPerSlot allows one ID for all of a step's locks, and one for a read.
const asksPerSlot = 2

// ask passes on a slot's request for a value. The crew chooses the ID, so that a guest can speak only for itself.
func (c *Crew) ask(m *member, asked *lease.Ask) error {
	ask := lease.Ask{ID: c.mint.Next(), Cell: asked.Cell, Lock: asked.Lock, Token: asked.Token}
	if ask.Lock {
		m.locksAs = cmp.Or(m.locksAs, ask.ID)
		ask.ID = m.locksAs
	}
	m.awaits = ask.ID
	return c.resources.Ask(m.name, ask, asksPerSlot)
}

// endStep drops all that a slot has asked for, and releases its locks.
func (c *Crew) endStep(m *member) {
	m.awaits = lease.ID{}
	m.locksAs = lease.ID{}
	m.answer = nil
	c.resources.Detach(m.name)
	c.closeSeat(m)
}

func (c *Crew) awaiting(id lease.ID) *member {
	for _, m := range c.members {
		if m.awaits == id && id != (lease.ID{}) {
			return m
		}
	}
	return nil
}

// Awaits reports whether a transfer is still of use.
func (c *Crew) Awaits(id lease.ID) bool { return c.awaiting(id) != nil }

// Transferred takes in the end of a transfer.
func (c *Crew) Transferred(a lease.Answer) {
	if m := c.awaiting(a.ID); m != nil {
		m.awaits = lease.ID{}
		m.answer = &a
	}
}

// Answer takes in the home's answer to an ask.
func (c *Crew) Answer(a lease.Answer) {
	_, awaited := c.resources.Route(a)
	if awaited {
		c.Transferred(a)
	}
}

// Settle takes in the scores of the job's bounds.
func (c *Crew) Settle(scores []lease.Offer) {
	improved := c.resources.Settle(scores)
	if improved {
		c.scoresVersion++
	}
}

// HasBetterScore reports whether, for any bound, the crew has settled on a score that the given ones don't reach.
// The slots' unsettled offers don't count, since those are sent again with their answers on each new link.
func (c *Crew) HasBetterScore(scores []lease.Offer) bool {
	for _, held := range c.resources.Scores() {
		reachesHeld := func(given lease.Offer) bool { return given.Bound == held.Bound && given.Score <= held.Score }
		if !slices.ContainsFunc(scores, reachesHeld) {
			return true
		}
	}
	return false
}
