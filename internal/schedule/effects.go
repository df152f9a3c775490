package schedule

import (
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/guest"
)

// Effects is what the owner must do after a Flush, in the order of the fields. The owner may keep the slices.
type Effects struct {
	// Began lists the new jobs, for an owner that keeps something for each.
	Began []*Job
	// Messages go to the broker, in order. There are none while the host has no broker.
	Messages []wire.FromHost
	// Replies answer slots' open calls.
	Replies []Reply
	// Kill lists the slots whose processes must end, if they haven't.
	Kill []*Slot
	// Freeze lists the slots whose processes must now stand still, or go on again, as Slot.Frozen says.
	Freeze []*Slot
	// Start lists the slots that need a process. Each process then reports through Called and Died.
	Start []Launch
	// Fetch lists the jobs whose guests are needed. Answer each with Fetched, FetchFailed or FetchInterrupted.
	Fetch []*Job
	// Transfers are each to be tried until they succeed, and are answered with Transferred, or until Awaits is false.
	Transfers []Transfer
	// Direct is for the links that carry ranks' messages to other hosts.
	Direct []Direct
	// Ended lists the jobs that are over on this host. Their guests are no longer needed.
	Ended []*Job

	// These three are only for logs and counters.
	Work    []Work
	Crashes []Trouble // of slots that held a piece
	Unfit   []Trouble // of jobs whose slots can't start here

	// Wake, unless zero, is when to flush again if nothing else happens. An early flush does no harm.
	Wake time.Duration
}

// Reply answers a slot's open call.
type Reply struct {
	Slot  *Slot
	Reply guest.Reply
}

// Launch asks for a process that runs a job's guest. The slot may later serve other jobs that have the same guest.
type Launch struct {
	Slot *Slot
	Job  *Job
}

// Transfer is a slot's request to read shared data or to store a chunk of output.
type Transfer struct {
	Job *Job
	ID  lease.ID
	// Read is the range to read. If it is nil, Put is the chunk to store.
	Read *guest.Range
	Put  []byte
}

// Work is what one slot has done since its last, whether or not another host did the same first.
type Work struct {
	Researcher string
	Leaves     uint64
	Time       time.Duration // of the processor
}

// Trouble is something that went wrong in a job.
type Trouble struct {
	Job   wire.JobID
	Cause string
}

func (s *Scheduler) send(msg wire.FromHost) { s.effects.Messages = append(s.effects.Messages, msg) }

// wakeAt asks for a flush at a time, unless that is zero.
func (s *Scheduler) wakeAt(at time.Duration) {
	if at != 0 && (s.effects.Wake == 0 || at < s.effects.Wake) {
		s.effects.Wake = at
	}
}
