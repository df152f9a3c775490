package confine

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/limit"
)

// Process is the host's end of the talk. One goroutine uses it, and ends with Close. Any may Send.
type Process struct {
	// Events is closed when the process has ended.
	Events <-chan Event
	OS     *os.Process

	sending sync.Mutex
	orders  *os.File
	workers sync.WaitGroup
	closing chan struct{}
	words   lastWords
	ending  error // set before the workers have ended
}

// lastWords keeps the start of what the process itself prints, which is why it has failed.
type lastWords struct{ strings.Builder }

func (w *lastWords) Write(text []byte) (int, error) {
	w.Builder.Write(text[:min(len(text), limit.Text-w.Len())])
	return len(text), nil
}

// Launch starts a process, which Await then waits for.
func Launch(cmd *exec.Cmd, setup Setup) (*Process, error) {
	theirOrders, orders, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirOrders.Close()
	events, theirEvents, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, orders.Close())
	}
	defer theirEvents.Close()

	arrivals := make(chan Event)
	p := &Process{Events: arrivals, orders: orders, closing: make(chan struct{})}
	cmd.Stdin = theirOrders
	cmd.Stdout = theirEvents
	cmd.Stderr = &p.words
	started := make(chan error)
	p.workers.Go(func() { p.supervise(cmd, started) })
	if err := <-started; err != nil {
		return nil, errors.Join(err, orders.Close(), events.Close())
	}
	p.OS = cmd.Process
	p.workers.Go(func() { p.read(events, arrivals) })
	_ = frame.Write(orders, &setup) // Await sees a dead process too, and with its last words
	return p, nil
}

func (p *Process) supervise(cmd *exec.Cmd, started chan<- error) {
	// Linux kills the process when the thread that started it ends, so that thread must last.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := cmd.Start()
	started <- err
	if err == nil {
		p.ending = cmd.Wait()
	}
}

func (p *Process) read(from *os.File, to chan<- Event) {
	defer close(to)
	defer from.Close()
	events := bufio.NewReaderSize(from, 64<<10)
	for {
		event, err := frame.Read[Event](events, limit.SmallFrame)
		if err != nil {
			return
		}
		select {
		case to <- event:
		case <-p.closing:
			return
		}
	}
}

// Await returns once the process is ready for tasks. If it isn't, it is closed.
func (p *Process) Await(ctx context.Context) error {
	select {
	case _, isReady := <-p.Events:
		if isReady {
			return nil
		}
	case <-ctx.Done():
	}
	err := p.Close()
	return cmp.Or(context.Cause(ctx), err)
}

// Send leaves the news of a dead process to Events.
func (p *Process) Send(order Order) {
	p.sending.Lock()
	defer p.sending.Unlock()
	_ = frame.Write(p.orders, &order)
}

// Close ends the process, with all that it has started. It returns why the process had ended, if it had.
func (p *Process) Close() error {
	_ = p.OS.Kill()
	close(p.closing)
	_ = p.orders.Close()
	p.workers.Wait()
	if cause, _, _ := strings.Cut(strings.TrimSpace(p.words.String()), "\n"); cause != "" {
		return errors.New(cause)
	}
	return fmt.Errorf("its process ended (%w)", cmp.Or(p.ending, errors.New("exit status 0")))
}
