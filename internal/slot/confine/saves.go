package confine

import "time"

const (
	// A folder of several files counts as saved once it has stayed the same for folderQuiet.
	folderQuiet = 250 * time.Millisecond
	// After a checkpoint, saves are passed over for leastRest, or for restFactor times as long as it took.
	leastRest  = time.Second
	restFactor = 20
)

// Saves decides when to take a task's checkpoint. It is passive.
//
// A checkpoint is taken right after a save or not at all, since its outputs and printed text must be as they were at
// that save. One that is passed over costs no more than the rest since the last one.
type Saves struct {
	// settled is the state that was last taken or passed over, and seen that at the last look, which began at since.
	settled, seen Usage
	since         time.Duration
	restUntil     time.Duration
}

// NewSaves takes the state that the task starts with.
func NewSaves(restored Usage) *Saves { return &Saves{settled: restored, seen: restored} }

// IsDue reports whether there is a new save to take, provided that none of its files is open for writing.
func (s *Saves) IsDue(now time.Duration, state Usage) bool {
	if state != s.seen {
		s.seen = state
		s.since = now
	}
	if now < s.restUntil {
		s.settled = state
	}
	isOneFile := state.Entries == 1
	return state != s.settled && state.Entries > 0 && (isOneFile || now-s.since >= folderQuiet)
}

// Taken notes that the task was frozen between two times.
func (s *Saves) Taken(from, to time.Duration, state Usage) {
	s.settled = state
	s.restUntil = to + max(leastRest, restFactor*(to-from))
}
