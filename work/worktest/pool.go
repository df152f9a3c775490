package worktest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/work"
	"github.com/javelin/javelin/work/resource"
)

var errPoolClosed = fmt.Errorf("the pool is closed: %w", context.Canceled)

// Pool is a client.Pool with one slot, which runs only while the test waits for it. It takes its items by
// priority and then in order, so a test of a search repeats exactly.
type Pool[W work.Task[R], R any] struct {
	ctx    context.Context
	shared []resource.Binding

	mu        sync.Mutex
	checker   *checker[W, R]
	submitted int
	// queued has the unfinished futures in the order of running, and finished those that nobody has had yet.
	queued, finished []*Future[W, R]
	// ended, unless nil, is the error of all items that are unfinished.
	ended error
}

// Future is an item of a pool, and in time its result.
type Future[W work.Task[R], R any] struct {
	pool     *Pool[W, R]
	item     W
	index    int
	priority work.Priority
	// sent is the item as it was when it was submitted, and as a slot gets it.
	sent W

	isOver bool
	result R
	err    error
}

// NewPool opens a pool, which lasts until Close or until ctx ends.
func NewPool[W work.Task[R], R any](ctx context.Context, shared ...resource.Binding) (*Pool[W, R], error) {
	c, ctx, err := newChecker[W](ctx, guest.Map, shared)
	if err != nil {
		return nil, err
	}
	return &Pool[W, R]{ctx: ctx, shared: shared, checker: c}, nil
}

// Submit adds an item, with at most one priority.
func (p *Pool[W, R]) Submit(item W, priority ...work.Priority) *Future[W, R] {
	p.mu.Lock()
	defer p.mu.Unlock()
	f := &Future[W, R]{pool: p, item: item, index: p.submitted}
	p.submitted++
	if len(priority) > 0 {
		f.priority = priority[0]
	}
	var err error
	f.sent, err = send(p.checker.Pieces, item)
	if err != nil {
		p.finish(f, &work.PieceError{Piece: guest.Describe(item), Index: f.index, Cause: err.Error()})
		return f
	}
	place, _ := slices.BinarySearchFunc(p.queued, f, func(a, b *Future[W, R]) int {
		return cmp.Or(cmp.Compare(b.priority, a.priority), cmp.Compare(a.index, b.index))
	})
	p.queued = slices.Insert(p.queued, place, f)
	return f
}

func (p *Pool[W, R]) finish(f *Future[W, R], err error) {
	f.isOver = true
	f.err = err
	p.finished = append(p.finished, f)
}

// runNext finishes the first queued item.
func (p *Pool[W, R]) runNext() {
	f := p.queued[0]
	p.queued = p.queued[1:]
	p.ended = cmp.Or(p.ended, context.Cause(p.ctx))
	if p.ended != nil {
		p.finish(f, p.ended)
		return
	}
	results, err := p.checker.parts(p.ctx, []W{f.sent})
	switch failures := p.checker.failures; {
	case err != nil:
		p.ended = err
	case len(failures) > 0:
		failure, _ := errors.AsType[*work.PieceError](failures[0])
		failure.Index = f.index
		err = failure
	default:
		f.result = results[0]
	}
	p.checker.failures = nil
	p.finish(f, err)
}

// Completed yields futures as their items finish, until none is unfinished or ctx ends. The loop may submit more.
// Each future comes once, unless it is cancelled or its Wait has returned already.
func (p *Pool[W, R]) Completed(ctx context.Context) iter.Seq[*Future[W, R]] {
	return func(yield func(*Future[W, R]) bool) {
		for ctx.Err() == nil {
			f := p.next()
			if f == nil || !yield(f) {
				return
			}
		}
	}
}

func (p *Pool[W, R]) next() *Future[W, R] {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.finished) == 0 && len(p.queued) > 0 {
		p.runNext()
	}
	if len(p.finished) == 0 {
		return nil
	}
	f := p.finished[0]
	p.finished = p.finished[1:]
	return f
}

// Close ends the pool, and cancels any items that are unfinished. It returns the error that ended the pool
// early, if one did. Otherwise, if all items had finished, it has set the bindings' variables.
func (p *Pool[W, R]) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if errors.Is(p.ended, errPoolClosed) {
		return nil
	}
	if err := cmp.Or(p.ended, context.Cause(p.ctx)); err != nil {
		return err
	}
	p.ended = errPoolClosed
	if len(p.queued) > 0 {
		return nil
	}
	return p.checker.home.readBack(p.shared)
}

// Item returns what was submitted.
func (f *Future[W, R]) Item() W { return f.item }

// Index counts the items that were submitted before this one.
func (f *Future[W, R]) Index() int { return f.index }

// Cancel stops the item, unless it has finished. Wait then returns context.Canceled.
func (f *Future[W, R]) Cancel() {
	p := f.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if !f.isOver {
		p.queued = without(p.queued, f)
		f.isOver = true
		f.err = context.Canceled
	}
}

// Wait runs items until this one has finished, and returns its result, or its *work.PieceError, or what ended the pool.
func (f *Future[W, R]) Wait(ctx context.Context) (R, error) {
	p := f.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	for !f.isOver {
		if ctx.Err() != nil {
			return f.result, context.Cause(ctx)
		}
		p.runNext()
	}
	p.finished = without(p.finished, f)
	return f.result, f.err
}

func without[T comparable](list []T, unwanted T) []T {
	if i := slices.Index(list, unwanted); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}

// Stream yields each item with its result, in order, and reads the next only then. An item that fails comes with
// a *work.PieceError, and the rest go on. Any other error is the last thing that it yields.
func Stream[W work.Task[R], R any](ctx context.Context, items iter.Seq[W], shared ...resource.Binding) iter.Seq2[work.Done[W, R], error] {
	return func(yield func(work.Done[W, R], error) bool) {
		none := work.Done[W, R]{Index: -1}
		p, err := NewPool[W](ctx, shared...)
		if err != nil {
			yield(none, err)
			return
		}
		for item := range items {
			f := p.Submit(item)
			result, err := f.Wait(ctx)
			if _, isItemsOwn := errors.AsType[*work.PieceError](err); err != nil && !isItemsOwn {
				yield(none, err)
				return
			}
			if !yield(work.Done[W, R]{Index: f.index, Item: item, Result: result}, err) {
				return
			}
		}
		if err := p.Close(); err != nil {
			yield(none, err)
		}
	}
}
