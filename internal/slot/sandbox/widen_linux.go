package sandbox

import (
	"os"

	"golang.org/x/sys/unix"
)

// widePipe is the capacity of the pipe to a slot that reads much data. It counts against the user's
// allowance for all pipes, which is 64 MiB unless the system says otherwise.
const widePipe = 256 << 10

// widen lets a large message cross a pipe with fewer wake-ups. If the kernel refuses, the pipe stays as it is.
func widen(pipe *os.File) {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		if size, _ := unix.FcntlInt(fd, unix.F_GETPIPE_SZ, 0); size < widePipe {
			_, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, widePipe)
		}
	})
}
