//go:build unix && !javelin_guest

package client

import (
	"errors"

	"golang.org/x/sys/unix"
)

// outputState reports whether standard output or error has lost its reader, and whether either takes no more for now.
func outputState() (broken, full bool) {
	outputs := []unix.PollFd{{Fd: 1, Events: unix.POLLOUT}, {Fd: 2, Events: unix.POLLOUT}}
	for {
		_, err := unix.Poll(outputs, 0)
		if !errors.Is(err, unix.EINTR) {
			break
		}
	}
	for _, output := range outputs {
		broken = broken || output.Revents&(unix.POLLERR|unix.POLLHUP) != 0
		full = full || output.Revents == 0
	}
	return broken, full
}
