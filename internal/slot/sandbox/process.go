package sandbox

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/slot/child"
	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/internal/slot/shared"
	"github.com/javelin/javelin/internal/transport/bare"
)

// Slot is a running guest. One goroutine talks to it, and ends with Close. If it is a process, another may Send.
type Slot interface {
	// Receive returns the guest's next call, and some of what it printed since the previous one.
	Receive() (call guest.Call, printed string, err error)
	// Send answers the open call.
	Send(*guest.Reply) error
	// Exited is closed when the guest has ended.
	Exited() <-chan struct{}
	// Close ends the guest and frees all it had. talkErr is what broke the talk, if anything.
	Close(talkErr error) Ending
}

type process struct {
	spec    Spec
	replies io.Writer
	calls   *bufio.Reader
	output  *Output
	files   []*os.File
	isWide  bool           // its pipes have been widened
	memory  *shared.Memory // nil unless it is native

	turns    atomic.Uint64 // counts calls and replies
	answered chan struct{} // wakes the process's watcher at a reply
	// mayBeBrief says that the latest call allows a reply in the brief form.
	mayBeBrief atomic.Bool
	// shares says that the guest has shown that it has the shared memory.
	shares atomic.Bool
	// runsCommand says that the latest call has lent the slot's core to a command.
	runsCommand atomic.Bool

	kill    context.CancelCauseFunc
	workers sync.WaitGroup
	exited  chan struct{}
	ending  error // why the process ended; set before exited closes
}

// callIsOpen reports whether a guest is waiting for a reply, after so many calls and replies.
func callIsOpen(turns uint64) bool { return turns%2 == 1 }

// Start runs a guest until ctx ends. What it prints goes to show, in whole
// lines where it has them, and always before the call that follows.
func Start(ctx context.Context, spec Spec, show func(text []byte)) (Slot, error) {
	if spec.Control == nil {
		spec.Control = child.NewControl(child.Hold{Share: spec.Share})
	}
	p := &process{spec: spec, exited: make(chan struct{}), answered: make(chan struct{}, 1)}
	if err := places().Acquire(ctx, 1); err != nil {
		return nil, fmt.Errorf("starting a slot: %w", err)
	}
	ctx, p.kill = context.WithCancelCause(ctx)
	if err := p.start(ctx, show); err != nil {
		p.kill(nil)
		closeAll(p.files)
		p.memory.Close()
		places().Release(1)
		return nil, fmt.Errorf("starting a slot: %w", err)
	}
	p.workers.Go(p.output.follow)
	return p, nil
}

// start makes the pipes and the child. It leaves this end of the pipes in p.files, even if it fails.
func (p *process) start(ctx context.Context, show func(text []byte)) error {
	starting.Lock()
	defer starting.Unlock()
	// The child reads the first two pipes and writes the others.
	var ours, theirs [4]*os.File
	var errs [4]error
	theirs[0], ours[0], errs[0] = os.Pipe()
	theirs[1], ours[1], errs[1] = os.Pipe()
	ours[2], theirs[2], errs[2] = os.Pipe()
	ours[3], theirs[3], errs[3] = os.Pipe()
	defer closeAll(theirs[:])
	p.files = ours[:]
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	p.replies = bare.Wrap(ours[1])
	p.calls = bufio.NewReaderSize(bare.Wrap(ours[2]), 64<<10)
	p.output = &Output{pipe: ours[3], print: show}

	cmd, err := command(ctx, launch{Spec: p.spec}, theirs[1], theirs[2])
	if err != nil {
		return err
	}
	if p.spec.Runner == Native {
		var file *os.File
		p.memory, file = shareMemory()
		defer file.Close()
		// It becomes shared.FD. If it is nil, that descriptor is closed.
		cmd.ExtraFiles = append(cmd.ExtraFiles, file)
	}
	// Standard input is never written: its end tells a wasm child that the host is gone.
	cmd.Stdin = theirs[0]
	cmd.Stdout = theirs[3]
	cmd.Stderr = theirs[3]
	started := make(chan error)
	p.workers.Go(func() { p.supervise(ctx, cmd, started) })
	return <-started
}

func closeAll(files []*os.File) {
	for _, f := range files {
		_ = f.Close() // pipes, some of which may be nil
	}
}

// supervise starts the child and its watcher, sends the outcome to started, and waits for the child to end.
func (p *process) supervise(ctx context.Context, cmd *exec.Cmd, started chan<- error) {
	// Linux kills a slot when the thread that started it ends, so that thread must last.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// Each native slot holds a copy of its program in memory.
	program, err := os.Stat(p.spec.Guest)
	if err != nil {
		started <- err
		return
	}
	if err := cmd.Start(); err != nil {
		started <- err
		return
	}
	slot := p.spec.Control.Attach(cmd.Process)
	defer slot.Detach()
	if p.spec.Runner == Native {
		p.workers.Go(func() { p.kill(p.watchNative(ctx, slot, cmd.Process.Pid, program.Size())) })
	} else {
		p.workers.Go(func() { p.govern(ctx, slot) })
	}
	started <- nil
	p.ending = cmd.Wait()
	killedFor := context.Cause(ctx)
	// A process that is exiting can't be watched either, and its own status says more.
	wasExiting := errors.Is(killedFor, errUnwatched) && cmd.ProcessState != nil && cmd.ProcessState.Exited()
	switch {
	case killedFor != nil && !wasExiting:
		p.ending = killedFor
	case cmd.ProcessState != nil && cmd.ProcessState.Success():
		p.ending = errors.New(cleanExit)
	}
	close(p.exited)
}

func (p *process) Receive() (call guest.Call, printed string, err error) {
	for {
		call, err = guest.ReadCall(p.calls, p.memory)
		if err != nil {
			return call, "", err
		}
		if len(call.Printed) == 0 {
			p.runsCommand.Store(call.Aside != nil && call.Aside.Command != nil)
			p.count(call.Post())
			if !p.isWide && movesMuch(call.Aside) {
				p.isWide = widenPipes(p.files[1], p.files[2])
			}
			return call, p.output.Settle(), nil
		}
		p.output.Add(call.Printed)
	}
}

// count notes a call, which is a post unless that is nil.
func (p *process) count(post *guest.Post) {
	p.mayBeBrief.Store(post != nil && post.MayBeBrief)
	p.shares.Store(post != nil && post.Shares)
	if post != nil && post.OneWay {
		p.turns.Add(2) // it is as good as answered
	} else {
		p.turns.Add(1)
	}
}

func (p *process) Send(reply *guest.Reply) error {
	p.turns.Add(1)
	select {
	case p.answered <- struct{}{}:
	default:
	}
	if !p.mayBeBrief.Load() {
		return frame.Write(p.replies, reply)
	}
	var memory *shared.Memory
	if p.shares.Load() {
		memory = p.memory
	}
	buf := frame.Borrow()
	defer frame.Return(buf)
	if err := guest.AppendBriefReply(buf, reply, memory); err != nil {
		return err
	}
	_, err := buf.WriteTo(p.replies)
	return err
}

func (p *process) Exited() <-chan struct{} { return p.exited }

// Ending says how a process ended.
type Ending struct {
	Cause, Stderr string
	// HostsFault is set if the guest never got to run.
	HostsFault bool
	// Lost is set if the slot was cut off, which is no fault of its piece.
	Lost bool
	// Unsuited is set if the guest met a limit of this kind of host, which other kinds don't have.
	Unsuited bool
}

const cleanExit = "exit status 0"

// errMemory is a slot's passing its limit, however that was noticed.
var errMemory = errors.New("out of memory")

// errUnwatched ends a slot whose use of memory can't be read.
var errUnwatched = errors.New("its host can't watch it")

func (p *process) Close(talkErr error) Ending {
	if errors.Is(talkErr, io.EOF) || errors.Is(talkErr, io.ErrUnexpectedEOF) {
		// It is dying, and its own exit status says more than ours would.
		select {
		case <-p.exited:
		case <-time.After(time.Second):
		}
	}
	p.kill(talkErr)
	p.workers.Wait()
	closeAll(p.files)
	p.memory.Close()
	places().Release(1)
	if p.isWide {
		widePlaces.Release(1)
	}

	e := p.output.Ending(p.ending, p.spec.Memory)
	if exit, ok := errors.AsType[*exec.ExitError](p.ending); ok && exit.ExitCode() == exitLauncher {
		e.Cause = firstLine(e.Stderr)
		e.HostsFault = true
	}
	return e
}
