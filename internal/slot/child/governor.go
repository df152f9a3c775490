package child

import (
	"cmp"
	"context"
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
	cores    int
	at, used time.Duration // the time of the last look, and the core time that the process had used by then
	debt     time.Duration // core time used beyond the share
}

// NewGovernor takes zero percent for all, and zero cores for one.
func NewGovernor(percent, cores int) Governor {
	g := Governor{cores: max(cores, 1)}
	g.SetShare(percent)
	return g
}

// SetShare changes the percent from the last look on.
func (g *Governor) SetShare(percent int) {
	share := float64(percent) / 100
	if percent <= 0 || percent >= 100 {
		share = fullShare
	}
	g.share = share * float64(g.cores)
}

// Forgive starts the account afresh, after a time in which the process was held to no share.
func (g *Governor) Forgive(now, used time.Duration) {
	g.at = now
	g.used = used
	g.debt = 0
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
	child    *Process
	// percent is the share at the last look.
	percent int
	began   time.Time
	stopped time.Duration // in all, so far
}

// NewThrottle is for a child that has just started.
func NewThrottle(child *Process, cores int) *Throttle {
	hold, _ := child.control.Hold()
	return &Throttle{governor: NewGovernor(hold.Share, cores), child: child, percent: hold.Share, began: time.Now()}
}

// Apply stops the child for as long as it has overrun its share, and waits while it is frozen. Where the system
// doesn't tell a process's core time, the child is taken to compute whenever it isn't stopped.
func (t *Throttle) Apply(ctx context.Context) {
	hold, _ := t.child.control.Hold()
	if hold.Frozen {
		_ = t.child.control.AwaitThaw(ctx) // the caller sees the end of ctx too
	}
	now := time.Since(t.began)
	used, known := cpuTime(t.child.os)
	if !known {
		used = now - t.stopped
	}
	if hold.Frozen || hold.Share != t.percent || !known && now-t.governor.at > longestGap {
		t.percent = hold.Share
		t.governor.SetShare(hold.Share)
		t.governor.Forgive(now, used)
	}
	if !known && !hold.IsThrottled() {
		return
	}
	pause := t.governor.Look(now, used)
	if pause > 0 {
		t.child.Suspend(true)
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
		t.child.Suspend(false)
		t.stopped += time.Since(t.began) - now
	}
}

// Next returns a channel for the time of the next look, and one for a change of the child's hold. A child that
// can't take more than one core needs no look while it may have all of that, and the first channel is then nil.
func (t *Throttle) Next() (look <-chan time.Time, changed <-chan struct{}) {
	hold, changed := t.child.control.Hold()
	if hold.IsThrottled() {
		look = time.After(WatchEvery)
	}
	return look, changed
}
