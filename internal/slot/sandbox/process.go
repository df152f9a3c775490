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
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/slot/guest"
)

// Slot is a running guest. One goroutine talks to it, and ends with Close.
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
	replies *os.File
	calls   *bufio.Reader
	output  *Output
	files   []*os.File

	turns    atomic.Uint64 // odd while a call is open
	answered chan struct{}

	kill    context.CancelCauseFunc
	workers sync.WaitGroup
	exited  chan struct{}
	ending  error // why; set before exited closes
}

// Start runs a guest until ctx ends. What it prints goes to show, in whole
// lines where it has them, and always before the call that follows.
func Start(ctx context.Context, spec Spec, show func(text []byte)) (Slot, error) {
	p := &process{spec: spec, exited: make(chan struct{}), answered: make(chan struct{}, 1)}
	ctx, p.kill = context.WithCancelCause(ctx)
	// The child reads the first two pipes and writes the others.
	var ours, theirs [4]*os.File
	var errs [4]error
	theirs[0], ours[0], errs[0] = os.Pipe()
	theirs[1], ours[1], errs[1] = os.Pipe()
	ours[2], theirs[2], errs[2] = os.Pipe()
	ours[3], theirs[3], errs[3] = os.Pipe()
	defer closeAll(theirs[:])
	p.files, p.replies, p.calls = ours[:], ours[1], bufio.NewReaderSize(ours[2], 64<<10)
	p.output = &Output{pipe: ours[3], print: show}

	err := errors.Join(errs[:]...)
	var cmd *exec.Cmd
	if err == nil {
		cmd, err = command(ctx, launch{Spec: spec}, theirs[1], theirs[2])
	}
	if err == nil {
		// Standard input is never written: its end tells a wasm child that the host is gone.
		cmd.Stdin, cmd.Stdout, cmd.Stderr = theirs[0], theirs[3], theirs[3]
		started := make(chan error)
		p.workers.Go(func() { p.supervise(ctx, cmd, started) })
		err = <-started
	}
	if err != nil {
		p.kill(nil)
		closeAll(p.files)
		return nil, fmt.Errorf("starting a slot: %w", err)
	}
	p.workers.Go(p.output.follow)
	return p, nil
}

func closeAll(files []*os.File) {
	for _, f := range files {
		_ = f.Close() // pipes, some of which may be nil
	}
}

func (p *process) supervise(ctx context.Context, cmd *exec.Cmd, started chan<- error) {
	// Linux kills a slot when the thread that started it ends, so that thread must last.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := cmd.Start()
	if err == nil && p.spec.Runner == Native {
		p.workers.Go(func() { p.kill(p.watchNative(ctx, cmd.Process)) })
	} else if err == nil && p.spec.Share > 0 && p.spec.Share < 100 {
		p.workers.Go(func() { p.govern(ctx, cmd.Process) })
	}
	started <- err
	if err != nil {
		return
	}
	if p.ending = cmd.Wait(); context.Cause(ctx) != nil {
		p.ending = context.Cause(ctx)
	} else if p.ending == nil {
		p.ending = errors.New(cleanExit)
	}
	close(p.exited)
}

func (p *process) Receive() (call guest.Call, printed string, err error) {
	for {
		if call, err = frame.Read[guest.Call](p.calls, limit.Frame); err != nil {
			return call, "", err
		}
		if len(call.Printed) == 0 {
			p.turns.Add(1)
			return call, p.output.Settle(), nil
		}
		p.output.Add(call.Printed)
	}
}

func (p *process) Send(reply *guest.Reply) error {
	p.turns.Add(1)
	select {
	case p.answered <- struct{}{}:
	default:
	}
	return frame.Write(p.replies, reply)
}

func (p *process) Exited() <-chan struct{} { return p.exited }

// Ending says how a process ended.
type Ending struct {
	Cause, Stderr string
	// HostsFault is set if the guest never got to run.
	HostsFault bool
	// Lost is set if the slot was cut off, which is no fault of its piece.
	Lost bool
}

const cleanExit = "exit status 0"

// errMemory is a slot's passing its limit, however that was noticed.
var errMemory = errors.New("out of memory")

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

	e := p.output.Ending(p.ending, p.spec.Memory)
	if exit, ok := errors.AsType[*exec.ExitError](p.ending); ok && exit.ExitCode() == exitLauncher {
		e.Cause, e.HostsFault = firstLine(e.Stderr), true
	}
	return e
}
