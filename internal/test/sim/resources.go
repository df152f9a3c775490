package sim

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/javelin/javelin/internal/jobkind/resources"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/slot/port"
	"github.com/javelin/javelin/work/resource"
)

// In a Tree that Shares, each leaf adds one to two of three counters, and offers its score.
const (
	counters = resource.Array[int]("counters")
	best     = resource.Bound[int]("best")
)

func score(leaf int) float64 { return float64(leaf * 7919 % 1009) }

func declare() (port.List, error) {
	return port.Bindings{counters.Bind(make([]int, 3)), best.Min(new(math.Inf(1)), new(int))}.Declare()
}

// count locks in any order, so leaves do deadlock.
func count(ctx context.Context, w *world) error {
	for _, i := range w.rand.Perm(3)[:2] {
		n, err := counters.Lock(ctx, i)
		if err != nil {
			return err
		}
		*n++
	}
	return nil
}

// values are a job's resources as some commits leave them.
type values struct {
	cells map[lease.Cell][]byte
	best  []lease.Offer // each is better than the last, or is from a home that has died since
}

func (v *values) apply(c commit) {
	for _, leaf := range c.Yield.Commits {
		for _, w := range leaf.Writes {
			if v.cells == nil {
				v.cells = map[lease.Cell][]byte{}
			}
			v.cells[w.Cell] = w.Value
		}
	}
	v.best = append(v.best, c.offers...)
}

// check requires exactly what the sound leaves have done.
func (v *values) check(leaves, guilty int) (err error) {
	wantSum, wantScore := 0, math.Inf(1)
	for leaf := 1; leaf <= leaves; leaf++ {
		if leaf != guilty {
			wantSum, wantScore = wantSum+2, min(wantScore, score(leaf))
		}
	}
	sum, gotScore, answer := 0, math.Inf(1), 0
	for _, value := range v.cells {
		n, _, failed := frame.Next[int](value)
		sum, err = sum+n, errors.Join(err, failed)
	}
	if len(v.best) > 0 {
		last := v.best[len(v.best)-1]
		answer, _, _ = frame.Next[int](last.Answer)
		gotScore = score(answer)
	}
	if sum != wantSum || gotScore != wantScore {
		return fmt.Errorf("the counters add up to %d and the best score is %v, not %d and %v", sum, gotScore, wantSum, wantScore)
	}
	return err
}

// keepResources gives a home that has just started what its journal has.
func (n *node) keepResources() {
	n.locks = resources.NewLocks(n.rand.Uint64())
	n.level.Guard(n.locks.Allow)
	for _, c := range n.journal.commits {
		n.values.apply(c)
	}
	n.routes.Connect()
	n.routes.Settle(n.values.best)
	var expire func()
	expire = func() {
		n.outcome.Stalls += n.locks.Expire(n.now)
		n.after(time.Second, expire)
	}
	expire()
}

// serveAsks is the home's part. It returns what must wait for the disk.
func (n *node) serveAsks(c *commit) (acks []func()) {
	var asks []lease.Ask
	if c.offers, asks = n.routes.Flush(); len(c.offers) > 0 {
		acks = append(acks, func() { n.settle(c.offers) })
	}
	n.values.apply(*c)
	for _, leaf := range c.Yield.Commits {
		n.locks.Committed(leaf, n.now)
	}
	for _, a := range asks {
		n.locks.Ask(a, n.now)
	}
	for _, a := range n.locks.Flush() {
		if a.Value = n.values.cells[a.Cell]; a.Retry {
			n.outcome.Reruns++
		}
		n.answer(a)
	}
	return acks
}

func (n *node) answer(a lease.Answer) {
	if n.crew != nil {
		n.crew.Answer(a)
	} else if child, ok := n.routes.Route(a); ok {
		n.links[child].toChild(func(c *node) { c.answer(a) })
	}
}

func (n *node) settle(scores []lease.Offer) {
	if n.crew != nil {
		n.crew.Settle(scores)
	} else if n.routes.Settle(scores) {
		scores = n.routes.Scores()
		for _, child := range n.children() {
			n.links[child].toChild(func(c *node) { c.settle(scores) })
		}
	}
}
