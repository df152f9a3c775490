package sandbox

import (
	"context"
	"time"

	"github.com/javelin/javelin/internal/slot/child"
)

// govern holds a wasm slot to its share, which is all the watching that it needs. It covers compiling too.
func (p *process) govern(ctx context.Context, slot *child.Process) {
	throttle := child.NewThrottle(slot, p.spec.Cores)
	for {
		var look <-chan time.Time
		var answered, changed <-chan struct{}
		if callIsOpen(p.turns.Load()) { // a wasm guest can't run meanwhile
			answered = p.answered
		} else {
			look, changed = throttle.Next()
		}
		select {
		case <-ctx.Done():
			return
		case <-answered:
		case <-changed:
		case <-look:
			throttle.Apply(ctx)
		}
	}
}
