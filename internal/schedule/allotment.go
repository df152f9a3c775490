package schedule

import (
	"cmp"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
)

// warmFor is how long a slot with no job waits for its client's next one.
const warmFor = time.Minute

// allotmentOf is the broker's word on a job's slots, unless the host is paused. It stands again after the pause.
func (s *Scheduler) allotmentOf(job *Job) wire.Allot {
	if s.pause != "" {
		return wire.Allot{Within: StopWithin}
	}
	return job.allotment
}

// meetAllotment brings a job's slots towards the number that it is allotted, as far as slots are free.
// Frozen slots don't count, and go on before any new work starts.
func (s *Scheduler) meetAllotment(job *Job) {
	have := 0
	anyLeaving := false
	for _, slot := range s.slots {
		if slot.job == job && !slot.frozen {
			have++
			anyLeaving = anyLeaving || slot.role == leaving || slot.isOutdated
		}
	}
	allotted := s.allotmentOf(job).Slots
	for ; have < allotted; have++ {
		added := s.addSlot(job)
		if !added {
			break
		}
		anyLeaving = true // as a thawed slot may be
	}
	takesNoMore := s.firstToThaw(job) != nil || s.isWindingDown()
	if have > allotted || anyLeaving || takesNoMore {
		s.evict(job, have-allotted, takesNoMore)
	}
}

// evict makes a job's surplus slots leave, choosing those with least to lose. If the job takes no more work, the
// others leave after their leaves, and so do those that started under other terms. Any other slot that was leaving stays.
func (s *Scheduler) evict(job *Job, surplus int, takesNoMore bool) {
	slots := slices.DeleteFunc(slices.Clone(s.slots), func(slot *Slot) bool { return slot.job != job || slot.frozen })
	slices.SortStableFunc(slots, func(a, b *Slot) int { return cmp.Compare(s.evictionCost(a), s.evictionCost(b)) })
	for i, slot := range slots {
		switch {
		case i < surplus && slot.role == assigned:
			s.release(slot)
		case i < surplus:
			s.askToLeave(slot, s.allotmentOf(job).Within)
		case slot.inCrew() && (takesNoMore || slot.isOutdated):
			slot.leaveBy = 0
			s.askToLeave(slot, 0)
		default:
			s.keep(slot)
		}
	}
}

// evictionCost orders slots for eviction: those whose time is running, then idle ones, then by the work at stake.
func (s *Scheduler) evictionCost(slot *Slot) time.Duration {
	switch {
	case slot.leaveBy != 0:
		return -2
	case !slot.busy():
		return -1
	}
	return s.ranFor(slot)
}

// askToLeave has a slot hand back its work at its next call. Unless it is zero, within limits how long that takes.
func (s *Scheduler) askToLeave(slot *Slot, within time.Duration) {
	if slot.role != leaving {
		slot.role = leaving
		slot.job.crew.Dismiss(slot.Name, true)
	}
	if within > 0 && (slot.leaveBy == 0 || s.now+within < slot.leaveBy) {
		slot.leaveBy = s.now + within
	}
}

// keep takes back any request that a slot leave.
func (s *Scheduler) keep(slot *Slot) {
	if slot.role == leaving {
		slot.role = enlisted
		slot.leaveBy = 0
		slot.job.crew.Dismiss(slot.Name, false)
	}
}

// addSlot finds a job one more slot, if it can: a frozen one, a warm one, a new one, or a new one in place of another client's.
func (s *Scheduler) addSlot(job *Job) (added bool) {
	if frozen := s.firstToThaw(job); frozen != nil {
		hasRoom := s.makeRoom(frozen.Cores)
		if hasRoom {
			s.thaw(frozen)
		}
		return hasRoom
	}
	if s.isWindingDown() {
		return false
	}
	if job.refusal != nil {
		s.giveUp(job, wire.Unfit{Cause: job.refusal.Error()})
		return false
	}
	reusable := slices.IndexFunc(s.slots, func(slot *Slot) bool {
		return slot.role == warm && slot.reuseKey == job.reuseKey
	})
	if reusable >= 0 {
		s.assign(s.slots[reusable], job)
		return true
	}
	if job.guestState != guestReady {
		s.fetchGuest(job)
		return false
	}
	hasRoom := s.makeRoom(job.settings.Cores)
	if hasRoom {
		s.assign(s.startSlot(job), job)
	}
	return hasRoom
}

// makeRoom kills warm slots until so many cores are free, and reports whether they are.
func (s *Scheduler) makeRoom(cores int) bool {
	for s.coresTaken()+cores > s.terms.Slots {
		unused := slices.IndexFunc(s.slots, func(slot *Slot) bool { return slot.role == warm })
		if unused < 0 {
			return false
		}
		s.kill(s.slots[unused])
	}
	return true
}

// coresTaken counts the volunteer's slots that have a process which isn't frozen, warm ones included.
func (s *Scheduler) coresTaken() (cores int) {
	for _, slot := range s.slots {
		if !slot.frozen {
			cores += slot.Cores
		}
	}
	return cores
}

// assign gives a warm slot to a job. Only a slot with an open call is free of earlier work, and can be enlisted.
func (s *Scheduler) assign(slot *Slot, job *Job) {
	slot.lane = s.freeLane(job)
	slot.job = job
	slot.role = assigned
	if slot.state == calling {
		s.enlist(slot)
	}
}

// enlist adds an assigned slot to its job's crew.
func (s *Scheduler) enlist(slot *Slot) {
	slot.role = enlisted
	slot.killAt = 0
	slot.job.crew.Add(slot.Name)
}

// release takes a slot from its job, and keeps it warm if another may use it. The job's crew must be done with it.
func (s *Scheduler) release(slot *Slot) {
	s.recordIdle(slot)
	slot.job = nil
	slot.role = warm
	slot.knowsJob = false
	slot.leafDue = 0
	slot.leaveBy = 0
	switch {
	case slot.frozen || slot.isOutdated || s.pause != "":
		s.kill(slot)
	case slot.state == starting:
		slot.killAt = min(slot.killAt, s.now+warmFor)
	case slot.state == calling:
		slot.killAt = s.now + warmFor
	case slot.state == running:
		s.markStale(slot)
	}
}
