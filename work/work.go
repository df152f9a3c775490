// Package work defines what a researcher's piece must be.
//
// A piece is a plain Go value. It may be encoded, sent to a volunteer's machine
// and run there more than once, in a sandbox with no files and no network. So
// its fields are exported and hold all that it needs, and its methods change no
// memory that another piece can see. Package worktest checks both.
package work

import (
	"context"

	"github.com/javelin/javelin/internal/protocol/codec"
	"github.com/javelin/javelin/internal/slot/guest"
)

// Task is a piece that computes a result of type R.
type Task[R any] interface {
	// Do computes a leaf.
	Do(ctx context.Context) (R, error)
}

// Splittable is a piece that may divide into parts of its own type W.
type Splittable[W, R any] interface {
	Task[R]
	// Split returns the parts of a piece; none for a leaf.
	Split(ctx context.Context) ([]W, error)
}

// Joinable is a piece whose result is made from those of its parts.
type Joinable[W, R any] interface {
	Splittable[W, R]
	// Join gets the parts' results in the order that Split gave the parts.
	Join(ctx context.Context, parts []R) (R, error)
}

// Register makes W known to the slots that will run it. Call it before
// client.Main; Go infers R. If W or R can't travel whole, a job on W is refused
// with an error that names the field.
func Register[W Task[R], R any]() { guest.Register[W]() }

// RegisterCodec lets a type that isn't yours travel, wherever a piece or a result holds it: as the S that
// encode makes of it. Neither function sees a zero T, which always travels. Call it before client.Main.
func RegisterCodec[T, S any](encode func(T) (S, error), decode func(S) (T, error)) {
	codec.Convert(encode, decode)
}

// Save records how far a long leaf has come. If the leaf is run again, on any
// host, [Restore] returns the last state that reached the job's broker. State
// follows the rules for results, and replaces the one before.
//
// Call it from the goroutine that runs Do, every few seconds or minutes. It
// doesn't return if the slot is needed for other work: the leaf is unwound as
// by a panic, and goes on elsewhere.
func Save[S any](ctx context.Context, state S) error { return guest.Save(ctx, state) }

// Restore sets *state to what this leaf last saved, and reports whether there
// was anything. Call it at the start of Do, before the piece's fields change.
func Restore[S any](ctx context.Context, state *S) (bool, error) { return guest.Restore(ctx, state) }
