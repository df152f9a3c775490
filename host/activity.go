package host

import (
	"slices"

	"github.com/javelin/javelin/internal/limit"
	"github.com/javelin/javelin/internal/timeline"
	"github.com/javelin/javelin/internal/wire"
)

// mark puts a change in a slot's state on its job's timeline.
func (h *Host) mark(s *slot, kind timeline.Kind) {
	if working := kind <= timeline.Steal; s.job != nil && (working || s.working) {
		s.working = working
		s.job.events.Note(s.lane, kind, h.now())
	}
}

func (h *Host) freeLane(j *job) int {
	var taken [limit.Slots + 1]bool
	for _, s := range h.slots {
		taken[s.lane] = taken[s.lane] || s.job == j
	}
	return slices.Index(taken[:], false)
}

func (h *Host) activity(j *job) []wire.Activity {
	if events := j.events.Take(h.now()); len(events) > 0 {
		return []wire.Activity{{Events: events}}
	}
	return nil
}
