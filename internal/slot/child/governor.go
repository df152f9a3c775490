package child

import (
	"cmp"
	"context"
	"os"
	"time"
)

const (
	// WatchEvery is the time between two looks at a child.
	WatchEvery = 25 * time.Millisecond
	// fullShare leaves room for the runtime's own threads, but not for a guest that would take a second core.
	fullShare = 1.05
)

// AtShare is how long it takes, with this percent of a core, to get so much of the core's time. Zero percent is all.
func AtShare(coreTime time.Duration, percent int) time.Duration {
	const forever = 365 * 24 * time.Hour // keeps the product from overflowing
	return min(coreTime, forever) / time.Duration(cmp.Or(percent, 100)) * 100
}

// Governor holds a process to a share of its cores. It is passive.
type Governor struct {
	share    float64
	at, used time.Duration // the time of the last look, and the core time that the process had used by then
	debt     time.Duration // core time used beyond the share
}

// NewGovernor takes zero percent for all, and zero cores for one.
func NewGovernor(percent, cores int) Governor {
	share := float64(percent) / 100
	if percent <= 0 || percent >= 100 {
		share = fullShare
	}
	return Governor{share: share * float64(max(cores, 1))}
}

// Look returns how long the process must now stand still. Idleness earns it no more than one look's time.
func (g *Governor) Look(now, used time.Duration) time.Duration {
	allowed := time.Duration(g.share * float64(now-g.at))
	spent := used - g.used
	g.debt = max(g.debt+spent-allowed, -WatchEvery)
	g.at = now
	g.used = used
	if g.debt < WatchEvery/5 {
		return 0
	}
	return time.Duration(float64(g.debt) / g.share)
}

// Throttle applies a governor to a child.
type Throttle struct {
	governor Governor
	child    *os.Process
	began    time.Time
	stopped  time.Duration // in all, so far
}

// NewThrottle is for a child that has just started.
func NewThrottle(child *os.Process, percent, cores int) *Throttle {
	return &Throttle{governor: NewGovernor(percent, cores), child: child, began: time.Now()}
}

// Apply stops the child for as long as it has overrun its share. Where the system doesn't tell a process's
// core time, the child is taken to compute whenever it isn't stopped.
func (t *Throttle) Apply(ctx context.Context) {
	now := time.Since(t.began)
	used, known := cpuTime(t.child)
	if !known && t.governor.share == fullShare {
		return
	}
	if !known {
		used = now - t.stopped
	}
	pause := t.governor.Look(now, used)
	if pause > 0 {
		Suspend(t.child, true)
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
		Suspend(t.child, false)
		t.stopped += time.Since(t.began) - now
	}
}
