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

// governor holds a process to a share of one core. It is passive.
type governor struct {
	share    float64
	at, used time.Duration // at the last look
	debt     time.Duration
}

func newGovernor(percent int) governor {
	if percent <= 0 || percent >= 100 {
		return governor{share: fullShare}
	}
	return governor{share: float64(percent) / 100}
}

// look returns how long the process must now stand still. Idleness earns it no more than one look's time.
func (g *governor) look(now, used time.Duration) time.Duration {
	g.debt = max(g.debt+used-g.used-time.Duration(g.share*float64(now-g.at)), -watchEvery)
	if g.at, g.used = now, used; g.debt < watchEvery/5 {
		return 0
	}
	return time.Duration(float64(g.debt) / g.share)
}

// throttle applies a governor to a child.
type throttle struct {
	governor
	child   *os.Process
	began   time.Time
	stopped time.Duration
}

func newThrottle(child *os.Process, percent int) *throttle {
	return &throttle{governor: newGovernor(percent), child: child, began: time.Now()}
}

func (t *throttle) apply(ctx context.Context) {
	now := time.Since(t.began)
	used, known := cpuTime(t.child)
	if !known && t.share == fullShare {
		return
	} else if !known {
		used = now - t.stopped
	}
	if pause := t.look(now, used); pause > 0 {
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
	t := newThrottle(child, p.spec.Share)
	for {
		look, answered := time.After(watchEvery), (chan struct{})(nil)
		if p.turns.Load()%2 == 1 { // it can't run while its call is open
			look, answered = nil, p.answered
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
