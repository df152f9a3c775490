package host

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/sandbox"
)

const (
	// warmFor is how long a slot waits for its client's next job.
	warmFor = time.Minute
	// staleFor is how long a slot may take to notice that its work isn't needed.
	staleFor = 100 * time.Millisecond
	// overtimeSlack covers the short leaves that a slot may run between two calls.
	overtimeSlack = 50 * time.Millisecond
	// startWithin bounds compiling a guest and running its code before Main.
	startWithin = 5 * time.Minute
)

// settle brings the slots in line with the broker's allotments, and lets each job schedule.
func (h *Host) settle() {
	if h.life == nil || h.life.Err() != nil {
		return
	}
	now := h.now()
	h.expire(now)
	for again := true; again; {
		again = false
		for _, j := range h.jobs {
			h.staff(j, now)
			again = h.flush(j, now) || again
		}
	}
	for _, s := range h.slots {
		if h.wakeAt(s.deadline); s.onTheClock() {
			h.wakeAt(s.overtime)
		}
		h.markIfSlow(s, now)
	}
	for _, j := range h.jobs {
		h.sendActivity(j, now)
	}
	h.noteDrained()
}

func (h *Host) noteDrained() {
	if h.stopping && !slices.ContainsFunc(h.slots, func(s *slot) bool { return s.job != nil }) {
		select {
		case <-h.drained:
		default:
			close(h.drained)
		}
	}
}

func (h *Host) expire(now time.Duration) {
	for i := len(h.slots) - 1; i >= 0; i-- {
		if s := h.slots[i]; s.deadline != 0 && now >= s.deadline {
			h.timeOut(s)
		} else if s.onTheClock() && now >= s.overtime {
			h.ended(s, sandbox.Ending{Cause: fmt.Sprintf("it ran over the job's time limit of %v; use smaller leaves, or raise client.LeafTimeout", s.job.spec.LeafTimeout)}, "")
		}
	}
	if h.uplink != nil || len(h.jobs) == 0 {
		return
	}
	if due := h.lostAt + orphanedAfter; now < due {
		h.wakeAt(due)
		return
	}
	h.endJobs()
}

// staff gives j the slots that it is allotted, as far as they are free.
func (h *Host) staff(j *job, now time.Duration) {
	var own []*slot
	leaving := 0
	for _, s := range h.slots {
		if s.job == j {
			own = append(own, s)
			if s.leaving {
				leaving++
			}
		}
	}
	if surplus := len(own) - j.allot.Slots; surplus > 0 || leaving > 0 {
		h.dismiss(j, own, surplus, now)
	}
	for missing := j.allot.Slots - len(own); missing > 0 && h.recruit(j); {
		missing--
	}
}

// dismiss asks the surplus slots to leave: those with least to lose.
func (h *Host) dismiss(j *job, own []*slot, surplus int, now time.Duration) {
	slices.SortStableFunc(own, func(a, b *slot) int { return cmp.Compare(a.atStake(now), b.atStake(now)) })
	for i, s := range own {
		switch leave := i < surplus; {
		case leave && !s.enlisted:
			h.release(s)
		case !s.enlisted:
		case leave != s.leaving:
			s.leaving, s.deadline = leave, 0
			j.crew.Dismiss(s.name, leave)
		}
		if due := now + j.allot.Within; s.leaving && j.allot.Within > 0 && (s.deadline == 0 || due < s.deadline) {
			s.deadline = due
		}
	}
}

// recruit finds j a slot: a warm one, a new one, or one in place of another client's warm one.
func (h *Host) recruit(j *job) bool {
	if j.refused != nil {
		h.giveUp(j, wire.Unfit{Cause: j.refused.Error()})
		return false
	}
	if i := slices.IndexFunc(h.slots, func(s *slot) bool { return s.job == nil && s.key == j.key }); i >= 0 {
		h.assign(h.slots[i], j)
		return true
	}
	if j.guest == nil {
		h.fetchGuest(j)
		return false
	}
	if len(h.slots) >= h.config.Slots {
		i := slices.IndexFunc(h.slots, func(s *slot) bool { return s.job == nil })
		if i < 0 {
			return false
		}
		h.kill(h.slots[i])
	}
	h.assign(h.startSlot(j), j)
	return true
}

// flush carries out a crew's decisions, and reports whether a slot came free.
func (h *Host) flush(j *job, now time.Duration) bool {
	effects := j.crew.Flush(now)
	h.wakeAt(effects.Wake)
	for i := range effects.Offers {
		h.uplink.out.Put(wire.FromHost{Job: j.id, Offer: &effects.Offers[i]})
	}
	for i := range effects.Reports {
		h.report(j, &effects.Reports[i])
	}
	for i := range effects.Asks {
		h.uplink.out.Put(wire.FromHost{Job: j.id, Ask: &effects.Asks[i]})
	}
	for i := range effects.Mail {
		h.uplink.out.Put(wire.FromHost{Job: j.id, Mail: &effects.Mail[i]})
	}
	for _, t := range effects.Transfers {
		h.transfer(j, t)
	}
	for _, r := range effects.Replies {
		h.reply(h.slot(r.Slot), r.Reply)
	}
	for _, name := range effects.Stale {
		s := h.slot(name)
		s.stale, s.deadline = true, now+h.slowed(staleFor)
	}
	for _, name := range effects.Left {
		h.release(h.slot(name))
	}
	return len(effects.Left) > 0
}

func (h *Host) slot(name string) *slot {
	return h.slots[slices.IndexFunc(h.slots, func(s *slot) bool { return s.name == name })]
}
