package sim

import (
	"cmp"
	"fmt"
	"math"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/slot/guest"
)

// client submits the job and holds the network to its promises.
type client struct {
	kind *guest.Kind[Span, Span]
	job  guest.Job
	tree Tree

	mirror   *deque.Level // nil while it lacks changes whose results have been counted
	seen     map[int]bool
	received int // commits
	values   values
	leaves   uint64
	primes   int
	counts   bool // primes
	share    float64
	result   []byte
	fatal    *lease.Failure
	ended    bool
}

func (c *client) submit(config Config, home *deque.Level) (err error) {
	if c.kind, err = guest.Lookup[Span](); err != nil {
		return err
	}
	c.job, c.tree, c.seen = c.kind.Job(config.Mode), config.Tree, map[int]bool{}
	c.job.Verified, c.counts = config.Verify.Quorum > 0, config.Verify != Verify{}
	if c.tree.Shares {
		if c.job.Resources, err = declare(); err != nil {
			return err
		}
	}
	roots := []Span{{Lo: 1, Hi: c.tree.Leaves + 1}}
	if config.Mode == guest.Map {
		roots = nil
		for i := range c.tree.Leaves {
			roots = append(roots, Span{Lo: i + 1, Hi: i + 2})
		}
	}
	for first := 0; first < len(roots); {
		work, n, err := c.kind.Batch(roots, first, 1+len(roots)/c.tree.Width)
		if err != nil {
			return err
		}
		home.Add(work)
		first += n
	}
	return nil
}

// guilty is the leaf that must fail, or zero.
func (c *client) guilty() int { return c.tree.Failing + c.tree.Crashing }

// receive takes the next commit. Its changes continue the mirror if inStep is set.
func (c *client) receive(e commit, inStep bool) (err error) {
	c.received++
	c.values.apply(e)
	c.leaves, c.share = c.leaves+e.Yield.Leaves, c.share+e.Yield.Share
	c.result, c.fatal, c.ended = e.Result, e.Yield.Fatal, e.last
	if !inStep {
		c.mirror = nil
	}
	for i := 0; inStep && !e.last && err == nil && i < len(e.Changes); i++ {
		err = c.mirror.Replay(e.Changes[i])
	}
	for data := e.Yield.Outputs; len(data) > 0 && err == nil; {
		var index int
		var leaf Span
		if index, leaf, data, err = c.kind.Output(data, c.job.Mode); err == nil {
			c.primes += leaf.Primes
			err = cmp.Or(c.count(leaf.Lo, index), c.checkPrimes(leaf))
		}
	}
	for data := e.Yield.Failures; len(data) > 0 && err == nil; {
		var f lease.Failure
		if f, data, err = frame.Next[lease.Failure](data); err == nil {
			err = c.checkFailure(f)
		}
	}
	return err
}

func (c *client) count(leaf, index int) error {
	if c.seen[leaf] {
		return fmt.Errorf("leaf %d counted twice", leaf)
	}
	if c.job.Mode == guest.Map && index != leaf-1 {
		return fmt.Errorf("leaf %d came with the index %d", leaf, index)
	}
	c.seen[leaf] = true
	return nil
}

func (c *client) checkFailure(f lease.Failure) error {
	if f.Piece != guest.Describe(Span{Lo: c.guilty(), Hi: c.guilty() + 1}) || f.Host == "" {
		return fmt.Errorf("the wrong piece failed: %+v", f)
	}
	return c.count(c.guilty(), f.Index)
}

func (c *client) verdict() error {
	if c.tree.Shares && c.fatal == nil {
		if err := c.values.check(c.tree.Leaves, c.guilty()); err != nil {
			return err
		}
	}
	switch {
	case c.fatal != nil && c.job.Mode == guest.Run:
		return c.checkFailure(*c.fatal)
	case c.fatal != nil:
		return fmt.Errorf("the job failed: %+v", *c.fatal)
	case c.leaves != uint64(c.tree.Leaves) || math.Abs(c.share-1) > 1e-6:
		return fmt.Errorf("progress counted %d leaves and a share of %v", c.leaves, c.share)
	case c.job.Mode != guest.Run && len(c.seen) != c.tree.Leaves:
		return fmt.Errorf("%d leaves came back", len(c.seen))
	case c.job.Mode != guest.Run:
		return nil
	}
	result, err := c.kind.Result(c.result)
	if c.primes = result.Primes; err == nil && (c.guilty() != 0 || result.Lo != 1 || result.Hi != c.tree.Leaves+1) {
		err = fmt.Errorf("the result is %v", result)
	}
	return cmp.Or(err, c.checkPrimes(result))
}

func (c *client) checkPrimes(result Span) error {
	want := 0
	for leaf := result.Lo; c.counts && leaf < result.Hi; leaf++ {
		want += primesIn(leaf)
	}
	if result.Primes != want {
		return fmt.Errorf("the result is %v, and not %d primes", result, want)
	}
	return nil
}

// forget is the death of the client's process.
func (c *client) forget() {
	*c = client{kind: c.kind, job: c.job, tree: c.tree, counts: c.counts, seen: map[int]bool{}}
}
