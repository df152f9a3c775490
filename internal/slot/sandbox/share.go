//go:build linux && (amd64 || arm64)

package sandbox

import (
	"os"

	"golang.org/x/sys/unix"

	"github.com/javelin/javelin/internal/slot/shared"
)

// shareMemory returns the host's view, and the file for its guest. Both are nil if the kernel refuses: pipes are only slower.
func shareMemory() (*shared.Memory, *os.File) {
	fd, err := unix.MemfdCreate("javelin-shared", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, nil
	}
	file := os.NewFile(uintptr(fd), "shared memory")
	var memory *shared.Memory
	if fixSize(fd) == nil {
		memory = shared.MapAsHost(fd)
	}
	if memory == nil {
		_ = file.Close() // nothing was written
		return nil, nil
	}
	return memory, file
}

// fixSize seals the file. A guest could otherwise fill the machine's memory by writing to it.
func fixSize(fd int) error {
	if err := unix.Ftruncate(fd, shared.Size); err != nil {
		return err
	}
	_, err := unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_GROW|unix.F_SEAL_SHRINK|unix.F_SEAL_SEAL)
	return err
}
