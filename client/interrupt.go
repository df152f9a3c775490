//go:build !javelin_guest

package client

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

// The exit statuses that a shell gives a program which died of SIGINT and of SIGPIPE.
const (
	statusInterrupted = 130
	statusBrokenPipe  = 141
)

// windUpWithin is how long an interrupted program that can't print may take to end. It exceeds farewellWithin.
const windUpWithin = 5 * time.Second

var (
	// errInterrupted tells a named job that its program is ending, and not cancelling it.
	errInterrupted = fmt.Errorf("interrupted: %w", context.Canceled)
	errBrokenPipe  = fmt.Errorf("the output's reader has gone: %w", errInterrupted)
)

// watchForInterrupts returns a context that ends when the program should. After stop, signals act as usual.
func watchForInterrupts() (ctx context.Context, stop func()) {
	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt, syscall.SIGTERM)
	// These may come again and again, which must not count as a second interrupt.
	hangUps := listenUnlessIgnored(syscall.SIGHUP)
	pipes := listenUnlessIgnored(syscall.SIGPIPE)
	ctx, cancel := context.WithCancelCause(context.Background())
	stopped := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		cause := awaitInterrupt(interrupts, hangUps, pipes, stopped)
		if cause == nil {
			return
		}
		signal.Stop(interrupts) // a second one ends the program at once
		cancel(cause)
		exitIfStuck(cause, stopped)
	})
	return ctx, func() {
		close(stopped)
		watcher.Wait()
		signal.Stop(interrupts)
		signal.Stop(hangUps)
		signal.Stop(pipes)
		cancel(nil)
	}
}

// listenUnlessIgnored leaves alone a signal that the program ignores, as SIGHUP under nohup.
func listenUnlessIgnored(s os.Signal) chan os.Signal {
	heard := make(chan os.Signal, 1)
	if !signal.Ignored(s) {
		signal.Notify(heard, s)
	}
	return heard
}

// awaitInterrupt returns why the program should end, or nil once stopped is closed.
func awaitInterrupt(interrupts, hangUps, pipes <-chan os.Signal, stopped <-chan struct{}) error {
	for {
		select {
		case <-stopped:
			return nil
		case <-interrupts:
			return errInterrupted
		case <-hangUps:
			return errInterrupted
		case <-pipes: // which a broken connection raises too
			if broken, _ := outputState(); broken {
				return errBrokenPipe
			}
		}
	}
}

// exitIfStuck ends a program that prints on to nobody, or that waits at a full pipe. Its jobs have been told by then.
func exitIfStuck(cause error, stopped <-chan struct{}) {
	const lookEvery = 250 * time.Millisecond
	for stuckFor := time.Duration(0); stuckFor < windUpWithin; {
		select {
		case <-stopped:
			return
		case <-time.After(lookEvery):
		}
		if broken, full := outputState(); broken || full {
			stuckFor += lookEvery
		} else {
			stuckFor = 0
		}
	}
	if errors.Is(cause, errBrokenPipe) {
		os.Exit(statusBrokenPipe)
	}
	os.Exit(statusInterrupted)
}
