//go:build unix

package child

import (
	"os"
	"syscall"
)

// signalStop stops a child, or lets it go on. That fails only if it has exited.
func signalStop(child *os.Process, stop bool) {
	if stop {
		_ = child.Signal(syscall.SIGSTOP)
	} else {
		_ = child.Signal(syscall.SIGCONT)
	}
}
