//go:build !linux || !(amd64 || arm64)

package supervisor

import (
	"context"
	"errors"

	"github.com/javelin/javelin/internal/slot/confine"
	"github.com/javelin/javelin/internal/storage/tree"
)

var errNoNative = errors.New("that needs Linux on amd64 or arm64")

// Owner is who owns the files that tasks see.
func Owner() tree.Owner { return 0 }

// Launch fails on this system.
func Launch(context.Context, confine.Setup) (*confine.Process, error) { return nil, errNoNative }

// Probe fails on this system.
func Probe(context.Context, string) error { return errNoNative }
