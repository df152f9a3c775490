// Package resource lets pieces share data: large inputs and outputs, named
// values with locks, and a bound for branch-and-bound.
//
// Every call takes the context that client.Main or the piece's method was given.
// A piece returns any error that it gets from here. Some only mean that it is to
// run again, and those never reach the researcher.
package resource

import (
	"context"

	"github.com/javelin/javelin/internal/slot/port"
)

// Binding gives a job a named resource, through client.Share. The resource
// starts with the value of the client's variable, which gets the last value when
// the job ends, even if a piece has failed. Leave the variable alone meanwhile.
type Binding = port.Binding

// Value is the name of one T that a job keeps on its home broker. T follows the rules for results.
//
//	const total = resource.Value[int]("total")
type Value[T any] string

// Bind ties the value to a variable of the client.
func (v Value[T]) Bind(variable *T) Binding {
	return port.Bind(string(v), port.Value, 1, func(int) *T { return variable })
}

// Get returns the value as the last leaf to change it left it. It waits for no lock.
func (v Value[T]) Get(ctx context.Context) (T, error) {
	return deref(port.Fetch[T](ctx, string(v), port.Value, 0, false))
}

// Lock waits for this leaf's turn, and returns the value for it to change. The
// change counts together with the leaf's result, once or not at all, and the lock
// is released then. Only Do may call it.
func (v Value[T]) Lock(ctx context.Context) (*T, error) {
	return port.Fetch[T](ctx, string(v), port.Value, 0, true)
}

// Array is the name of a fixed number of Ts, each with a lock of its own.
type Array[T any] string

// Bind ties the array to the elements of a slice of the client.
func (a Array[T]) Bind(elements []T) Binding {
	return port.Bind(string(a), port.Array, len(elements), func(i int) *T { return &elements[i] })
}

// Len returns the number of elements.
func (a Array[T]) Len(ctx context.Context) (int, error) { return port.Len(ctx, string(a)) }

// Get is [Value.Get] for one element.
func (a Array[T]) Get(ctx context.Context, index int) (T, error) {
	return deref(port.Fetch[T](ctx, string(a), port.Array, index, false))
}

// Lock is [Value.Lock] for one element.
func (a Array[T]) Lock(ctx context.Context, index int) (*T, error) {
	return port.Fetch[T](ctx, string(a), port.Array, index, true)
}

func deref[T any](p *T, err error) (value T, _ error) {
	if err != nil {
		return value, err
	}
	return *p, nil
}

// Bound is the name of a search's best score so far, and of the answer, a T, that has it.
//
// Take the search's answer from the bound, not from the pieces' results: a piece
// that runs again is pruned by what it found the first time.
type Bound[T any] string

// Min ties the bound to the client's variables. Lower scores are better, and *score is the one to beat.
func (b Bound[T]) Min(score *float64, answer *T) Binding {
	return port.BindBound(string(b), false, score, answer)
}

// Max is [Bound.Min] for a search in which higher scores are better.
func (b Bound[T]) Max(score *float64, answer *T) Binding {
	return port.BindBound(string(b), true, score, answer)
}

// Get returns the best score that this slot has heard of, from its own memory.
func (b Bound[T]) Get(ctx context.Context) (float64, error) { return port.Score(ctx, string(b)) }

// Improve tells all slots of an answer, unless its score is no better than the
// best. It takes effect at once, whatever becomes of the piece.
func (b Bound[T]) Improve(ctx context.Context, score float64, answer T) error {
	return port.Improve(ctx, string(b), score, answer)
}
