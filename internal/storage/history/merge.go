package history

import (
	"cmp"
	"slices"

	"github.com/javelin/javelin/internal/protocol/wire"
)

// Merge joins the jobs that brokers list in their status with those in their histories, and has each job once.
// Jobs that are under way come first, and then the rest, each the newest first.
func Merge(listed, past []wire.JobStatus) []wire.JobStatus {
	byID := make(map[string]wire.JobStatus, len(listed)+len(past))
	for _, job := range past {
		// A job that has moved is in the history of each of its homes.
		if other, isKnown := byID[job.ID]; !isKnown || other.State == wire.StateMoved {
			byID[job.ID] = job
		}
	}
	for _, job := range listed {
		other, isKnown := byID[job.ID]
		switch {
		case job.ID == "": // the viewer may see only its load
		case isKnown && job.Stale:
			// A silent broker's last word on a job yields to any other broker's.
		case isKnown && other.State == job.State && other.Ended() && other.Broker == job.Broker:
			// The history has the figures that a restart takes from a kept job.
			other.Kept = job.Kept
			other.Attached = job.Attached
			byID[job.ID] = other
		default:
			byID[job.ID] = job
		}
	}
	jobs := make([]wire.JobStatus, 0, len(byID))
	for _, job := range byID {
		jobs = append(jobs, job)
	}
	slices.SortFunc(jobs, func(a, b wire.JobStatus) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.BeganAt, a.BeganAt), cmp.Compare(b.Number, a.Number), cmp.Compare(a.ID, b.ID))
	})
	return jobs
}

func rank(job wire.JobStatus) int {
	if job.Ended() {
		return 1
	}
	return 0
}
