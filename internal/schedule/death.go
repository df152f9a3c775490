package schedule

import (
	"fmt"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
)

// Blame says whose doing a slot's death was.
type Blame uint8

// Those who can be to blame.
const (
	BlameGuest   Blame = iota // the guest crashed or ended
	BlameHost                 // the guest never got to run
	BlameNobody               // the slot was cut off, as when a browser's page closes
	BlameMachine              // the guest met a limit of this kind of host, such as a browser's call stack
)

// Death says how a slot's process ended.
type Death struct {
	Blame         Blame
	Cause, Stderr string
}

// Died takes in the end of a slot's process. The slot's job gets a new one, unless this one never started.
func (s *Scheduler) Died(now time.Duration, slot *Slot, death Death) {
	s.setTime(now)
	if slot.state == dead {
		return
	}
	s.recordDeath(slot)
	switch {
	case death.Blame == BlameNobody:
	case death.Blame == BlameMachine:
		if slot.job != nil {
			s.giveUp(slot.job, wire.Unfit{Cause: death.Cause})
		}
	case slot.busy():
		s.effects.Crashes = append(s.effects.Crashes, Trouble{Job: slot.job.ID, Cause: death.Cause})
		s.blamePiece(slot, "it crashed its slot: "+death.Cause, death.Stderr)
	case slot.job != nil && slot.state == starting:
		s.giveUp(slot.job, wire.Unfit{Cause: death.Cause, Stderr: death.Stderr, GuestsFault: death.Blame == BlameGuest})
	}
	s.kill(slot)
}

// blamePiece hands a busy slot's piece back under suspicion, which takes the slot out of its crew.
func (s *Scheduler) blamePiece(slot *Slot, cause, stderr string) {
	slot.job.crew.Crashed(slot.Name, cause, stderr)
	slot.role = assigned
}

// kill ends a slot. Any piece that it holds goes back, as last reported and with no blame.
func (s *Scheduler) kill(slot *Slot) {
	if slot.busy() {
		s.countTime(slot, 0)
	}
	s.recordIdle(slot)
	if slot.inCrew() {
		slot.job.crew.Remove(slot.Name)
	}
	slot.job = nil
	slot.role = warm
	slot.state = dead
	s.slots = slices.DeleteFunc(s.slots, func(other *Slot) bool { return other == slot })
	s.effects.Kill = append(s.effects.Kill, slot)
}

// expireSlots kills or freezes the slots that have passed a deadline.
func (s *Scheduler) expireSlots() {
	for _, slot := range slices.Backward(s.slots) { // killing a slot moves only those after it
		if slot.isOutdated && slot.inTimedLeaf() {
			s.countTime(slot, 0) // which allows for a lower share
		}
		switch {
		case slot.killAt != 0 && s.now >= slot.killAt:
			s.killOverdue(slot)
		case slot.inTimedLeaf() && s.now >= slot.leafDue:
			s.killForLeafTimeout(slot)
		case slot.leaveBy != 0 && s.now >= slot.leaveBy:
			s.freezeOrKill(slot)
		}
	}
}

func (s *Scheduler) killOverdue(slot *Slot) {
	if slot.job != nil && slot.state == starting {
		s.giveUp(slot.job, wire.Unfit{Cause: "it took too long to start", GuestsFault: true})
	}
	s.kill(slot)
}

func (s *Scheduler) killForLeafTimeout(slot *Slot) {
	cause := fmt.Sprintf("it ran over the job's time limit of %v; use smaller leaves, or raise client.LeafTimeout",
		slot.job.spec.LeafTimeout)
	s.recordDeath(slot)
	s.effects.Crashes = append(s.effects.Crashes, Trouble{Job: slot.job.ID, Cause: cause})
	s.blamePiece(slot, cause, "")
	s.kill(slot)
}

func (s *Scheduler) wakeForDeadlines(slot *Slot) {
	s.wakeAt(slot.killAt)
	s.wakeAt(slot.leaveBy)
	if slot.inTimedLeaf() {
		s.wakeAt(min(slot.leafDue, s.now+watchTimedEvery))
	}
}

// inTimedLeaf reports whether the slot is running a leaf that has a time limit.
func (slot *Slot) inTimedLeaf() bool {
	return slot.leafDue != 0 && slot.state != calling && !slot.frozen && slot.busy()
}
