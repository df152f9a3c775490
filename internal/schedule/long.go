package schedule

import (
	"cmp"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
)

const (
	// longAfter is how long a slot runs without a report before its leaf counts as long, and its home hears of it.
	longAfter = 5 * time.Second
	// The broker hears of long leaves again after an eighth of their age, but at least this often.
	tellLongWithin = 5 * time.Minute
)

// longLeaves is what a host has told its broker of one job's long leaves.
type longLeaves struct {
	running, frozen int
	// nextAt is when it is to be told again. It is zero while there are none.
	nextAt time.Duration
}

// ranFor is the time that a busy slot has run since it last reported on its piece.
func (s *Scheduler) ranFor(slot *Slot) time.Duration {
	until := s.now
	if slot.frozen {
		until = slot.frozenAt
	}
	if slot.state == calling && !slot.call.isRequest {
		until = min(until, slot.call.at)
	}
	return max(until-slot.unreportedSince, 0)
}

func (s *Scheduler) isLong(slot *Slot) bool {
	return (slot.frozen || s.ranFor(slot) >= longAfter) && slot.busy()
}

// LongestLeaf is the most time that any unfinished leaf or undelivered result here has taken, if that is long.
func (s *Scheduler) LongestLeaf() (longest time.Duration) {
	for _, job := range s.jobs {
		longest = max(longest, s.longestOf(job))
	}
	return longest
}

// longestOf is zero for a job of ranks, which can't go on without its home.
func (s *Scheduler) longestOf(job *Job) (longest time.Duration) {
	if job.spec.Job.Ranks > 0 {
		return 0
	}
	if job.crew.Level.HasUnsent() {
		longest = job.longestDone
	}
	for _, slot := range s.slots {
		if slot.job == job && s.isLong(slot) {
			longest = max(longest, s.ranFor(slot), longAfter)
		}
	}
	return longest
}

// noteStakes tells the crews of the stakes that have changed, and reports whether there were any.
func (s *Scheduler) noteStakes() (changed bool) {
	for _, slot := range s.slots {
		if !s.isLong(slot) {
			if slot.state == running && slot.busy() {
				s.wakeAt(slot.unreportedSince + longAfter)
			}
			continue
		}
		job := slot.job
		stake := lease.Stake{ID: job.crew.Held(slot.Name), Speed: s.terms.slotSpeed(), Frozen: slot.frozen}
		if stake == slot.toldStake || job.spec.Job.Ranks > 0 {
			continue
		}
		slot.toldStake = stake
		stake.Ran = max(s.ranFor(slot), 1)
		job.crew.Level.NoteStake(slot.Name, stake)
		changed = true
	}
	return changed
}

// sumUpLong describes a job's long leaves, all but for their time.
func (s *Scheduler) sumUpLong(job *Job) (long wire.LongWork) {
	for _, slot := range s.slots {
		switch {
		case slot.job != job || !s.isLong(slot):
		case slot.frozen:
			long.Frozen++
			long.OldestFrozen = max(long.OldestFrozen, s.ranFor(slot))
		default:
			long.Running++
			long.Youngest = min(cmp.Or(long.Youngest, s.ranFor(slot)), s.ranFor(slot))
		}
	}
	return long
}

// tellOfLong keeps the broker up to date on a job's long leaves, and has their time counted while they run.
func (s *Scheduler) tellOfLong(job *Job) {
	long, told := s.sumUpLong(job), &job.long
	isDue := told.nextAt != 0 && s.now >= told.nextAt
	if !isDue && long.Running == told.running && long.Frozen == told.frozen {
		s.wakeAt(told.nextAt)
		return
	}
	*told = longLeaves{running: long.Running, frozen: long.Frozen}
	if long.Running > 0 {
		told.nextAt = s.now + min(max(long.Youngest/8, longAfter), tellLongWithin)
		s.wakeAt(told.nextAt)
	}
	isHeard := job.linked && s.brokerWaits
	for _, slot := range s.slots {
		if slot.job != job || !s.isLong(slot) {
			continue
		}
		s.countTime(slot, 0)
		if isHeard && job.spec.Verify == nil { // a verified job's time counts only if its result does
			long.Busy += slot.unreported
			slot.unreported = 0
		}
	}
	if isHeard {
		s.send(wire.FromHost{Job: job.ID, Long: new(long)})
	}
}
