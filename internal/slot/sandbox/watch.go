//go:build linux && (amd64 || arm64)

package sandbox

import (
	"context"
	"fmt"

	"github.com/javelin/javelin/internal/slot/child"
)

// A slot that has waited for this many looks is stopped, and so needs no more.
const restAfter = 40

// watchNative enforces what an unprivileged process can't ask of the kernel: a bound on one process's
// threads and their time, and on the memory that RLIMIT_DATA lets through.
// It returns the reason to kill the slot, or nil once the slot is being ended.
func (p *process) watchNative(ctx context.Context, slot *child.Process, pid int, programSize int64) error {
	status, err := openStatus(pid)
	if err != nil {
		return fmt.Errorf("%w: %w", errUnwatched, err)
	}
	defer status.Close()
	tick, err := newMetronome(child.WatchEvery)
	if err != nil {
		return fmt.Errorf("%w: %w", errUnwatched, err)
	}
	defer tick.Close()
	defer context.AfterFunc(ctx, func() { _ = tick.Close() })()
	limits := guard{memory: p.spec.Memory - programSize, moreThreads: int64(threadsPerCore * max(p.spec.Cores-1, 0))}
	throttle := child.NewThrottle(slot, p.spec.Cores)
	var turns uint64 // at the last look
	waited := 0      // looks in a row that found the same call open
	for tick.await() {
		if err := limits.look(status.read()); err != nil {
			return err
		}
		throttle.Apply(ctx)
		if now := p.turns.Load(); now != turns || !callIsOpen(now) {
			turns = now
			waited = 0
			continue
		}
		waited++
		if waited >= restAfter || p.runsCommand.Load() {
			p.rest(slot, turns)
		}
	}
	return nil
}

// rest stops a slot until its call is answered.
func (p *process) rest(slot *child.Process, turns uint64) {
	slot.Suspend(true)
	for p.turns.Load() == turns {
		select {
		case <-p.exited:
			return
		case <-p.answered:
		}
	}
	slot.Suspend(false)
}
