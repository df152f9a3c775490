package schedule

import (
	"slices"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/ui/timeline"
)

// activityState is how a slot shows on its job's timeline.
type activityState uint8

const (
	shownIdle activityState = iota
	shownWorking
	shownSlow // working, in a step that has lasted timeline.SlowAfter
)

// recordPiece notes that a slot has started on a piece.
func (s *Scheduler) recordPiece(slot *Slot, piece *lease.Node) {
	kind := timeline.Work
	if piece.Stolen {
		kind = timeline.Steal
	}
	slot.recorded = shownWorking
	slot.job.activity.Note(slot.lane, kind, s.now)
}

func (s *Scheduler) recordIdle(slot *Slot)  { s.recordEndOfWork(slot, timeline.Idle) }
func (s *Scheduler) recordDeath(slot *Slot) { s.recordEndOfWork(slot, timeline.Death) }

func (s *Scheduler) recordEndOfWork(slot *Slot, kind timeline.Kind) {
	if slot.recorded != shownIdle {
		slot.job.noteItemsMayDiffer()
		slot.recorded = shownIdle
		slot.job.activity.Note(slot.lane, kind, s.now)
	}
}

// recordIfSlow notes a step that has lasted long, and the end of such a step.
func (s *Scheduler) recordIfSlow(slot *Slot) {
	if slot.recorded == shownIdle {
		return
	}
	slowAt := slot.stepBegan + timeline.SlowAfter
	isSlow := s.now >= slowAt
	switch {
	case isSlow && slot.recorded == shownWorking:
		slot.recorded = shownSlow
		slot.job.activity.Note(slot.lane, timeline.Slow, slot.stepBegan)
	case !isSlow && slot.recorded == shownSlow:
		slot.recorded = shownWorking
		slot.job.activity.Note(slot.lane, timeline.Work, s.now)
	}
	if !isSlow {
		s.wakeAt(slowAt)
	}
}

// sendOverdueActivity sends the events that no report has taken along in time.
func (s *Scheduler) sendOverdueActivity(job *Job) {
	due := job.activity.Due()
	if !job.linked || due == 0 {
		return
	}
	if s.now < due {
		s.wakeAt(due)
		return
	}
	s.send(wire.FromHost{Job: job.ID, Activity: s.takeActivity(job)})
}

func (s *Scheduler) takeActivity(job *Job) []wire.Activity {
	events := job.activity.Take(s.now)
	running := s.takeRunning(job)
	if len(events) == 0 && running == nil {
		return nil
	}
	return []wire.Activity{{Events: events, Running: running}}
}

// freeLane returns the first row of a job's timeline that none of its slots has.
func (s *Scheduler) freeLane(job *Job) int {
	var taken [limit.Slots + 1]bool
	for _, slot := range s.slots {
		if slot.job == job {
			taken[slot.lane] = true
		}
	}
	return slices.Index(taken[:], false)
}
