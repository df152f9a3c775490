package wire

import "github.com/javelin/javelin/internal/protocol/spec"

// Features are what a member can do beyond release 1. Since a member skips the fields that it doesn't know,
// a job never goes to or through one that lacks a feature which the job needs.
type Features uint64

// The features. A broker has one if it can be the home of such a job, and lend its hosts to one.
const (
	// MoreTries is trying a leaf more often than is usual.
	MoreTries Features = 1 << iota
	// WideSlots is giving a slot several cores.
	WideSlots
	// Pools is keeping results by key, and keeping a named job that its client has left. Only a home needs it.
	Pools
	// Commands is running existing programs as WASI modules, and NativeCommands running them as they are.
	Commands
	NativeCommands
	// LongLeaves is telling of leaves that run long, or waiting for those when they stand still. No job needs it.
	LongLeaves

	// AllFeatures are this release's.
	AllFeatures = MoreTries | WideSlots | Pools | Commands | NativeCommands | LongLeaves
)

// Include reports whether f has all that are needed.
func (f Features) Include(needed Features) bool { return f&needed == needed }

// Needs returns the features that the job's hosts, and all brokers on the way to them, must have.
func (s *Spec) Needs() (needed Features) {
	settings := s.Job.Settings()
	if settings.Tries > spec.UsualTries {
		needed |= MoreTries
	}
	if settings.Cores > 1 {
		needed |= WideSlots
	}
	if settings.Commands != spec.NoCommands {
		needed |= Commands
	}
	if settings.Commands == spec.NativeCommands {
		needed |= NativeCommands
	}
	return needed
}
