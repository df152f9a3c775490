package schedule

import "github.com/javelin/javelin/internal/protocol/wire"

// JobStatus is what a host is doing for one job.
type JobStatus struct {
	ID wire.JobID
	// Program is the name that the client gave, and Purpose is the broker's word. Neither is safe to print as it is.
	Program, Purpose string
	Researcher       string
	// Slots counts the job's slots, and Busy those that hold a piece.
	Slots, Busy int
	// Frozen counts the leaves that stand still, which have none of those slots.
	Frozen int
	// Trouble is why the job's slots last failed to start, if they ever did.
	Trouble string
}

// Jobs describes the host's jobs, oldest first.
func (s *Scheduler) Jobs() []JobStatus {
	var all []JobStatus
	for _, job := range s.jobs {
		status := JobStatus{ID: job.ID, Program: job.program, Purpose: job.purpose, Researcher: job.researcher, Trouble: job.trouble}
		for _, slot := range s.slots {
			if slot.job != job {
				continue
			}
			if slot.frozen {
				status.Frozen++
				continue
			}
			status.Slots += slot.Cores
			if slot.busy() {
				status.Busy += slot.Cores
			}
		}
		all = append(all, status)
	}
	return all
}

// StartedSlots counts the slots that have a process, warm ones included.
func (s *Scheduler) StartedSlots() int { return len(s.slots) }

// BusySlots counts the slots that hold a piece.
func (s *Scheduler) BusySlots() int {
	busy := 0
	for _, slot := range s.slots {
		if slot.busy() && !slot.frozen {
			busy += slot.Cores
		}
	}
	return busy
}
