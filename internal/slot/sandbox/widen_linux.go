package sandbox

import (
	"os"

	"golang.org/x/sys/unix"
)

func setPipeSize(pipe *os.File, bytes int) {
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, bytes) }) // a narrow pipe is only slower
	}
}
