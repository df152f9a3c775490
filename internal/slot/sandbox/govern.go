package sandbox

import (
	"context"
	"os"
	"time"

	"github.com/javelin/javelin/internal/slot/child"
)

// govern holds a wasm slot to its share, which is all the watching that it needs. It covers compiling too.
func (p *process) govern(ctx context.Context, slot *os.Process) {
	throttle := child.NewThrottle(slot, p.spec.Share, p.spec.Cores)
	for {
		var look <-chan time.Time
		var answered <-chan struct{}
		if callIsOpen(p.turns.Load()) { // a wasm guest can't run meanwhile
			answered = p.answered
		} else {
			look = time.After(child.WatchEvery)
		}
		select {
		case <-ctx.Done():
			return
		case <-answered:
		case <-look:
			throttle.Apply(ctx)
		}
	}
}
