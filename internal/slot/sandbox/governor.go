package sandbox

import (
	"context"
	"os"
	"time"
)

const (
	watchEvery = 25 * time.Millisecond
	// fullShare leaves room for the runtime's own threads, but not for a guest that would take a second core.
	fullShare = 1.05
)

// governor holds a process to a share of its cores. It is passive.
type governor struct {
	share    float64
	at, used time.Duration // the time of the last look, and the core time that the process had used by then
	debt     time.Duration // core time used beyond the share
}

func newGovernor(percent, cores int) governor {
	share := float64(percent) / 100
	if percent <= 0 || percent >= 100 {
		share = fullShare
	}
	return governor{share: share * float64(max(cores, 1))}
}

// look returns how long the process must now stand still. Idleness earns it no more than one look's time.
func (g *governor) look(now, used time.Duration) time.Duration {
	allowed := time.Duration(g.share * float64(now-g.at))
	spent := used - g.used
	g.debt = max(g.debt+spent-allowed, -watchEvery)
	g.at = now
	g.used = used
	if g.debt < watchEvery/5 {
		return 0
	}
	return time.Duration(float64(g.debt) / g.share)
}

// throttle applies a governor to a child.
type throttle struct {
	governor
	child   *os.Process
	began   time.Time
	stopped time.Duration // in all, so far
}

func newThrottle(child *os.Process, spec Spec) *throttle {
	return &throttle{governor: newGovernor(spec.Share, spec.Cores), child: child, began: time.Now()}
}

// apply stops the child for as long as it has overrun its share. Where the system doesn't tell a process's
// core time, the child is taken to compute whenever it isn't stopped.
func (t *throttle) apply(ctx context.Context) {
	now := time.Since(t.began)
	used, known := cpuTime(t.child)
	if !known && t.share == fullShare {
		return
	}
	if !known {
		used = now - t.stopped
	}
	pause := t.look(now, used)
	if pause > 0 {
		suspend(t.child, true)
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
		suspend(t.child, false)
		t.stopped += time.Since(t.began) - now
	}
}

// govern is for a wasm slot, which needs no other watching. It covers compiling too.
func (p *process) govern(ctx context.Context, child *os.Process) {
	t := newThrottle(child, p.spec)
	for {
		var look <-chan time.Time
		var answered <-chan struct{}
		if callIsOpen(p.turns.Load()) { // a wasm guest can't run meanwhile
			answered = p.answered
		} else {
			look = time.After(watchEvery)
		}
		select {
		case <-ctx.Done():
			return
		case <-answered:
		case <-look:
			t.apply(ctx)
		}
	}
}
