package guest

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// askAfter is how old a leaf's last word from its host may be when it reads its deadline. Only the host knows whether
// the slot has been frozen meanwhile.
const askAfter = time.Second

// stopwatch measures a slot's time, less what its steps have spent waiting for data and locks, or frozen.
type stopwatch struct {
	now func() time.Duration

	mu      sync.Mutex
	waiting bool
	// since is when the current wait began, and waited the length of all earlier ones.
	since, waited time.Duration
	// excuses counts the times that the slot has stood still.
	excuses atomic.Int64
}

func (s *stopwatch) excuse(stoodStill time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waited += stoodStill
	s.excuses.Add(1)
}

// catchUp hears from the host, unless the slot has just done so. It fails while another call waits for its reply.
func (s *server) catchUp() (isCurrent bool) {
	if s.Far || s.Now()-time.Duration(s.listened.Load()) < askAfter {
		return true
	}
	isFree := s.talking.TryLock()
	if isFree {
		defer s.talking.Unlock()
		_, _ = s.interjectLocked(&Aside{}) // the walk finds out for itself if its piece is gone
	}
	return isFree
}

func (s *stopwatch) read() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting {
		return s.since - s.waited
	}
	return s.now() - s.waited
}

func (s *stopwatch) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting = true
	s.since = s.now()
}

func (s *stopwatch) restart() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting = false
	s.waited += s.now() - s.since
}

// leafContext ends when its leaf's time is up. It reads the clock whenever it is asked, since under
// wasm no timer fires while a leaf computes. It starts one only for a leaf that asks for Done.
type leafContext struct {
	context.Context
	clock        *stopwatch
	began, limit time.Duration
	// catchUp brings the clock up to date, and excuses is the clock's count when the leaf began.
	catchUp func() (isCurrent bool)
	excuses int64

	mu          sync.Mutex
	err         error
	done        chan struct{}
	timer       *time.Timer
	sawDeadline bool
}

func newLeafContext(parent context.Context, clock *stopwatch, limit time.Duration, catchUp func() bool) *leafContext {
	return &leafContext{Context: parent, clock: clock, began: clock.read(), limit: limit, catchUp: catchUp, excuses: clock.excuses.Load()}
}

func (c *leafContext) left() time.Duration { return c.limit - (c.clock.read() - c.began) }

func (c *leafContext) Deadline() (time.Time, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sawDeadline = true
	c.endIfDue()
	return time.Now().Add(c.left()), true
}

func (c *leafContext) Err() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.endIfDue()
	return c.err
}

func (c *leafContext) Done() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.endIfDue()
	if c.done != nil {
		return c.done
	}
	c.done = make(chan struct{})
	if c.err != nil {
		close(c.done)
	} else {
		c.timer = time.AfterFunc(c.left(), c.ring)
	}
	return c.done
}

// ring sets the timer again if the leaf has waited meanwhile.
func (c *leafContext) ring() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.endIfDue()
	if c.err == nil {
		c.timer.Reset(max(c.left(), 10*time.Millisecond))
	}
}

func (c *leafContext) endIfDue() {
	if c.err != nil {
		return
	}
	isCurrent := c.catchUp()
	if isCurrent && c.left() <= 0 {
		c.end(context.DeadlineExceeded)
	}
}

func (c *leafContext) end(err error) {
	c.err = err
	if c.done != nil {
		close(c.done)
		c.timer.Stop()
	}
}

// finish ends the context of a leaf that has returned. A leaf that has read its deadline may have planned
// to stop just short of it, so its result counts as cut short once it has used half of its time, or has been frozen.
func (c *leafContext) finish() (expired, cutShort bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.endIfDue()
	if c.err != nil {
		return true, true
	}
	c.end(context.Canceled)
	wasFrozen := c.clock.excuses.Load() != c.excuses
	return false, c.sawDeadline && (c.left() < c.limit/2 || wasFrozen)
}

// doTimed runs a leaf that has a deadline.
func (w *walk[W, R]) doTimed(leaf W) (result R, err error) {
	ctx := newLeafContext(w.ctx, &w.clock, w.deadline, w.catchUp)
	result, err = leaf.Do(ctx)
	var expired bool
	expired, w.cutShort = ctx.finish()
	if expired && err != nil && !w.abandoned.Load() {
		awaitKill()
	}
	return result, err
}

// awaitKill leaves a leaf that has nothing to show at its deadline to its host, which ends the slot a moment
// later. So the leaf gets the same further tries, on other hosts, as one that never looks at its context.
func awaitKill() {
	for {
		time.Sleep(time.Hour)
	}
}

// atShare is how long a slot with this percent of a core takes to get so much of the core's time.
func atShare(coreTime time.Duration, percent int) time.Duration {
	const forever = 365 * 24 * time.Hour // keeps the product from overflowing
	if percent <= 0 {
		return coreTime
	}
	return min(coreTime, forever) / time.Duration(percent) * 100
}
