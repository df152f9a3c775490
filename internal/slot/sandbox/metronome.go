//go:build linux && (amd64 || arm64)

package sandbox

import (
	"errors"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// metronome is a ticker in the kernel. The runtime's monitor thread polls for up to a
// millisecond at each tick of a time.Ticker, and at each ordinary system call of an idle
// program, which would take a hundredth of every slot's core.
type metronome struct {
	*os.File
	raw syscall.RawConn
}

func newMetronome(every time.Duration) (m metronome, err error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return m, err
	}
	m.File = os.NewFile(uintptr(fd), "metronome")
	m.raw, err = m.SyscallConn()
	period := unix.NsecToTimespec(every.Nanoseconds())
	err = errors.Join(err, unix.TimerfdSettime(fd, 0, &unix.ItimerSpec{Interval: period, Value: period}, nil))
	if err != nil {
		_ = m.Close()
	}
	return m, err
}

// await returns false once m is closed.
func (m metronome) await() bool {
	var ticks [8]byte
	return m.raw.Read(func(fd uintptr) bool { return len(readQuietly(unix.SYS_READ, fd, ticks[:])) > 0 }) == nil
}

// readQuietly makes a read that can't block, or such a pread from the start, without
// waking the monitor. It returns nothing on an error.
func readQuietly(call, fd uintptr, buf []byte) []byte {
	n, _, errno := unix.RawSyscall6(call, fd, uintptr(unsafe.Pointer(&buf[0])), uintptr(len(buf)), 0, 0, 0)
	if errno != 0 {
		return nil
	}
	return buf[:n]
}
