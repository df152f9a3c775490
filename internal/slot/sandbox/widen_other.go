//go:build !linux

package sandbox

import "os"

// widen does nothing where a pipe's capacity is fixed.
func widen(*os.File) {}
