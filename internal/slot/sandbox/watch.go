//go:build linux && (amd64 || arm64)

package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"syscall"
)

const (
	maxThreads = 64
	// A slot that has waited for this many looks is stopped, and so needs no more.
	restAfter = 40
)

// watchNative enforces what an unprivileged process can't ask of the kernel: a
// bound on one process's threads and their time, and on the one mapping that RLIMIT_DATA lets
// through. It returns the reason to kill the slot, or nil once that is being ended.
func (p *process) watchNative(ctx context.Context, child *os.Process) error {
	status, err := os.Open(fmt.Sprintf("/proc/%d/status", child.Pid))
	if err != nil {
		<-p.exited // /proc started this process, so only its exit can explain this
		return nil
	}
	defer status.Close()
	tick, err := newMetronome(watchEvery)
	if err != nil {
		return fmt.Errorf("its host can't watch it: %w", err)
	}
	defer tick.Close()
	defer context.AfterFunc(ctx, func() { _ = tick.Close() })()
	buf := make([]byte, 8<<10)
	throttle := newThrottle(child, p.spec.Share)
	var turns uint64 // at the last look
	headless := 0    // looks that found the main thread gone
	waited := 0      // looks in a row that found the same call open
	for tick.await() {
		text := readQuietly(syscall.SYS_PREAD64, status.Fd(), buf)
		switch {
		case bytes.HasPrefix(text, []byte("Name:\texe\n")): // still the launcher; a guest can't rename itself
		case field(text, "\nThreads:") > maxThreads:
			return fmt.Errorf("it started more than %d threads", maxThreads)
		case bytes.Contains(text, []byte("\nState:\tZ")):
			// Without its first thread a process shows no memory here. A slot
			// that is merely exiting has long gone by the second look.
			headless++
			if headless > 4 {
				return errors.New("its main thread exited")
			}
		case (field(text, "\nVmData:")+field(text, "\nVmPTE:"))<<10 > p.spec.Memory:
			return errMemory
		}
		throttle.apply(ctx)
		if now := p.turns.Load(); now != turns || !callIsOpen(now) {
			turns = now
			waited = 0
			continue
		}
		waited++
		if waited >= restAfter {
			p.rest(child, turns)
		}
	}
	return nil
}

// rest stops a slot until its call is answered.
func (p *process) rest(child *os.Process, turns uint64) {
	suspend(child, true)
	for p.turns.Load() == turns {
		select {
		case <-p.exited:
			return
		case <-p.answered:
		}
	}
	suspend(child, false)
}

// field returns a number from the text of /proc/PID/status, or zero if it isn't there.
func field(status []byte, name string) int64 {
	_, rest, _ := bytes.Cut(status, []byte(name))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	n, _ := strconv.ParseInt(string(bytes.TrimSpace(bytes.TrimSuffix(line, []byte("kB")))), 10, 64)
	return n
}
