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

// openLink returns the guest's end of the talk, and Host.Alarm.
func openLink() (io.ReadWriter, func(time.Duration, func())) {
	link := struct {
		io.Reader
		io.Writer
	}{os.NewFile(ReplyFD, "replies"), os.NewFile(CallFD, "calls")}
	alarm := func(d time.Duration, f func()) { time.AfterFunc(d, f) }
	return link, alarm
}

func replyReady() bool { return false }
