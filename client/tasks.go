//go:build !javelin_guest

package client

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/researcher/inputs"
	"github.com/javelin/javelin/internal/researcher/taskpool"
)

// errDetached tells a named job that its client is leaving, as planned.
var errDetached = fmt.Errorf("detached: %w", errInterrupted)

// taskPool is a pool of commands, for `javelin run`.
type taskPool struct {
	c   *connection
	job *poolJob
	// heed passes on the end of the caller's context, if it has ended. release stops the watch on that.
	heed, release func()
	failed        atomic.Int64
}

// OpenTasks implements taskpool.Network.
func (c *connection) OpenTasks(ctx context.Context, job taskpool.Job) (taskpool.Pool, error) {
	c.display.Status("")
	c.programs = planAsPrograms(job.Plan, job.Platforms)
	p := &taskPool{c: c}
	s := submission{job: spec.Job{Type: spec.PlanType, Mode: spec.Map}, leaves: job.Tasks}
	s.plan = &planSettings{commands: job.Commands, disk: job.Disk, tags: job.Tags, failed: p.failed.Load}
	s.options = options{verify: c.config.Verify, name: c.config.Job, tries: job.Tries, cores: job.Cores, memory: job.Memory}
	if err := s.checkVerification(); err != nil {
		return nil, err
	}
	// Whatever ends the caller's context, a named job goes on.
	running, interrupt := context.WithCancelCause(context.WithoutCancel(ctx))
	p.heed = func() {
		if ctx.Err() != nil {
			interrupt(errInterrupted)
		}
	}
	stopWatching := context.AfterFunc(ctx, p.heed)
	p.release = func() {
		stopWatching()
		interrupt(nil)
	}
	use := asStream
	if c.wish.Leaves {
		use = asMap // whose window is wide enough to hand all tasks over
	}
	opened, err := c.openPool(running, s, use)
	if err != nil {
		p.release()
		return nil, err
	}
	p.job = opened.(*poolJob)
	return p, nil
}

func planAsPrograms(plan []byte, platforms []string) *programs {
	hash := sha256.Sum256(plan)
	ps := &programs{order: platforms, byPlatform: map[string]*program{}, digest: fmt.Sprintf("%x", hash)}
	for _, platform := range platforms {
		p := &program{platform: platform, built: make(chan struct{})}
		p.hold(plan)
		close(p.built)
		ps.byPlatform[platform] = p
	}
	return ps
}

// nameOfPlan is the same for every command, since a task's identity covers all that its result depends on.
func (c *connection) nameOfPlan(s submission, job wire.Spec) *wire.Name {
	const code = "commands 1"
	return &wire.Name{
		Name:     s.name,
		Code:     code,
		Scope:    code,
		Root:     digest("%s %q %d %+v", c.programs.digest, job.Job.Flags, job.Memory, job.Verify),
		Commands: &wire.KeptCommands{Signer: c.Signer(), Tags: s.plan.tags},
	}
}

func (p *taskPool) HasKept(identity []byte) bool {
	p.job.mu.Lock()
	defer p.job.mu.Unlock()
	return p.job.pool.HasKept(identity)
}

// submittedTask is the future of a ticket.
type submittedTask struct {
	task   any
	ticket *poolTicket
}

func (p *taskPool) Submit(item taskpool.Item) bool {
	future := &submittedTask{task: item.Task}
	future.ticket = p.job.newTicket(future).(*poolTicket)
	future.ticket.item.Identity = item.Identity
	future.ticket.item.Label = item.Label
	encoded, _ := cbor.Marshal(item.Sealed) // bytes always encode
	future.ticket.submit(encoded, 0)
	return !p.job.isOver()
}

func (p *taskPool) Seal() { p.job.seal() }

// Next passes over the tasks that the job's end has left with no outcome.
func (p *taskPool) Next(ctx context.Context) (taskpool.Outcome, bool) {
	for {
		future, found := p.job.next(ctx).(*submittedTask)
		if !found {
			return taskpool.Outcome{}, false
		}
		encoded, failure, err := future.ticket.take()
		if err != nil {
			continue
		}
		outcome := taskpool.Outcome{Task: future.task, Failure: failure, IsReused: future.ticket.item.IsReused}
		if failure == nil {
			outcome.Result, _, err = frame.Next[[]byte](encoded)
		}
		if err != nil {
			outcome.Failure = &lease.Failure{Cause: undecodable(err).Error()}
		}
		if outcome.Failure != nil {
			p.failed.Add(1)
		}
		return outcome, true
	}
}

func (p *taskPool) Detach(ctx context.Context) error {
	const lookEvery = 20 * time.Millisecond
	for !p.isHandedOver() {
		select {
		case <-p.job.over:
			return nil // Close says how it has ended
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(lookEvery):
		}
	}
	err := p.c.persist(ctx, func(s *session) error {
		// After a lost connection the broker may be another, to which the inputs are still on their way.
		if s.isLater {
			if err := p.c.sendAllInputs(ctx, s); err != nil {
				return err
			}
		}
		return s.chunks.Sync(ctx)
	})
	if err == nil {
		p.job.cancel(errDetached)
	}
	return err
}

func (p *taskPool) isHandedOver() bool {
	p.job.mu.Lock()
	isStored := p.job.pool.IsHandedOver()
	p.job.mu.Unlock()
	return isStored && !p.c.owesGuests()
}

func (p *taskPool) Close() error {
	defer p.release()
	p.heed() // the watch may be late, and closing would then stop a named job
	err := p.job.close()
	if errors.Is(err, errDetached) {
		return nil
	}
	return err
}

func (c *connection) sendAllInputs(ctx context.Context, s *session) error {
	var all inputs.Input
	for _, input := range c.inputs.Since(0) {
		all.Chunks = append(all.Chunks, input.Chunks...)
	}
	return sendInput(ctx, s, &all, func(int64) {})
}
