package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/work"
)

// Run splits root, computes its leaves and returns their joined result. It
// stops at the first piece that fails, with a *PieceError.
func Run[W work.Joinable[W, R], R any](ctx context.Context, c *Client, root W, opts ...Option) (R, error) {
	var none R
	kind, s, err := prepareRoot(root, guest.Run)
	if err != nil {
		return none, err
	}
	s.deliver = ignoreDeliveries
	end, err := c.submit(ctx, s, opts)
	switch {
	case err != nil:
		return none, err
	case end.fatal != nil && end.fatal.Piece != "":
		return none, pieceError(*end.fatal)
	case end.fatal != nil:
		return none, jobError(end.fatal)
	}
	result, err := kind.Result(end.result)
	return result, cmp.Or(undecodable(err), end.doubtful())
}

// ignoreDeliveries is for the jobs whose only result comes with their end.
func ignoreDeliveries(_, _ []byte) bool { return true }

// Each splits root and yields every leaf's result as it arrives, in no fixed
// order. For a piece that fails it yields a *PieceError and goes on; any other
// error is the last thing it yields. Leaving the loop stops the job.
func Each[W work.Splittable[W, R], R any](ctx context.Context, c *Client, root W, opts ...Option) iter.Seq2[R, error] {
	return func(yield func(R, error) bool) {
		var none R
		kind, s, err := prepareRoot(root, guest.Each)
		if err != nil {
			yield(none, err)
			return
		}
		err = collect(ctx, c, kind, s, opts,
			func(_ int, result R) bool { return yield(result, nil) },
			func(failed *PieceError) bool { return yield(none, failed) })
		if err != nil {
			yield(none, err)
		}
	}
}

// Map calls Do on each item and returns all results in order. Where an item
// failed its result is zero, and the error joins those items' *PieceErrors. If
// the job itself ends early, the results so far come with that error. Under a
// [Name] it keeps and reuses results as a [Pool] does.
func Map[W work.Task[R], R any](ctx context.Context, c *Client, items []W, opts ...Option) ([]R, error) {
	kind, err := guest.Lookup[W]()
	if err != nil {
		return nil, err
	}
	results := make([]R, len(items))
	if len(items) == 0 {
		return results, nil
	}
	// A job with named resources reuses no result, but can be resumed as a whole.
	if o := c.optionsOf(opts); o.name != "" && len(o.bindings) == 0 {
		results, err = mapByKey(ctx, c, items, opts)
		if !errors.Is(err, errNoPools) {
			return results, err
		}
	}
	// An item may come twice, if the job's home has gone back to a back-up. Then its later outcome counts.
	failures := map[int]*PieceError{}
	fail := func(failed *PieceError) bool {
		failures[failed.Index] = failed
		if failed.Index >= 0 && failed.Index < len(results) {
			var none R
			results[failed.Index] = none
		}
		return true
	}
	s := submission{
		job:     kind.Job(guest.Map),
		roots:   batches(kind, items, fail),
		leaves:  len(items),
		fields:  fieldNames[W, R](),
		compare: kind.Comparer(guest.Map),
	}
	var strayErr error
	err = collect(ctx, c, kind, s, opts, func(index int, result R) bool {
		if index < 0 || index >= len(results) {
			strayErr = fmt.Errorf("a host returned a result for item %d of %d", index, len(results))
			return false
		}
		results[index] = result
		delete(failures, index)
		return true
	}, fail)

	return results, joinFailures(cmp.Or(err, strayErr), slices.Collect(maps.Values(failures)))
}

// batches encodes items as they are asked for. No host gets more than a small part of a long list.
func batches[W work.Task[R], R any](kind *guest.Kind[W, R], items []W, fail func(*PieceError) bool) iter.Seq[[]byte] {
	const fewestBatches, largestBatch = 32, 1 << 15
	size := min(len(items)/fewestBatches+1, largestBatch)
	return func(yield func([]byte) bool) {
		for first := 0; first < len(items); {
			batch, n, err := kind.Batch(items, first, size)
			if err != nil {
				fail(unsendable(items[first], first, err))
				first++
				continue
			}
			if !yield(batch) {
				return
			}
			first += n
		}
	}
}

// prepareRoot encodes the one root of a Run or an Each.
func prepareRoot[W work.Task[R], R any](root W, mode guest.Mode) (*guest.Kind[W, R], submission, error) {
	kind, err := guest.Lookup[W]()
	if err != nil {
		return nil, submission{}, err
	}
	batch, _, err := kind.Batch([]W{root}, 0, 1)
	if err != nil {
		return nil, submission{}, unsendable(root, -1, err)
	}
	roots := slices.Values([][]byte{batch})
	return kind, submission{job: kind.Job(mode), roots: roots, fields: fieldNames[W, R](), compare: kind.Comparer(mode)}, nil
}

func (c *Client) optionsOf(opts []Option) options {
	chosen := c.defaults
	for _, apply := range opts {
		apply(&chosen)
	}
	return chosen
}

// prepare completes a submission by its options, and checks it.
func (c *Client) prepare(ctx context.Context, s *submission, opts []Option) (err error) {
	s.options = c.optionsOf(opts)
	s.job.Resources, err = s.bindings.Declare()
	if err != nil {
		return err
	}
	return cmp.Or(s.check(), s.checkRanks(), s.checkVerification(), context.Cause(ctx))
}

func (c *Client) submit(ctx context.Context, s submission, opts []Option) (*ending, error) {
	if err := c.prepare(ctx, &s, opts); err != nil {
		return nil, err
	}
	return c.network.run(ctx, s)
}

// collect runs a job whose results come one by one, until a callback returns false.
func collect[W work.Task[R], R any](
	ctx context.Context, c *Client, kind *guest.Kind[W, R], s submission, opts []Option,
	result func(index int, result R) bool, fail func(*PieceError) bool,
) error {
	s.nextResult = func(outputs []byte) ([]byte, error) {
		_, _, rest, err := kind.Output(outputs, s.job.Mode)
		return rest, err
	}
	var decodeErr error
	s.deliver = func(outputs, failures []byte) bool {
		for len(outputs) > 0 && ctx.Err() == nil {
			var index int
			var value R
			index, value, outputs, decodeErr = kind.Output(outputs, s.job.Mode)
			if decodeErr != nil || !result(index, value) {
				return false
			}
		}
		for len(failures) > 0 && ctx.Err() == nil {
			var failure lease.Failure
			failure, failures, decodeErr = frame.Next[lease.Failure](failures)
			if decodeErr != nil || !fail(pieceError(failure)) {
				return false
			}
		}
		return true
	}
	end, err := c.submit(ctx, s, opts)
	switch {
	case err != nil:
		return err
	case end != nil && end.fatal != nil:
		return jobError(end.fatal)
	}
	return cmp.Or(undecodable(decodeErr), end.doubtful())
}

func undecodable(err error) error {
	if err != nil {
		return fmt.Errorf("a result can't be decoded: %w", err)
	}
	return nil
}

func pieceError(f lease.Failure) *PieceError {
	return &PieceError{Piece: f.Piece, Index: f.Index, Host: f.Host, Cause: f.Why(), Stderr: f.Stderr, Err: guest.Sentinels(f)}
}

func unsendable[W any](piece W, index int, err error) *PieceError {
	return &PieceError{Piece: guest.Describe(piece), Index: index, Cause: "it can't be sent: " + err.Error()}
}

// jobError is never a *PieceError, which would tell Each's caller that the job goes on.
func jobError(f *lease.Failure) error {
	text := "the job failed"
	if f.Host != "" {
		text += " on host " + f.Host
	}
	if f.Piece != "" {
		text += " at piece " + f.Piece
	}
	return errors.New(plain.Text(strings.TrimSpace(text + ": " + f.Why() + "\n" + f.Stderr)))
}
