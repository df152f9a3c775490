package client

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/javelin/javelin/work"
)

// iteratorsGrace is how long a Stream that has ended waits for its iterator, which may be blocked for good.
const iteratorsGrace = 250 * time.Millisecond

// errNoPools says that the broker can't be a pool's home.
var errNoPools = errors.New("the broker is of release 1, which has no pools or streams; ask its operator to upgrade it, or use client.Map")

// Done is an item of a [Stream], with its result.
type Done[W, R any] = work.Done[W, R]

// Stream calls Do on each item, and yields them as they finish. It reads only so far ahead, so items may have
// no end, and it does so on a goroutine of its own. Under a [Name] it keeps and reuses results as a [Pool] does.
//
// An item that fails comes with a *PieceError, and the rest go on. Any other error is the last thing that
// it yields. Leaving the loop stops the job.
func Stream[W work.Task[R], R any](ctx context.Context, c *Client, items iter.Seq[W], opts ...Option) iter.Seq2[Done[W, R], error] {
	return func(yield func(Done[W, R], error) bool) {
		p, err := openPool[W](ctx, c, poolSetup{use: asStream}, opts)
		if err == nil {
			err = p.stream(items, func(done Done[W, R], failed *PieceError) (bool, error) {
				if ctx.Err() != nil {
					return false, context.Cause(ctx)
				}
				if failed != nil {
					return yield(done, failed), nil
				}
				return yield(done, nil), nil
			})
		}
		if err != nil {
			yield(Done[W, R]{Index: -1}, err)
		}
	}
}

// stream feeds the pool, passes on each finished item until take says to stop, and closes the pool.
func (p *Pool[W, R]) stream(items iter.Seq[W], take func(Done[W, R], *PieceError) (goOn bool, err error)) error {
	fed := make(chan struct{})
	go func() {
		defer close(fed)
		p.feed(items)
	}()
	defer func() {
		_ = p.job.stop() // any error has been returned, or the caller wants no more
		select {
		case <-fed:
		case <-time.After(iteratorsGrace):
		}
	}()

	// The job ends with its context, and then finishes all its items.
	for f := range p.Completed(context.Background()) {
		result, err := f.Wait(context.Background())
		failed, isItemsOwn := errors.AsType[*PieceError](err)
		if err != nil && !isItemsOwn {
			return err
		}
		goOn, err := take(Done[W, R]{Index: f.Index(), Item: f.item, Result: result}, failed)
		if !goOn {
			return err
		}
	}
	return p.Close()
}

func (p *Pool[W, R]) feed(items iter.Seq[W]) {
	for item := range items {
		p.Submit(item)
		if p.job.isOver() {
			return
		}
	}
	p.job.seal()
}

// mapByKey is Map under a name.
func mapByKey[W work.Task[R], R any](ctx context.Context, c *Client, items []W, opts []Option) ([]R, error) {
	results := make([]R, len(items))
	p, err := openPool[W](ctx, c, poolSetup{use: asMap, items: len(items)}, opts)
	if err != nil {
		return results, err
	}
	var failures []*PieceError
	err = p.stream(slices.Values(items), func(done Done[W, R], failed *PieceError) (bool, error) {
		results[done.Index] = done.Result
		if failed != nil {
			failures = append(failures, failed)
		}
		return true, nil
	})
	return results, joinFailures(err, failures)
}

// joinFailures puts a job's own error first, and its items' in their order.
func joinFailures(err error, failures []*PieceError) error {
	slices.SortFunc(failures, func(a, b *PieceError) int { return cmp.Compare(a.Index, b.Index) })
	all := []error{err}
	for _, failed := range failures {
		all = append(all, failed)
	}
	return errors.Join(all...)
}
