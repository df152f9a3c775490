package schedule

import (
	"cmp"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
)

// warmFor is how long a slot with no job waits for its client's next one.
const warmFor = time.Minute

// meetAllotment brings a job's slots towards the number that the broker has allotted, as far as slots are free.
func (s *Scheduler) meetAllotment(job *Job) {
	have := 0
	anyLeaving := false
	for _, slot := range s.slots {
		if slot.job == job {
			have++
			anyLeaving = anyLeaving || slot.role == leaving
		}
	}
	allotted := job.allotment.Slots
	if have > allotted || anyLeaving {
		s.evict(job, have-allotted)
	}
	for ; have < allotted; have++ {
		added := s.addSlot(job)
		if !added {
			return
		}
	}
}

// evict makes a job's surplus slots leave, choosing those with least to lose. Any other slot that was leaving stays.
func (s *Scheduler) evict(job *Job, surplus int) {
	slots := slices.DeleteFunc(slices.Clone(s.slots), func(slot *Slot) bool { return slot.job != job })
	slices.SortStableFunc(slots, func(a, b *Slot) int { return cmp.Compare(s.evictionCost(a), s.evictionCost(b)) })
	for i, slot := range slots {
		switch {
		case i >= surplus:
			s.keep(slot)
		case slot.role == assigned:
			s.release(slot)
		default:
			s.askToLeave(slot)
		}
	}
}

// evictionCost orders slots for eviction: those already leaving, then idle ones, then by the work that would be lost.
func (s *Scheduler) evictionCost(slot *Slot) time.Duration {
	switch {
	case slot.role == leaving:
		return -2
	case !slot.busy():
		return -1
	}
	return s.now - slot.stepBegan
}

// askToLeave has a slot hand back its work at its next call. The allotment may limit how long that takes.
func (s *Scheduler) askToLeave(slot *Slot) {
	if slot.role != leaving {
		slot.role = leaving
		slot.killAt = 0
		slot.job.crew.Dismiss(slot.Name, true)
	}
	within := slot.job.allotment.Within
	if within > 0 && (slot.killAt == 0 || s.now+within < slot.killAt) {
		slot.killAt = s.now + within
	}
}

// keep takes back any request that a slot leave.
func (s *Scheduler) keep(slot *Slot) {
	if slot.role == leaving {
		slot.role = enlisted
		slot.killAt = 0
		slot.job.crew.Dismiss(slot.Name, false)
	}
}

// addSlot finds a job one more slot, if it can: a warm one, a new one, or a new one in place of another client's.
func (s *Scheduler) addSlot(job *Job) (added bool) {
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
	for s.coresTaken()+job.settings.Cores > s.terms.Slots {
		unused := slices.IndexFunc(s.slots, func(slot *Slot) bool { return slot.role == warm })
		if unused < 0 {
			return false
		}
		s.kill(s.slots[unused])
	}
	s.assign(s.startSlot(job), job)
	return true
}

// coresTaken counts the volunteer's slots that have a process, warm ones included.
func (s *Scheduler) coresTaken() (cores int) {
	for _, slot := range s.slots {
		cores += slot.Cores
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

// release takes a slot from its job, and keeps it warm. The job's crew must be done with it.
func (s *Scheduler) release(slot *Slot) {
	s.recordIdle(slot)
	slot.job = nil
	slot.role = warm
	slot.knowsJob = false
	slot.leafDue = 0
	switch slot.state {
	case starting:
		slot.killAt = min(slot.killAt, s.now+warmFor)
	case calling:
		slot.killAt = s.now + warmFor
	case running:
		s.markStale(slot)
	}
}
