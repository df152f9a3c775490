//go:build unix

package sandbox

import (
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// allowances are those that can be read. Go has raised the limit on files as far as it may.
func allowances() (limits []allowance) {
	var files, processes unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &files) == nil {
		limits = append(limits, filesAllowance(uint64(files.Cur))) //nolint:unconvert // it is signed on FreeBSD
	}
	// Only Linux counts threads, and not root's.
	if runtime.GOOS == "linux" && os.Getuid() != 0 && unix.Getrlimit(unix.RLIMIT_NPROC, &processes) == nil {
		limits = append(limits, threadsAllowance(uint64(processes.Cur))) //nolint:unconvert // as above
	}
	return limits
}
