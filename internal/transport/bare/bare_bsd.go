//go:build unix && !linux

package bare

import "syscall"

// ReadNow reads as usual.
func ReadNow(fd uintptr, p []byte) (int, error) { return syscall.Read(int(fd), p) }
