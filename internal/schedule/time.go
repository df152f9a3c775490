package schedule

import (
	"time"

	"github.com/javelin/javelin/internal/slot/guest"
)

const (
	// lateness is by how much a wake may come late before the host takes itself to have slept, with all its slots.
	lateness = 5 * time.Second
	// watchTimedEvery is how often the host wakes while a leaf has a time limit, so that it notices any sleep.
	watchTimedEvery = time.Second
)

// setTime starts each event. The time since the last one counts against no deadline if the machine has slept in it.
func (s *Scheduler) setTime(now time.Duration) {
	slept := now - s.now
	s.now = now
	if s.dueAt == 0 || now < s.dueAt+lateness {
		return
	}
	s.dueAt = 0
	s.disconnectedAt += slept
	for _, slot := range s.slots {
		if !slot.frozen {
			slot.standStill(slept)
			slot.countedAt += slept
		}
	}
}

// standStill moves a slot's clocks on by a time in which it didn't run.
func (slot *Slot) standStill(length time.Duration) {
	slot.stepBegan += length
	slot.unreportedSince += length
	slot.call.at += length
	slot.stillInLeaf += length
	slot.toldStake.Speed = 0 // so that it is told again
	slot.excuse(length)
	if slot.state == starting {
		slot.killAt += length
	}
}

// excuse keeps a time from counting against the limit of the slot's leaf, here and in the guest.
func (slot *Slot) excuse(length time.Duration) {
	if slot.leafDue != 0 {
		slot.leafDue += length
		slot.excused += length
	}
}

// TakeExcused returns the time that the guest has yet to take off its leaf's clock. It is for an owner that answers
// a call by itself. The scheduler's own replies have that time already.
func (s *Scheduler) TakeExcused(now time.Duration, slot *Slot) time.Duration {
	s.setTime(now)
	excused := slot.excused
	slot.excused = 0
	return excused
}

// UsedCPU takes in all the processor time that a slot has used since it started. A slot of which that is never
// told is taken to use its share whenever it has no open call.
func (*Scheduler) UsedCPU(slot *Slot, total time.Duration) {
	slot.cpu = max(slot.cpu, total)
	slot.isMetered = true
}

// CountTime adds what the running leaves have used so far to the next Effects.Work.
func (s *Scheduler) CountTime(now time.Duration) {
	s.setTime(now)
	for _, slot := range s.slots {
		if slot.busy() {
			s.countTime(slot, 0)
		}
	}
}

// countTime counts what a busy slot has used since that was last done, and so many finished leaves.
func (s *Scheduler) countTime(slot *Slot, leaves uint64) {
	var ran time.Duration
	if slot.state == running && !slot.frozen {
		ran = s.now - slot.countedAt
	}
	used := s.terms.coreTime(ran)
	if slot.isMetered {
		used = slot.cpu - slot.countedCPU
	}
	slot.countedAt = s.now
	slot.countedCPU = slot.cpu
	slot.unreported += used
	if used > 0 || leaves > 0 {
		s.effects.Work = append(s.effects.Work, Work{Researcher: slot.job.researcher, Leaves: leaves, Time: used})
	}
	// A leaf's time limit was worked out for the share that its slot then had.
	if share := s.terms.percent(); share < slot.share {
		slot.excuse(ran / time.Duration(slot.share) * time.Duration(slot.share-share))
	}
}

// countCall counts a busy slot's work. A call that reports on its piece carries the time along.
func (s *Scheduler) countCall(slot *Slot, call *guest.Call) {
	s.countTime(slot, call.Leaves)
	call.Busy = 0
	if len(call.Tree) == 0 {
		return
	}
	call.Busy = slot.unreported
	if call.Longest > 0 { // the guest's clock ran on while it was frozen
		call.Longest = max(call.Longest-slot.stillInLeaf, 1)
		slot.stillInLeaf = 0
	}
	job := slot.job
	if !job.crew.Level.HasUnsent() {
		job.longestDone = 0
	}
	if s.isLong(slot) {
		job.longestDone = max(job.longestDone, s.ranFor(slot))
	}
	slot.unreported = 0
	slot.unreportedSince = s.now
}
