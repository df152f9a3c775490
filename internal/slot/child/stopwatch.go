package child

import (
	"cmp"
	"time"
)

// longestGap is more than passes between two looks at a task, unless the one who looks has stood still too.
const longestGap = 2 * time.Second

// Stopwatch counts a task's time against its limit: at its share of a core, and without the time for which it was
// frozen or its machine slept. It is passive.
type Stopwatch struct{ lookedAt, counted time.Duration }

// Look takes the time since the task began, and how it has been held since the last look. It returns the count.
func (s *Stopwatch) Look(now time.Duration, hold Hold) time.Duration {
	if !hold.Frozen {
		s.counted += min(now-s.lookedAt, longestGap) * time.Duration(cmp.Or(hold.Share, 100)) / 100
	}
	s.lookedAt = now
	return s.counted
}
