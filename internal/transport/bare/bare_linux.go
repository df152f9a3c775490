package bare

import (
	"io"
	"syscall"
	"unsafe"
)

// Wrap returns a way to read and write f, whose descriptor must not block. Deadlines and Close work as before.
func Wrap(f File) io.ReadWriter {
	raw, err := f.SyscallConn()
	if err != nil {
		return f // it is closed, and will say so
	}
	return descriptor{raw}
}

// ReadBlocking reads a descriptor that blocks. The thread keeps its processor meanwhile, so the wait should be short.
func ReadBlocking(f File, p []byte) (int, error) { return Wrap(f).Read(p) }

// WriteBlocking is that for writing.
func WriteBlocking(f File, p []byte) (int, error) { return Wrap(f).Write(p) }

// ReadNow is syscall.Read for a descriptor that doesn't block.
func ReadNow(fd uintptr, p []byte) (int, error) {
	var o outcome
	o.done, o.errno = call(syscall.SYS_READ, fd, p)
	return o.after(nil)
}

type descriptor struct{ raw syscall.RawConn }

func call(trap, fd uintptr, p []byte) (int, syscall.Errno) {
	for {
		n, _, errno := syscall.RawSyscall(trap, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
		switch errno {
		case 0:
			return int(n), 0
		case syscall.EINTR:
		default:
			return 0, errno
		}
	}
}

// outcome is that of the system calls for one Read or Write.
type outcome struct {
	done  int
	errno syscall.Errno
}

func (o *outcome) after(pollErr error) (int, error) {
	if pollErr == nil && o.errno != 0 {
		return o.done, o.errno
	}
	return o.done, pollErr
}

func (d descriptor) Read(p []byte) (int, error) {
	var o outcome
	n, err := o.after(d.raw.Read(func(fd uintptr) bool {
		o.done, o.errno = call(syscall.SYS_READ, fd, p)
		return o.errno != syscall.EAGAIN
	}))
	if n == 0 && err == nil && len(p) > 0 {
		return 0, io.EOF
	}
	return n, err
}

func (d descriptor) Write(p []byte) (int, error) {
	var o outcome
	return o.after(d.raw.Write(func(fd uintptr) bool {
		for o.errno = 0; o.errno == 0 && o.done < len(p); {
			var n int
			n, o.errno = call(syscall.SYS_WRITE, fd, p[o.done:])
			o.done += n
		}
		return o.errno != syscall.EAGAIN
	}))
}
