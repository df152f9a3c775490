package child

import (
	"context"
	"os"
	"slices"
	"sync"
	"time"
)

// Hold is what a host may change about a slot while that runs a leaf.
type Hold struct {
	Frozen bool
	// Share, unless zero, is the slot's percent of each of its cores.
	Share int
	// Lowest, once set, stays so, since a process can't raise its priority again.
	Lowest bool
}

// IsThrottled reports whether the slot has less than whole cores.
func (h Hold) IsThrottled() bool { return h.Share > 0 && h.Share < 100 }

// Control is how a host holds and measures all the processes of one slot. It is safe for concurrent use.
type Control struct {
	mu   sync.Mutex
	hold Hold
	// changed is closed, and replaced, at each change of the hold.
	changed   chan struct{}
	processes []*Process

	// isMetered says that the slot's work happens on this machine, so that the figures below cover it.
	isMetered bool
	// otherCPU and otherMemory are those of processes that have ended, or that a supervisor speaks for.
	otherCPU    time.Duration
	otherMemory int64
}

// NewControl returns that of a slot with no process yet.
func NewControl(hold Hold) *Control { return &Control{hold: hold, changed: make(chan struct{})} }

// Hold returns the current one, and a channel that is closed when it changes.
func (c *Control) Hold() (Hold, <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.hold, c.changed
}

func (c *Control) change(change func(*Hold)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	was := c.hold
	change(&c.hold)
	if c.hold == was {
		return
	}
	close(c.changed)
	c.changed = make(chan struct{})
	if c.hold.Frozen != was.Frozen {
		for _, p := range c.processes {
			p.suspend(c.hold.Frozen)
		}
	}
}

// Freeze stops the slot's processes, or lets them go on. It doesn't wait.
func (c *Control) Freeze(frozen bool) { c.change(func(h *Hold) { h.Frozen = frozen }) }

// SetShare changes the slot's percent of each core.
func (c *Control) SetShare(percent int) { c.change(func(h *Hold) { h.Share = percent }) }

// Lower gives the slot the lowest priority.
func (c *Control) Lower() {
	c.change(func(h *Hold) { h.Lowest = true })
	for _, p := range c.attached() {
		YieldFor(p.os)
	}
}

// AwaitThaw returns once the slot isn't frozen, or ctx has ended.
func (c *Control) AwaitThaw(ctx context.Context) error {
	for {
		hold, changed := c.Hold()
		if !hold.Frozen {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (c *Control) attached() []*Process {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.processes)
}

// Report takes in a supervisor's word: its tasks have used so much more time, and now have so much memory.
func (c *Control) Report(moreCPU time.Duration, memory int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isMetered = true
	c.otherCPU += moreCPU
	c.otherMemory = memory
}

// CPU returns the processor time that the slot has used since it started, if that can be told.
func (c *Control) CPU() (used time.Duration, known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	used = c.otherCPU
	for _, p := range c.processes {
		used += p.meter.cpu(p.os)
	}
	return used, c.isMetered
}

// Memory returns the bytes that the slot has resident. It reads the system's files.
func (c *Control) Memory() (resident int64) {
	for _, p := range c.attached() {
		more, _ := residentMemory(p.os) // a process that is ending has none
		resident += more
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return resident + c.otherMemory
}

// Process is one of a slot's. It stands still for as long as there is any reason for that.
type Process struct {
	control *Control
	os      *os.Process

	// The control's lock guards these.
	reasons int
	meter   meter
}

// Attach adds a process that has just started. The caller must Detach it when it has ended.
func (c *Control) Attach(started *os.Process) *Process {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := &Process{control: c, os: started}
	c.processes = append(c.processes, p)
	c.isMetered = true
	if c.hold.Frozen {
		p.suspend(true)
	}
	return p
}

// Detach keeps the process's time in its slot's.
func (p *Process) Detach() {
	c := p.control
	c.mu.Lock()
	defer c.mu.Unlock()
	c.otherCPU += p.meter.used
	c.processes = slices.DeleteFunc(c.processes, func(other *Process) bool { return other == p })
}

// Suspend adds a reason for the process to stand still, or takes one back.
func (p *Process) Suspend(stop bool) {
	p.control.mu.Lock()
	defer p.control.mu.Unlock()
	p.suspend(stop)
}

func (p *Process) suspend(stop bool) {
	wasStopped := p.reasons > 0
	if stop {
		p.reasons++
	} else {
		p.reasons--
	}
	if isStopped := p.reasons > 0; isStopped != wasStopped {
		signalStop(p.os, isStopped)
	}
}
