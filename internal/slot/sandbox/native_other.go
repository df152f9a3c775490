//go:build !linux || !(amd64 || arm64)

package sandbox

import (
	"context"
	"errors"
	"os"

	"github.com/javelin/javelin/internal/slot/child"
	"github.com/javelin/javelin/internal/slot/shared"
)

var errNoNative = errors.New("it needs Linux on amd64 or arm64")

func probeNative(context.Context) error { return errNoNative }
func becomeNative(launch) error         { return errNoNative }

func shareMemory() (*shared.Memory, *os.File) { return nil, nil }

func (*process) watchNative(context.Context, *child.Process, int, int64) error { return errNoNative }
