// Package worktest runs a work type inside `go test`, with no network.
//
// Its calls mirror package client's. They run every piece in the caller's
// goroutine, where a debugger and coverage can see it, and return an error for
// the mistakes that on a network would show only now and then:
//
//   - a piece or result that doesn't survive encoding;
//   - a part that changes memory which it shares with another piece or result.
//
// Sharing memory that nobody changes is fine. Split is called more than once for each piece. A piece
// that returns an error or panics fails with a *work.PieceError, as on a network, though here that wraps
// any error and not only a registered one. Each call takes the bindings that client.Share would.
package worktest

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/internal/slot/port"
	"github.com/javelin/javelin/work"
	"github.com/javelin/javelin/work/resource"
)

// Run returns root's joined result. It stops at the first piece that fails.
func Run[W work.Joinable[W, R], R any](ctx context.Context, root W, shared ...resource.Binding) (R, error) {
	var none R
	results, err := check(ctx, guest.Run, []W{root}, shared)
	if err != nil {
		return none, err
	}
	return results[0], nil
}

// Each returns the results of root's leaves, depth first. It goes on past pieces that fail, and joins their errors.
func Each[W work.Splittable[W, R], R any](ctx context.Context, root W, shared ...resource.Binding) ([]R, error) {
	return check(ctx, guest.Each, []W{root}, shared)
}

// Map returns the items' results in order. Where an item failed its result is zero, and the error joins those items'.
func Map[W work.Task[R], R any](ctx context.Context, items []W, shared ...resource.Binding) ([]R, error) {
	return check(ctx, guest.Map, items, shared)
}

type checker[W work.Task[R], R any] struct {
	*guest.Kind[W, R]
	mode guest.Mode
	home *home
	// failures are those of the pieces that a job goes on without.
	failures []error
}

// newChecker also returns the context for its pieces.
func newChecker[W work.Task[R], R any](ctx context.Context, mode guest.Mode, shared port.Bindings) (*checker[W, R], context.Context, error) {
	kind, err := guest.NewKind[W]()
	if err != nil {
		return nil, nil, err
	}
	home, err := newHome(shared)
	if err != nil {
		return nil, nil, err
	}
	if _, err := port.StoreOf(ctx); err != nil {
		ctx = Context(ctx)
	}
	return &checker[W, R]{Kind: kind, mode: mode, home: home}, port.WithView(ctx, home.View), nil
}

func check[W work.Task[R], R any](ctx context.Context, mode guest.Mode, roots []W, shared port.Bindings) ([]R, error) {
	c, ctx, err := newChecker[W](ctx, mode, shared)
	if err != nil {
		return nil, err
	}
	results, err := c.parts(ctx, roots)
	return results, cmp.Or(err, errors.Join(append(c.failures, c.home.readBack(shared))...))
}

// survive notes the failure of the piece at an index, and returns what stands for its results. Any other
// error ends the job, as all do in a Run.
func (c *checker[W, R]) survive(err error, index int) ([]R, error) {
	failure, isPieces := err.(*work.PieceError) //nolint:errorlint // one that is wrapped is a mistake's detail
	if !isPieces || c.mode == guest.Run {
		return nil, err
	}
	c.failures = append(c.failures, failure)
	if c.mode == guest.Each {
		return nil, nil
	}
	failure.Index = index
	return make([]R, 1), nil
}

const sharingAdvice = "give each part its own copy, with slices.Clone or maps.Clone"

// parts runs pieces in turn, on the memory that they came with, as one slot would.
func (c *checker[W, R]) parts(ctx context.Context, parts []W) (results []R, err error) {
	sent, err := sendAll(c.Pieces, parts)
	if err != nil {
		return nil, err
	}
	var returned []R
	for i, part := range parts {
		if at := difference(sent[i], part, false); at != "" {
			return nil, fmt.Errorf("piece %s shares memory with one that ran before it and changed %s; %s", guest.Describe(sent[i]), at, sharingAdvice)
		}
		more, err := c.piece(ctx, part, sent[i])
		if err != nil {
			more, err = c.survive(err, i)
		}
		if err != nil {
			return nil, err
		}
		copies, err := sendAll(c.Results, more)
		if err != nil {
			return nil, fmt.Errorf("the result of piece %s: %w", guest.Describe(sent[i]), err)
		}
		results = append(results, more...)
		returned = append(returned, copies...)
	}
	// Streamed results are encoded at once. Only those kept for a Join can change.
	if c.mode != guest.Run {
		return returned, nil
	}
	if at := difference(returned, results, false); at != "" {
		return nil, fmt.Errorf("the results of %s share memory, and a later part changed %s; return new memory from each Do and Join", guest.Describe(sent), at)
	}
	return results, nil
}

// piece runs a piece, and checks it against its copy from another machine.
func (c *checker[W, R]) piece(ctx context.Context, piece, sent W) ([]R, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	parts, err := c.split(ctx, piece, sent)
	if err != nil {
		return nil, err
	}
	if len(parts) == 0 {
		var commit *lease.Commit
		result, err := sameResult(c, "Do", piece, sent, func(w W) (result R, err error) {
			result, commit, err = leaf(c.home, func() (R, error) { return recovering(func() (R, error) { return w.Do(ctx) }) })
			return result, err
		})
		c.home.apply(commit)
		return []R{result}, err
	}
	open, err := send(c.Pieces, piece)
	if err != nil {
		return nil, err
	}
	results, err := c.parts(ctx, parts)
	if err != nil || c.mode != guest.Run {
		return results, err
	}
	if at := difference(open, piece, false); at != "" {
		return nil, fmt.Errorf("piece %s shares memory with its parts, which changed %s before its Join; %s", guest.Describe(open), at, sharingAdvice)
	}
	result, err := sameResult(c, "Join", piece, open, func(w W) (R, error) {
		own, _ := sendAll(c.Results, results) // they have been sent before; Join may change them
		return recovering(func() (R, error) { return c.Join(w, ctx, own) })
	})
	return []R{result}, err
}

func (c *checker[W, R]) split(ctx context.Context, piece, sent W) ([]W, error) {
	if c.mode == guest.Map {
		return nil, nil
	}
	split := func(w W) ([]W, error) {
		return recovering(func() ([]W, error) { return c.Split(w, ctx) })
	}
	parts, err := split(piece)
	if err != nil {
		return nil, failed("Split", sent, err)
	}
	if c.home.HasBound() {
		return parts, nil // a second Split could see a better score
	}
	if at := diverges(c.Pieces, sent, parts, split); at != "" {
		return nil, fmt.Errorf("piece %s splits differently once it has been sent, at %s: either its parts share memory, "+
			"as after append to one slice, or Split needs something that doesn't travel; %s", guest.Describe(sent), at, sharingAdvice)
	}
	return parts, nil
}

// sameResult calls a method. If the piece lost something on its way, that must not matter to the result.
func sameResult[W work.Task[R], R any](c *checker[W, R], method string, piece, sent W, call func(W) (R, error)) (R, error) {
	lost := difference(sent, piece, true)
	result, err := call(piece)
	if err != nil {
		return result, failed(method, sent, err)
	}
	if lost != "" && diverges(c.Pieces, sent, result, call) != "" {
		return result, fmt.Errorf("%s of piece %s gives another result once the piece has been sent, because %s doesn't travel", method, guest.Describe(sent), lost)
	}
	return result, nil
}
