package sandbox

import (
	"os"
	"os/exec"
	"syscall"
)

// isolate hands the child its ends of the talk.
func isolate(cmd *exec.Cmd, replies, calls *os.File) (repliesFD, callsFD uintptr, err error) {
	for _, f := range []*os.File{replies, calls} {
		handle := syscall.Handle(f.Fd())
		if err := syscall.SetHandleInformation(handle, syscall.HANDLE_FLAG_INHERIT, syscall.HANDLE_FLAG_INHERIT); err != nil {
			return 0, 0, err
		}
		cmd.SysProcAttr.AdditionalInheritedHandles = append(cmd.SysProcAttr.AdditionalInheritedHandles, handle)
	}
	return replies.Fd(), calls.Fd(), nil
}

// follow reads the pipe to its end.
func (o *Output) follow() {
	for {
		n, err := o.pipe.Read(o.buf[:])
		o.Add(o.buf[:n])
		if err != nil {
			return
		}
	}
}

// drain has nothing to do: a wasm guest's printing comes in order with its calls.
func (o *Output) drain() {}
