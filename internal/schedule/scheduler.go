package schedule

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
)

// StopWithin is how long a slot has to hand back its work after [Scheduler.Stop] or [Scheduler.Pause].
const StopWithin = time.Second

// Config is what a Scheduler needs.
type Config struct {
	Terms Terms
	// Seed must be random: it also keeps the IDs of this host's pieces apart from all others.
	Seed uint64
	// CheckSignature returns who signed a guest. A job whose guest fails the check never runs.
	CheckSignature func(wire.Guest) (Signer, error)
}

// Signer is the researcher who signed a guest.
type Signer interface {
	// Researcher is the name that volunteers see.
	Researcher() string
	// Among reports whether a volunteer's list of researchers names this one.
	Among(allowed []string) bool
}

// phase says whether the host takes work.
type phase uint8

const (
	lending  phase = iota
	stopping       // hands back its work, and lends again after Reset
	draining       // finishes its leaves, and never lends again
)

// Scheduler is the state of one host. It is not safe for concurrent use.
type Scheduler struct {
	terms          Terms
	checkSignature func(wire.Guest) (Signer, error)
	random         *rand.PCG

	now            time.Duration // of the event in hand
	phase          phase
	connected      bool
	disconnectedAt time.Duration
	// dueAt is the Wake of the last Flush.
	dueAt time.Duration
	// brokerWaits says that the latest broker has the feature wire.LongLeaves.
	brokerWaits bool
	// pause is empty unless the host is paused, and keepsPaused says that it then keeps its long leaves.
	pause       wire.Pause
	keepsPaused bool

	jobs         []*Job  // oldest first
	slots        []*Slot // oldest first
	slotsStarted int     // so far, which numbers them

	effects Effects // since the last Flush
}

// New returns a scheduler with no jobs and no broker.
func New(config Config) *Scheduler {
	return &Scheduler{terms: config.Terms, checkSignature: config.CheckSignature, random: rand.NewPCG(config.Seed, 0)}
}

// Flush acts on the events so far and on the time, and returns what the owner must do.
func (s *Scheduler) Flush(now time.Duration) Effects {
	s.setTime(now)
	s.expireSlots()
	s.expireJobs()
	for again := true; again; {
		again = s.settle()
	}
	for _, slot := range s.slots {
		s.announceFreezes(slot)
		s.wakeForDeadlines(slot)
		s.recordIfSlow(slot)
	}
	for _, job := range s.jobs {
		s.sendOverdueActivity(job)
		s.sendOverdueItems(job)
		s.tellOfLong(job)
	}
	effects := s.effects
	s.effects = Effects{}
	s.dueAt = effects.Wake
	return effects
}

// settle takes one round of decisions on slots, and reports whether that may have made room or news for another.
func (s *Scheduler) settle() (again bool) {
	for _, job := range s.jobs {
		s.meetAllotment(job)
		// A slot that leaves one job may be what an earlier job is waiting for.
		slotFreed := s.flushCrew(job)
		again = again || slotFreed
	}
	if again {
		return true
	}
	dropped := s.dropFrozen()
	restaked := s.noteStakes()
	return dropped || restaked
}

// Stop hands back all work, and takes no more until Reset. A slot that is still in its leaf after StopWithin is killed.
func (s *Scheduler) Stop() {
	if s.phase == lending {
		s.phase = stopping
	}
	s.withdrawSlots(StopWithin)
}

// Drain takes no more work, for good, and lets the running leaves finish however long they take. Frozen ones are lost.
func (s *Scheduler) Drain() {
	s.phase = draining
	s.withdrawSlots(0)
	if s.connected {
		s.send(wire.FromHost{Leaving: true})
	}
}

// withdrawSlots allots no slots to any job. Unless it is zero, within is how long a leaf may go on.
func (s *Scheduler) withdrawSlots(within time.Duration) {
	for _, job := range s.jobs {
		job.allotment = wire.Allot{Within: within}
	}
}

// HandedBack reports whether, after Stop, Drain or Pause, every slot has left its job or is frozen.
func (s *Scheduler) HandedBack() bool {
	isAtWork := func(slot *Slot) bool { return slot.job != nil && !slot.frozen }
	return (s.phase != lending || s.pause != "") && !slices.ContainsFunc(s.slots, isAtWork)
}

// Reset kills every slot and ends every job, and undoes a Stop. The host must have no broker.
func (s *Scheduler) Reset(now time.Duration) {
	s.setTime(now)
	for len(s.slots) > 0 {
		s.kill(s.slots[0])
	}
	s.endJobs()
	if s.phase == stopping {
		s.phase = lending
	}
}
