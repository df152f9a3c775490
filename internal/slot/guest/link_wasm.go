package guest

import (
	"io"
	"time"
	"unsafe"
)

// The talk with the host has imports of its own, so printing can't corrupt it.

//go:wasmimport javelin send
//go:noescape
func hostSend(data unsafe.Pointer, size uint32)

//go:wasmimport javelin receive
//go:noescape
func hostReceive(buf unsafe.Pointer, size uint32) uint32

type imports struct{}

// Write takes one whole frame, so that a runner may put its own between two.
func (imports) Write(p []byte) (int, error) {
	hostSend(unsafe.Pointer(unsafe.SliceData(p)), uint32(len(p)))
	return len(p), nil
}

func (imports) Read(p []byte) (int, error) {
	if n := hostReceive(unsafe.Pointer(unsafe.SliceData(p)), uint32(len(p))); n > 0 {
		return int(n), nil
	}
	return 0, io.EOF
}

func (imports) expectBrief(bool) {}

// openLink offers no alarm: nothing preempts a goroutine under wasm.
func openLink() (imports, func(time.Duration, func())) { return imports{}, nil }

// replyReady asks for no bytes, which a browser answers with 1 if it has some.
func replyReady() bool { return hostReceive(nil, 0) > 0 }
