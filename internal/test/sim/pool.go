package sim

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/javelin/javelin/internal/kept"
	"github.com/javelin/javelin/internal/mirror"
	"github.com/javelin/javelin/internal/pool"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// campaign holds a named pool to its promise through all runs of its program: nothing finished is computed twice.
type campaign struct {
	// had has the leaves whose results some run has been given.
	had map[int]bool
	// mayRedo says that the results may be out of reach until a run has finished, since their home has gone back
	// or been left. damaged says that no run can be sure to mend that.
	mayRedo, damaged bool
	// finishedOnce says that a run has come to its end, so that the next must find all results kept.
	finishedOnce bool
}

// poolRun is the part of a run that uses a pool.
type poolRun struct {
	*pool.Pool
	// waiting are the leaves that are yet to be submitted, in this run's own order.
	waiting []int
	items   []*pool.Item
}

func (r *run) openPool(job mirror.Config) {
	p := r.program
	config := pool.Config{Config: job, NewID: func() wire.JobID { return wire.JobID(r.newName("job")) }, OnOver: func(*pool.Item) {}}
	if name := job.Open.Name; name != nil {
		name.Scope = "scope"
		if p.Tree.Shares {
			name.Scope = r.name
		}
		name.Root = fmt.Sprint(name.Scope, r.rand.IntN(4)/3) // the source is edited now and then
		config.Shelf = pool.NewShelf(name.Scope, kept.InMemory)
	}
	if p.campaign.had == nil {
		p.campaign.had = map[int]bool{}
	}
	r.pool = &poolRun{Pool: pool.New(config), waiting: r.rand.Perm(p.Tree.Leaves)}
	r.job = r.pool.Pool
}

// tendPool is the program's loop: it takes what has finished, and submits some more.
func (r *run) tendPool() {
	for p := r.pool; p.IsReady() && !r.dead; {
		item := p.Next()
		switch {
		case item != nil:
			r.fail(r.takeItem(item))
			r.submitSome(r.rand.IntN(3))
		case len(p.waiting) > 0 && p.Counts().Unfinished == 0:
			r.submitSome(1 + r.rand.IntN(len(p.waiting)))
		default:
			if len(p.waiting) == 0 {
				p.Seal()
			}
			return
		}
	}
}

func (r *run) submitSome(count int) {
	p := r.pool
	for range min(count, len(p.waiting)) {
		r.submit(p.waiting[0] + 1)
		p.waiting = p.waiting[1:]
	}
	// A cancelled leaf may have run, which would upset the count of named resources.
	if count > 0 && !r.program.Tree.Shares && r.rand.IntN(8) == 0 {
		p.Cancel(p.items[len(p.items)-1-r.rand.IntN(min(len(p.items), 20))])
	}
}

func (r *run) submit(leaf int) {
	p, c := r.pool, &r.program.campaign
	var encoded bytes.Buffer
	r.fail(r.program.kind.Pieces.Append(&encoded, &Span{Job: r.program.number, Lo: leaf, Hi: leaf + 1}))
	item := &pool.Item{Data: encoded.Bytes(), Owner: leaf}
	if r.rand.IntN(10) == 0 {
		item.Priority = r.rand.IntN(5) - 2
	}
	p.Submit(item)
	p.items = append(p.items, item)

	mustBeKept := c.had[leaf] && !c.mayRedo && !c.damaged
	switch isReused := item.IsOver(); {
	case isReused && (item.Failure != nil || r.program.Tree.Shares):
		r.fail(fmt.Errorf("leaf %d must not be reused", leaf))
	case isReused:
		r.outcome.Reuses++
	case mustBeKept:
		r.fail(fmt.Errorf("leaf %d is computed again, though an earlier run had its result", leaf))
	}
}

func (r *run) takeItem(item *pool.Item) error {
	p, leaf := r.program, item.Owner.(int)
	if item.Failure != nil {
		failure := *item.Failure
		if failure.Index != item.Index {
			return fmt.Errorf("item %d failed as item %d", item.Index, failure.Index)
		}
		failure.Index = leaf - 1
		return r.results.checkFailure(failure)
	}
	var result Span
	if _, err := p.kind.Results.Next(item.Result, &result); err != nil {
		return err
	}
	if p.Named && !p.Tree.Shares {
		p.campaign.had[leaf] = true
	}
	r.results.primes += result.Primes
	return cmp.Or(r.results.count(result.Lo, leaf-1), r.results.checkPrimes(result))
}

// endPool takes the job's last delivery. A named pool is then run once more.
func (r *run) endPool(last *wire.Delivery, values []lease.Write) {
	p := r.program
	r.tendPool()
	err := r.checkPoolsEnd(last, values)
	r.leave(mirror.Finished)
	if err != nil || !p.Named || p.campaign.finishedOnce {
		p.finish(err)
		return
	}
	p.campaign.finishedOnce = true
	p.campaign.mayRedo = r.stream.home.dead // and so may have been restored since it sent this
	p.campaign.had = map[int]bool{}
	for _, item := range r.pool.items {
		p.campaign.had[item.Owner.(int)] = item.Result != nil && !p.Tree.Shares
	}
	r.in(r.about(r.Delay), p.start)
}

func (r *run) checkPoolsEnd(last *wire.Delivery, values []lease.Write) error {
	if last.End.Fatal != nil {
		return fmt.Errorf("the job failed: %+v", *last.End.Fatal)
	}
	for _, item := range r.pool.items {
		if leaf := item.Owner.(int); r.results.seen[leaf] == item.IsCancelled() {
			return fmt.Errorf("leaf %d was cancelled: %v, and came back: %v", leaf, item.IsCancelled(), r.results.seen[leaf])
		}
	}
	if len(r.pool.items) != r.program.Tree.Leaves || last.Mark.Open != 0 {
		return fmt.Errorf("the pool ended after %d items, with %d open", len(r.pool.items), last.Mark.Open)
	}
	if r.program.Tree.Shares {
		return checkValues(r.program, values, r.results.guilty())
	}
	return nil
}
