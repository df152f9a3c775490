package schedule

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/guest"
)

// The items that a job's slots are on go along with a report once in runningEvery, and by themselves after runningWithin.
const (
	runningEvery  = 250 * time.Millisecond
	runningWithin = time.Second
)

// runningItems is what a host has told of the items that one job's slots are on.
type runningItems struct {
	told   []spec.Span
	toldAt time.Duration
	// mayDiffer says that some slot has started or ended a piece since.
	mayDiffer bool
}

// items returns those among which the slot is, or none if its job doesn't keep track of that.
func (slot *Slot) items() spec.Span {
	switch {
	case !slot.job.settings.TellsItems || !slot.busy() || slot.frozen:
		return spec.Span{}
	case slot.item != 0:
		return spec.Span{First: slot.item - 1, Count: 1}
	}
	return guest.ItemsOfGrant(&slot.job.spec.Job, slot.job.crew.Work(slot.Name)).Span
}

// noteItemsMayDiffer is for each event that may move one of the job's slots to other items.
func (j *Job) noteItemsMayDiffer() { j.running.mayDiffer = j.settings.TellsItems }

// takeRunning returns nil unless there is news, and it is time for it.
func (s *Scheduler) takeRunning(job *Job) *wire.Running {
	r := &job.running
	if !r.mayDiffer || s.now < r.toldAt+runningEvery {
		return nil
	}
	var items []spec.Span
	for _, slot := range s.slots {
		if slot.job != job {
			continue
		}
		if span := slot.items(); span.Count > 0 {
			items = append(items, span)
		}
	}
	r.mayDiffer = false
	if slices.Equal(items, r.told) {
		return nil
	}
	r.told = items
	r.toldAt = s.now
	return &wire.Running{Items: items}
}

// sendOverdueItems sends the news that no report has taken along in time.
func (s *Scheduler) sendOverdueItems(job *Job) {
	if !job.linked || !job.running.mayDiffer {
		return
	}
	if due := job.running.toldAt + runningWithin; s.now < due {
		s.wakeAt(due)
		return
	}
	running := s.takeRunning(job)
	if running != nil {
		s.send(wire.FromHost{Job: job.ID, Activity: []wire.Activity{{Running: running}}})
	}
}
