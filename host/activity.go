package host

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/ui/timeline"
)

// mark puts a change in a slot's state on its job's timeline.
func (h *Host) mark(s *slot, kind timeline.Kind) {
	if working := kind <= timeline.Steal; s.job != nil && (working || s.working) {
		s.working, s.slow = working, false
		s.job.events.Note(s.lane, kind, h.now())
	}
}

// markIfSlow notes a step that has lasted long, and the end of one.
func (h *Host) markIfSlow(s *slot, now time.Duration) {
	switch due := s.ranSince + timeline.SlowAfter; {
	case !s.working:
	case now < due && s.slow:
		h.mark(s, timeline.Work)
		fallthrough
	case now < due:
		h.wakeAt(due)
	case !s.slow:
		s.slow = true
		s.job.events.Note(s.lane, timeline.Slow, s.ranSince)
	}
}

// sendActivity is for events that no report has taken along.
func (h *Host) sendActivity(j *job, now time.Duration) {
	if due := j.events.Due(); j.linked && due != 0 && now >= due {
		h.uplink.out.Put(wire.FromHost{Job: j.id, Activity: h.activity(j)})
	} else if j.linked {
		h.wakeAt(due)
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
