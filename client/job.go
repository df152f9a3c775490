//go:build !javelin_guest

package client

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	mathrand "math/rand/v2"
	"sync"

	"github.com/javelin/javelin/internal/mirror"
	"github.com/javelin/javelin/internal/pool"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/guest"
)

// run submits a job, and follows it to its end.
func (c *connection) run(ctx context.Context, s submission) (_ *ending, err error) {
	// The caller's context may end by a signal, which must work even if nobody reads standard error.
	stopHurrying := context.AfterFunc(ctx, c.display.Hurry)
	defer stopHurrying()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stopWatchingClose := context.AfterFunc(c.open, func() { cancel(context.Cause(c.open)) })
	defer stopWatchingClose()

	items, isPool := s.pool.(*poolJob)
	leave, err := c.takePlace(ctx, s.job.Mode == guest.Each || isPool && items.use != asMap)
	if err != nil {
		return nil, err
	}
	defer leave()
	if s.name != c.config.Job {
		return c.runApart(ctx, s)
	}

	open, err := c.describe(s)
	if err != nil {
		return nil, err
	}
	nextValue, stopValues := iter.Pull2(s.bindings.Initial())
	defer stopValues()
	config := mirror.Config{
		Open:       open,
		NextValue:  nextValue,
		NextResult: s.nextResult,
		Equal:      s.compare,
		Seed:       mathrand.Uint64(),
	}
	f := &follower{connection: c, needs: homeNeeds(&open.Spec), deliver: s.deliver, bindings: s.bindings}
	f.watch = c.startWatch(s.leaves, s.plan)
	defer f.watch.stop()
	if isPool {
		f.beginPool(items, config)
	} else {
		var stopRoots func()
		config.NextRoot, stopRoots = iter.Pull(s.roots)
		defer stopRoots()
		f.job = mirror.New(config)
	}

	defer func() { f.report(err) }()
	defer f.setImmovable(false)
	if s.member != nil {
		return f.followAsMember(ctx, s.member)
	}
	return f.followToEnd(ctx)
}

func (f *follower) beginPool(items *poolJob, job mirror.Config) {
	config := pool.Config{Config: job, NewID: newJobID}
	lock := &sync.Mutex{}
	if name := job.Open.Name; name != nil {
		shelf := f.shelfOf(name)
		config.Shelf = shelf.Shelf
		lock = &shelf.Mutex
	}
	items.begin(config, lock)
	f.job = lockedPool{items}
	f.hasNews = items.hasNews
	f.watch.countReused = lockedPool{items}.reused
}

func newJobID() wire.JobID { return wire.JobID(rand.Text()[:16]) }

// takePlace bounds the jobs that run at once. A loop may be waiting for a job
// that its own body starts, so it never makes others wait.
func (c *connection) takePlace(ctx context.Context, isLoop bool) (leave func(), err error) {
	if isLoop {
		select {
		case c.eachPlaces <- struct{}{}:
			return func() { <-c.eachPlaces }, nil
		default:
			return nil, fmt.Errorf("this client is in its limit of %d Each loops, streams and pools at once; "+
				"close some, or give one of them the work of several", maxEach)
		}
	}
	select {
	case c.places <- struct{}{}:
		return func() { <-c.places }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// homeNeeds returns the features that a job's home must have.
func homeNeeds(spec *wire.Spec) wire.Features {
	if spec.Pool {
		return spec.Needs() | wire.Pools
	}
	return spec.Needs()
}

func checkFeatures(has, needs wire.Features) error {
	switch {
	case has.Include(needs):
		return nil
	case needs.Include(wire.Commands):
		return errNoCommands
	case needs.Include(wire.Pools):
		return errNoPools
	}
	return errors.New("the broker is of release 1, which knows neither client.Cores nor more than three tries; " +
		"ask its operator to upgrade it, or leave those options out")
}

// homeHas reports whether the connection's last broker has these features.
func (c *connection) homeHas(features wire.Features) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.features.Include(features)
}
