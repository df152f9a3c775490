package command

import (
	"context"
	"sync"

	"github.com/javelin/javelin/internal/slot/child"
	"github.com/javelin/javelin/internal/slot/confine"
)

// sandbox is the process that runs a slot's tasks.
type sandbox struct {
	*confine.Process
	// module is the folder of the one that it runs, or empty for a supervisor.
	module  string
	control *child.Control

	stopRelay context.CancelFunc
	relay     sync.WaitGroup

	// A supervisor holds its tasks to their share. A module's process can't, so it has these, which are otherwise nil.
	attached *child.Process
	throttle *child.Throttle
	stop     context.CancelFunc
	governor sync.WaitGroup
}

// newSandbox takes a process that was set up with a hold.
func newSandbox(process *confine.Process, module string, control *child.Control, hold child.Hold) *sandbox {
	s := &sandbox{Process: process, module: module, control: control, stop: func() {}}
	if module != "" {
		s.attached = control.Attach(process.OS)
		s.throttle = child.NewThrottle(s.attached, 1)
	}
	var lasting context.Context
	lasting, s.stopRelay = context.WithCancel(context.Background())
	s.relay.Go(func() { s.relayHolds(lasting, hold) })
	return s
}

// relayHolds tells the process of each change to its hold.
func (s *sandbox) relayHolds(ctx context.Context, told child.Hold) {
	for {
		hold, changed := s.control.Hold()
		if hold != told {
			s.Send(confine.Order{Hold: &hold})
		}
		if hold.Lowest && !told.Lowest {
			child.YieldFor(s.OS)
		}
		told = hold
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
	}
}

func (s *sandbox) begin(ctx context.Context, start *confine.Start) {
	if s.throttle != nil {
		ctx, s.stop = context.WithCancel(ctx)
		if hold, _ := s.control.Hold(); hold.IsThrottled() {
			s.throttle.Apply(ctx) // short tasks owe for their time too
		}
		s.governor.Go(func() { s.govern(ctx) })
	}
	s.Send(confine.Order{Start: start})
}

func (s *sandbox) govern(ctx context.Context) {
	for {
		look, changed := s.throttle.Next()
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-look:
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
	s.stopRelay()
	if s.attached != nil {
		s.attached.Detach()
	}
	s.control.Report(0, 0)
	defer s.relay.Wait()
	return s.Close()
}
