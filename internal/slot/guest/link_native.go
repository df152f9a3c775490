//go:build !wasm

package guest

import (
	"os"
	"time"

	"github.com/javelin/javelin/internal/transport/bare"
)

// The talk with the host has descriptors of its own, so printing can't corrupt it.
const (
	ReplyFD = 3
	CallFD  = 4
)

// shortWait is how long a seat's last wait may have been for the next to hold up the guest's other goroutines.
const shortWait = 2 * time.Millisecond

// pipes are the guest's end of the talk.
type pipes struct {
	replies, calls *os.File
	// isBrief says that the latest call has the brief form, and wasShort that the last read of such a call's reply was short.
	isBrief, wasShort bool
}

func (p *pipes) expectBrief(isBrief bool) { p.isBrief = isBrief }

func (p *pipes) Write(data []byte) (int, error) {
	if p.isBrief && p.wasShort {
		return bare.WriteBlocking(p.calls, data)
	}
	return p.calls.Write(data)
}

func (p *pipes) Read(data []byte) (n int, err error) {
	if !p.isBrief {
		return p.replies.Read(data)
	}
	began := time.Now()
	if p.wasShort {
		n, err = bare.ReadBlocking(p.replies, data)
	} else {
		n, err = p.replies.Read(data)
	}
	p.wasShort = time.Since(began) < shortWait
	return n, err
}

// openLink returns the guest's end of the talk, and Host.Alarm.
func openLink() (*pipes, func(time.Duration, func())) {
	link := &pipes{replies: os.NewFile(ReplyFD, "replies"), calls: os.NewFile(CallFD, "calls")}
	alarm := func(d time.Duration, f func()) { time.AfterFunc(d, f) }
	return link, alarm
}

func replyReady() bool { return false }
