// Package taskpool is what package client does for `javelin run`. All that client exports is promised for ever, so
// it offers this through its contexts instead.
package taskpool

import (
	"context"
	"crypto/ed25519"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/slot/port"
	"github.com/javelin/javelin/internal/storage/tree"
	"github.com/javelin/javelin/internal/ui/progress"
)

// Wish is what a client of commands needs beyond its Config. Such a client builds no guests.
type Wish struct {
	// Program is what hosts and listings call the job.
	Program string
	// Local keeps it on this machine, whatever the environment says.
	Local bool
	// Leaves says that the client won't be there to send an input again.
	Leaves bool
}

type wishKey struct{}

// WithWish returns the context to give client.Open.
func WithWish(ctx context.Context, wish Wish) context.Context {
	return context.WithValue(ctx, wishKey{}, &wish)
}

// WishOf returns nil for a Go program's context.
func WishOf(ctx context.Context) *Wish {
	wish, _ := ctx.Value(wishKey{}).(*Wish)
	return wish
}

// NetworkOf takes a context from such a client's Context method.
func NetworkOf(ctx context.Context) Network {
	store, _ := port.StoreOf(ctx)
	return store.(Network)
}

// Store takes a client's trees.
type Store interface {
	// PutChunk sends a chunk, unless the broker has it. Its data is nil if that has to be loaded.
	PutChunk(ctx context.Context, chunk tree.Chunk, data []byte) error
	// KeepChunk only has it at hand, in case the broker asks.
	KeepChunk(chunk tree.Chunk)
	// HasTree reports whether the only host is known to have a tree already.
	HasTree(t *task.Tree) bool
}

// Network is a client's connection.
type Network interface {
	Store
	GetChunk(ctx context.Context, hash task.Hash) ([]byte, error)
	Sign(statement []byte) []byte
	Signer() ed25519.PublicKey
	Display() *progress.Display
	// CheckHosts refuses software that is known to run on none. Its platform is empty if it has a module.
	CheckHosts(ctx context.Context, platform string) error
	// OpenTasks starts the job. If ctx ends, a named job goes on without its client.
	OpenTasks(ctx context.Context, job Job) (Pool, error)
}

// Job describes one of commands.
type Job struct {
	// Plan is the guest, for hosts of these Platforms.
	Plan      []byte
	Platforms []string
	Commands  spec.Commands
	// These are zero unless they were chosen. Disk includes the plan's trees.
	Tries, Cores int
	Memory, Disk int64
	// Tasks is their number, or zero if that isn't known.
	Tasks int
	Tags  bool
}

// Item is a task on its way.
type Item struct {
	// Sealed is an encoded seal.Task, and Label a seal.Label. Identity is what its result is kept by.
	Sealed, Label, Identity []byte
	// Task is for the caller.
	Task any
}

// Outcome is how a task has ended: with an encoded task.Result, or a Failure.
type Outcome struct {
	Task     any
	Result   []byte
	IsReused bool
	Failure  *lease.Failure
}

// Pool is a job that takes tasks. One goroutine submits them, and another takes their outcomes.
type Pool interface {
	// HasKept reports whether a task needn't run, and so needs no inputs.
	HasKept(identity []byte) bool
	// Submit reports whether the job goes on.
	Submit(item Item) bool
	// Seal says that no more tasks come.
	Seal()
	// Next returns false when no outcome is left to come.
	Next(ctx context.Context) (Outcome, bool)
	// Detach leaves a sealed job to go on, once its home has all of it on its disk.
	Detach(ctx context.Context) error
	// Close returns what has ended the job early, if anything has.
	Close() error
}
