package schedule

import (
	"cmp"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/ui/timeline"
)

// A slot that must leave, and is still in its leaf when its time is up, is frozen: its process stands still, takes no
// core, and keeps its piece. Whether it may stay so is decided afterwards, and again whenever anything changes.

// measureEvery is how often the slots' memory is to be measured while their limits add up to more than is lent.
const measureEvery = 500 * time.Millisecond

// Pause hands back all work that can be within StopWithin, and takes no more until Resume. The other leaves are
// frozen if keep is set, and otherwise lost. A later call may give another cause, or stop keeping them.
func (s *Scheduler) Pause(now time.Duration, cause wire.Pause, keep bool) {
	s.setTime(now)
	if s.connected && cause != s.pause {
		s.send(wire.FromHost{Pause: cause})
	}
	s.pause = cause
	s.keepsPaused = keep
	for _, slot := range slices.Backward(s.slots) { // killing a slot moves only those after it
		if slot.role == warm {
			s.kill(slot)
		}
	}
}

// Resume undoes Pause. The broker learns of that only from the next Hello.
func (s *Scheduler) Resume() { s.pause = "" }

// Paused returns the cause of the pause, if there is one.
func (s *Scheduler) Paused() wire.Pause { return s.pause }

// Frozen reports whether the slot's processes are to stand still.
func (slot *Slot) Frozen() bool { return slot.frozen }

// freezeOrKill takes a slot's core from it at once.
func (s *Scheduler) freezeOrKill(slot *Slot) {
	if !slot.busy() || slot.state == stale {
		s.kill(slot)
		return
	}
	if !slot.frozen {
		s.countTime(slot, 0)
		slot.frozen = true
		slot.frozenAt = s.now
		slot.leaveBy = 0
	}
}

func (s *Scheduler) thaw(slot *Slot) {
	slot.frozen = false
	slot.standStill(s.now - slot.frozenAt)
	slot.countedAt = s.now
}

// firstToThaw returns the job's frozen slot that has most at stake, or nil.
func (s *Scheduler) firstToThaw(job *Job) (first *Slot) {
	for _, slot := range s.slots {
		if slot.job == job && slot.frozen && (first == nil || s.ranFor(slot) > s.ranFor(first)) {
			first = slot
		}
	}
	return first
}

// mayStayFrozen is false of a leaf that others wait for, and wherever nobody would thaw it or wait for it.
func (s *Scheduler) mayStayFrozen(slot *Slot) bool {
	switch {
	case s.phase != lending || !slot.busy() || slot.job.crew.IsAwaited(slot.Name):
		return false
	case s.pause != "":
		return s.keepsPaused
	}
	return s.terms.Freezes && s.brokerWaits
}

// dropFrozen kills the frozen slots that may not stay, or for which there is no room. It reports whether it killed any slot.
func (s *Scheduler) dropFrozen() (dropped bool) {
	before := len(s.slots)
	for _, slot := range slices.Backward(s.slots) {
		if slot.frozen && !s.mayStayFrozen(slot) {
			s.kill(slot)
		}
	}
	for s.isOverfull() {
		s.kill(s.cheapest(func(slot *Slot) bool { return slot.isExtra() || slot.role == warm }))
	}
	if s.IsCrowded() && s.coresTaken() > 0 {
		s.wakeAt(s.now + measureEvery)
	}
	return len(s.slots) < before
}

// isExtra is true of a slot that the volunteer's terms have not set memory aside for.
func (slot *Slot) isExtra() bool { return slot.frozen || slot.isOutdated }

func (slot *Slot) memoryLimit() int64 {
	if slot.isPlan {
		return slot.CommandMemory
	}
	return slot.Memory + slot.CommandMemory
}

// IsCrowded reports whether the slots could pass the memory that is lent to all of them. The owner is then to call
// HasMemory for each, at every Effects.Wake.
func (s *Scheduler) IsCrowded() bool {
	if s.terms.AllMemory == 0 || !slices.ContainsFunc(s.slots, (*Slot).isExtra) {
		return false
	}
	var limits int64
	for _, slot := range s.slots {
		limits += slot.memoryLimit()
	}
	return limits > s.terms.AllMemory
}

// HasMemory takes in the bytes that a slot has at the moment.
func (*Scheduler) HasMemory(slot *Slot, resident int64) {
	slot.resident = min(resident, slot.memoryLimit())
}

func (s *Scheduler) isOverfull() bool {
	if !slices.ContainsFunc(s.slots, (*Slot).isExtra) {
		return false
	}
	var resident int64
	for _, slot := range s.slots {
		resident += slot.resident
	}
	return s.terms.AllMemory > 0 && resident > s.terms.AllMemory || s.terms.MostSlots > 0 && len(s.slots) > s.terms.MostSlots
}

// cheapest returns the slot with least to lose among some, or nil.
func (s *Scheduler) cheapest(among func(*Slot) bool) *Slot {
	slots := slices.DeleteFunc(slices.Clone(s.slots), func(slot *Slot) bool { return !among(slot) })
	if len(slots) == 0 {
		return nil
	}
	return slices.MinFunc(slots, func(a, b *Slot) int { return cmp.Compare(s.evictionCost(a), s.evictionCost(b)) })
}

// LacksDisk notes that a command waits for disk. A frozen command gives up its own, or each might wait for the other.
func (s *Scheduler) LacksDisk(now time.Duration, waiting *Slot) {
	s.setTime(now)
	if waiting.frozen || waiting.state == dead {
		return
	}
	if frozen := s.cheapest(func(slot *Slot) bool { return slot.frozen && slot.CommandMemory > 0 }); frozen != nil {
		s.kill(frozen)
	}
}

// announceFreezes tells the owner, and the timeline, of each slot that has been frozen or thawed since the last Flush.
func (s *Scheduler) announceFreezes(slot *Slot) {
	if slot.frozen == slot.announcedFrozen {
		return
	}
	slot.announcedFrozen = slot.frozen
	s.effects.Freeze = append(s.effects.Freeze, slot)
	if slot.frozen {
		s.recordIdle(slot)
	} else if slot.busy() {
		slot.recorded = shownWorking
		slot.job.activity.Note(slot.lane, timeline.Work, s.now)
		slot.job.noteItemsMayDiffer()
	}
}
