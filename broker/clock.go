package broker

import (
	"sync"
	"time"

	"github.com/javelin/javelin/internal/dispatch"
)

// longestGap is the most time that counts between two readings of the clock. A broker that runs reads it at every tick.
const longestGap = 4 * dispatch.TickEvery

// clock leaves out the time in which the broker stood still, as when its process was stopped or its virtual machine paused.
// It could hear nobody then, so hosts must not look quiet for it, nor clients' graces run out.
type clock struct {
	mu     sync.Mutex
	readAt time.Time
	ran    time.Duration
}

func newClock() *clock { return &clock{readAt: time.Now()} }

func (c *clock) Now() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	c.ran += min(now.Sub(c.readAt), longestGap)
	c.readAt = now
	return c.ran
}

func (*clock) Date() time.Time { return time.Now() }
