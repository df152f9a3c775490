package sim

import (
	"context"
	"flag"
	"iter"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/schedule"
	"github.com/javelin/javelin/internal/slot/guest"
)

const (
	pipeDelay = 15 * time.Microsecond
	slotStart = 10 * time.Millisecond
)

// slot runs the real guest loop as a coroutine, which is ahead of the world by the time that its leaves have taken.
type slot struct {
	host   *host
	handle *schedule.Slot
	clock  time.Duration
	// reply is the answer to the guest's open call.
	reply guest.Reply
	// crashed makes the guest end at its next call.
	crashed bool
	resume  func() (*guest.Call, bool)
	stop    func()

	// next, unless nil, makes the guest's next call. The guest has been working towards that since runsFrom.
	next     func()
	runsFrom time.Duration
	// plans numbers the times that this call has been put on the timeline, of which only the latest counts.
	plans int
	// stops counts the reasons for which the slot stands still, since stoppedAt. unseen is the part of such time that
	// the guest's own clock would have shown.
	stops             int
	stoppedAt, unseen time.Duration
}

type slotKey struct{}

func slotOf(ctx context.Context) *slot {
	s, _ := ctx.Value(slotKey{}).(*slot)
	return s
}

func (h *host) startSlot(handle *schedule.Slot) {
	s := &slot{host: h, handle: handle, clock: h.now + slotStart}
	s.resume, s.stop = iter.Pull(func(yield func(*guest.Call) bool) {
		guest.Serve(guest.Host{
			Context: context.WithValue(context.Background(), slotKey{}, s),
			Flags:   &flag.FlagSet{},
			Now:     func() time.Duration { return s.clock + h.offset },
			Exchange: func(call *guest.Call) (guest.Reply, bool) {
				goesOn := !s.crashed && yield(call)
				return s.reply, goesOn
			},
		})
	})
	h.slots = append(h.slots, s)
	s.runToNextCall()
}

func (h *host) slotFor(handle *schedule.Slot) *slot {
	return h.slots[slices.IndexFunc(h.slots, func(s *slot) bool { return s.handle == handle })]
}

func (h *host) killSlot(handle *schedule.Slot) {
	h.slots = slices.DeleteFunc(h.slots, func(s *slot) bool {
		if s.handle == handle {
			s.end()
		}
		return s.handle == handle
	})
}

// run gives the guest its reply.
func (s *slot) run(reply guest.Reply) {
	s.reply = reply
	s.clock = s.host.now + pipeDelay
	s.runToNextCall()
}

// runToNextCall has the call, or the guest's crash, reach the host once the world has caught up with the slot.
func (s *slot) runToNextCall() {
	h := s.host
	call, alive := s.resume()
	s.next = func() {
		switch {
		case !slices.Contains(h.slots, s):
		case alive:
			if call.Longest > 0 {
				call.Longest += s.unseen
				s.unseen = 0
			}
			h.fail(h.scheduler.Called(h.Now(), s.handle, call, ""))
		default:
			h.outcome.Crashes++
			h.scheduler.Died(h.Now(), s.handle, schedule.Death{Blame: schedule.BlameGuest, Cause: "exit status 2"})
		}
	}
	s.stoppedAt = h.now
	s.planCall()
}

func (s *slot) planCall() {
	h := s.host
	if s.stops > 0 || s.next == nil {
		return
	}
	s.runsFrom = h.now
	plan := s.plans
	h.at(s.clock+pipeDelay, func() {
		if s.plans == plan {
			call := s.next
			s.countRun()
			s.next = nil
			h.handle(call)
		}
	})
}

// countRun ends a stretch in which the guest computes.
func (s *slot) countRun() {
	if s.next != nil && s.stops == 0 {
		s.host.outcome.Computed += s.host.now - s.runsFrom
	}
	s.plans++
}

func (s *slot) standStill() {
	if s.stops == 0 {
		s.countRun()
		s.stoppedAt = s.host.now
	}
	s.stops++
}

// goOn undoes one standStill.
func (s *slot) goOn(clockRanOn bool) {
	s.stops--
	if s.stops > 0 {
		return
	}
	stood := s.host.now - s.stoppedAt
	s.clock += stood
	if clockRanOn {
		s.unseen += stood
	}
	s.planCall()
}

func (s *slot) end() {
	s.countRun()
	s.next = nil
	s.stop()
}

// loseSlot cuts one of the host's slots off, through no fault of its piece.
func (h *host) loseSlot() {
	if len(h.slots) > 0 {
		lost := h.slots[h.rand.IntN(len(h.slots))]
		h.scheduler.Died(h.Now(), lost.handle, schedule.Death{Blame: schedule.BlameNobody})
	}
}
