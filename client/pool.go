package client

import (
	"bytes"
	"context"
	"iter"
	"reflect"
	"sync"

	"github.com/javelin/javelin/internal/protocol/codec"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/work"
)

// Priority puts an item of a pool ahead of those with a lower one. The usual priority is zero.
type Priority = work.Priority

// Pool is one job that takes items while it is open. Its methods, and its futures', may be called from any goroutine.
//
// Under a [Name], each result is kept by its item. A later run that submits the same item gets that result at
// once, or joins the item if it is still running. Equal items count apart, in the order of submitting.
type Pool[W work.Task[R], R any] struct {
	kind *guest.Kind[W, R]
	job  itemJob
}

// NewPool opens a pool, which lasts until Close or until ctx ends. Go infers R.
func NewPool[W work.Task[R], R any](ctx context.Context, c *Client, opts ...Option) (*Pool[W, R], error) {
	return openPool[W](ctx, c, poolSetup{use: asPool}, opts)
}

func openPool[W work.Task[R], R any](ctx context.Context, c *Client, setup poolSetup, opts []Option) (*Pool[W, R], error) {
	kind, err := guest.Lookup[W]()
	if err != nil {
		return nil, err
	}
	s := submission{job: kind.Job(guest.Map), leaves: setup.items, compare: kind.Comparer(guest.Map)}
	s.fields = fieldNames[W, R]()
	if err := c.prepare(ctx, &s, opts); err != nil {
		return nil, err
	}
	job, err := c.network.openPool(ctx, s, setup.use)
	if err != nil {
		return nil, err
	}
	return &Pool[W, R]{kind: kind, job: job}, nil
}

func fieldNames[W, R any]() []string {
	return codec.FieldNames(reflect.TypeFor[W](), reflect.TypeFor[R]())
}

// Submit adds an item, with at most one priority. It waits only while the job is far behind.
// Any error comes from the future's Wait.
func (p *Pool[W, R]) Submit(item W, priority ...Priority) *Future[W, R] {
	f := &Future[W, R]{kind: p.kind, item: item}
	f.ticket = p.job.newTicket(f)
	encoded := frame.Borrow()
	defer frame.Return(encoded)
	if err := p.kind.Pieces.Append(encoded, &f.item); err != nil {
		f.ticket.refuse(lease.Failure{Piece: guest.Describe(item), Cause: "it can't be sent: " + err.Error()})
		return f
	}
	rank := 0
	if len(priority) > 0 {
		rank = int(priority[0])
	}
	f.ticket.submit(bytes.Clone(encoded.Bytes()), rank)
	return f
}

// Completed yields futures as their items finish, until none is unfinished or ctx ends. The loop may submit more.
// Each future comes once, unless it is cancelled or its Wait has returned already. If the pool fails, its
// unfinished futures come with that error.
//
// Kept results come in the order in which they first did, so a search that goes by that order resumes exactly.
func (p *Pool[W, R]) Completed(ctx context.Context) iter.Seq[*Future[W, R]] {
	return func(yield func(*Future[W, R]) bool) {
		for {
			f, found := p.job.next(ctx).(*Future[W, R])
			if !found || !yield(f) {
				return
			}
		}
	}
}

// Close ends the pool, and cancels any items that are unfinished. It returns the error that ended the pool
// early, if one did. Otherwise, if all items had finished, it has set the variables of a [Share].
func (p *Pool[W, R]) Close() error { return p.job.close() }

// Future is an item of a pool, and in time its result.
type Future[W work.Task[R], R any] struct {
	kind   *guest.Kind[W, R]
	item   W
	ticket ticket

	decoding sync.Once
	result   R
	err      error
}

// Item returns what was submitted.
func (f *Future[W, R]) Item() W { return f.item }

// Index counts the items that were submitted before this one.
func (f *Future[W, R]) Index() int { return f.ticket.index() }

// Cancel stops the item, unless it has finished. Wait then returns context.Canceled.
func (f *Future[W, R]) Cancel() { f.ticket.cancel() }

// Wait returns the item's result, or its *PieceError, or what ended the pool. If ctx ends first the item goes on.
func (f *Future[W, R]) Wait(ctx context.Context) (R, error) {
	if err := f.ticket.await(ctx); err != nil {
		var none R
		return none, err
	}
	f.decoding.Do(f.decode)
	return f.result, f.err
}

func (f *Future[W, R]) decode() {
	result, failure, err := f.ticket.take()
	switch {
	case err != nil:
		f.err = err
	case failure != nil:
		f.err = pieceError(*failure)
	default:
		_, err = f.kind.Results.Next(result, &f.result)
		f.err = undecodable(err)
	}
}

// poolUse is which call a pool serves.
type poolUse uint8

const (
	asPool poolUse = iota
	asStream
	asMap
)

type poolSetup struct {
	use poolUse
	// items is their number, or zero if that isn't known.
	items int
}

// itemJob is an open pool with its types erased. Like network, it hides code that a guest's build leaves out.
type itemJob interface {
	newTicket(future any) ticket
	// next returns the future of the next finished item, or nil if none will come.
	next(ctx context.Context) (future any)
	// seal says that no more items come, and isOver that no more can.
	seal()
	isOver() bool
	// stop leaves the job, and close does so only if items are unfinished. Both return what ended the job early.
	stop() error
	close() error
}

// ticket is one item of an itemJob. Either submit or refuse is called first, and once.
type ticket interface {
	submit(encoded []byte, priority int)
	refuse(lease.Failure)
	index() int
	cancel()
	// await returns nil once the item is over. Then take may be called, once.
	await(ctx context.Context) error
	take() (result []byte, failure *lease.Failure, err error)
}
