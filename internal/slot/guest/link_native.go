//go:build !wasm

package guest

import (
	"io"
	"os"
	"time"
)

// The talk with the host has descriptors of its own, so printing can't corrupt it.
const (
	ReplyFD = 3
	CallFD  = 4
)

func openLink() (io.ReadWriter, func(time.Duration, func())) {
	return struct {
		io.Reader
		io.Writer
	}{os.NewFile(ReplyFD, "replies"), os.NewFile(CallFD, "calls")}, func(d time.Duration, f func()) { time.AfterFunc(d, f) }
}

func replyReady() bool { return false }
