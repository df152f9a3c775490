//go:build unix

package sandbox

import (
	"errors"
	"os"
	"os/exec"
	"syscall"

	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/internal/transport/bare"
)

// isolate hands the child its ends of the talk.
func isolate(cmd *exec.Cmd, replies, calls *os.File) (repliesFD, callsFD uintptr, err error) {
	cmd.ExtraFiles = []*os.File{replies, calls}
	return guest.ReplyFD, guest.CallFD, nil
}

// follow reads the pipe to its end.
func (o *Output) follow() {
	if raw, err := o.pipe.SyscallConn(); err == nil {
		_ = raw.Read(func(fd uintptr) bool {
			for {
				if more, ended := o.readOnce(fd); !more {
					return ended
				}
			}
		})
	}
}

// drain reads what is in the pipe now. A guest that goes on printing can't keep it here.
func (o *Output) drain() {
	const pipeCapacity = 1 << 20
	if raw, err := o.pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			for range pipeCapacity / len(o.buf) {
				if more, _ := o.readOnce(fd); !more {
					return
				}
			}
		})
	}
}

// readOnce reads under the lock, so that text is never between the pipe and held.
func (o *Output) readOnce(fd uintptr) (more, ended bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	n, err := bare.ReadNow(fd, o.buf[:])
	if n > 0 {
		o.addLocked(o.buf[:n])
	}
	return n > 0 || errors.Is(err, syscall.EINTR), !errors.Is(err, syscall.EAGAIN)
}
