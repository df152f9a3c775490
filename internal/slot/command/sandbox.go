package command

import (
	"context"
	"sync"
	"time"

	"github.com/javelin/javelin/internal/slot/child"
	"github.com/javelin/javelin/internal/slot/confine"
)

// sandbox is the process that runs a slot's tasks.
type sandbox struct {
	*confine.Process
	// module is the folder of the one that it runs, or empty for a supervisor.
	module string

	// A supervisor holds its tasks to their share. A module's process can't, so it has a throttle, or else nil.
	throttle *child.Throttle
	stop     context.CancelFunc
	governor sync.WaitGroup
}

func newSandbox(process *confine.Process, module string, share int) *sandbox {
	s := &sandbox{Process: process, module: module, stop: func() {}}
	if module != "" && share > 0 && share < 100 {
		s.throttle = child.NewThrottle(process.OS, share, 1)
	}
	return s
}

func (s *sandbox) begin(start *confine.Start) {
	if s.throttle != nil {
		var running context.Context
		running, s.stop = context.WithCancel(context.Background())
		s.throttle.Apply(running) // short tasks owe for their time too
		s.governor.Go(func() { s.govern(running) })
	}
	s.Send(confine.Order{Start: start})
}

func (s *sandbox) govern(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(child.WatchEvery):
			s.throttle.Apply(ctx)
		}
	}
}

func (s *sandbox) end() {
	s.stop()
	s.governor.Wait()
}

func (s *sandbox) close() error {
	s.end()
	return s.Close()
}
