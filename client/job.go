//go:build !javelin_guest

package client

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"iter"
	mathrand "math/rand/v2"
	"os"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/mirror"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/guest"
)

// run submits a job, and follows it to its end.
func (c *connection) run(ctx context.Context, s submission) (*ending, error) {
	// The caller's context may end by a signal, which must work even if nobody reads standard error.
	stopHurrying := context.AfterFunc(ctx, c.display.Hurry)
	defer stopHurrying()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stopWatchingClose := context.AfterFunc(c.open, func() { cancel(context.Cause(c.open)) })
	defer stopWatchingClose()

	leave, err := c.takePlace(ctx, s.job.Mode)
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
	nextRoot, stopRoots := iter.Pull(s.roots)
	defer stopRoots()
	nextValue, stopValues := iter.Pull2(s.bindings.Initial())
	defer stopValues()
	job := mirror.New(mirror.Config{
		Open:       open,
		NextRoot:   nextRoot,
		NextValue:  nextValue,
		NextResult: s.nextResult,
		Equal:      s.compare,
		Seed:       mathrand.Uint64(),
	})

	f := &follower{connection: c, job: job, deliver: s.deliver, bindings: s.bindings}
	f.watch = c.startWatch(s.leaves)
	defer f.watch.stop()
	defer f.reportUnfinished()
	defer f.setImmovable(false)
	if s.member != nil {
		return f.followAsMember(ctx, s.member)
	}
	return f.followToEnd(ctx)
}

// takePlace bounds the jobs that run at once. An Each may be waiting for a job
// that its own loop starts, so it never makes others wait.
func (c *connection) takePlace(ctx context.Context, mode guest.Mode) (leave func(), err error) {
	if mode == guest.Each {
		select {
		case c.eachPlaces <- struct{}{}:
			return func() { <-c.eachPlaces }, nil
		default:
			return nil, fmt.Errorf("this client is in its limit of %d Each loops at once; "+
				"run fewer, or give one Each a root that splits into them all", maxEach)
		}
	}
	select {
	case c.places <- struct{}{}:
		return func() { <-c.places }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// describe puts a submission in the protocol's terms.
func (c *connection) describe(s submission) (wire.Open, error) {
	spec := wire.Spec{
		Job:         s.job,
		LeafTimeout: s.leafTimeout,
		Memory:      s.memory,
		OneClass:    s.onePlatform,
		Member:      s.member != nil,
		Report:      c.config.Report != "",
	}
	if s.steal == Deterministic {
		spec.Policy = deque.Deterministic
	}
	quorum, _ := s.verify.quorum() // submit has checked it
	if quorum > 0 && c.embedded != nil {
		c.noteOnce("no verification without a network: this machine is the only host")
	} else if quorum > 0 {
		spec.Job.Verified = true
		spec.Verify = &wire.Verify{Quorum: quorum, Spot: s.verify == SpotChecks, Equal: s.compare != nil}
	}
	flags, err := travellingFlags(flag.CommandLine, os.Args[1:])
	if err != nil {
		return wire.Open{}, err
	}
	spec.Job.Flags = flags
	if name := flagLeftBehind(flag.CommandLine, os.Args[1:], flags); name != "" {
		c.noteOnce("the flag " + name + " stays on this machine, since package flag didn't parse it; " +
			"if pieces read its variable, send that with client.Carry")
	}

	open := wire.Open{ID: wire.JobID(rand.Text()[:16]), Spec: spec, Leaves: s.leaves}
	if s.name != "" {
		open.Name = c.nameOf(s, spec)
	}
	return open, nil
}
