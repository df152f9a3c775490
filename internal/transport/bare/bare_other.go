//go:build !linux

package bare

import "io"

// Wrap returns f, since only Linux has a stable way to make bare calls.
func Wrap(f File) io.ReadWriter { return f }

// ReadBlocking reads as usual.
func ReadBlocking(f File, p []byte) (int, error) { return f.Read(p) }

// WriteBlocking writes as usual.
func WriteBlocking(f File, p []byte) (int, error) { return f.Write(p) }
