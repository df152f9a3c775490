package guest

import (
	"bufio"
	"bytes"
	"context"
	"flag"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/slot/shared"
)

// Main serves the host that started this process, and exits.
func Main() {
	runtime.GOMAXPROCS(1)
	if runtime.GOARCH != "wasm" {
		IgnoreTermination()
	}
	link, alarm := openLink()
	in := bufio.NewReaderSize(link, 64<<10)
	memory := shared.MapAsGuest(shared.FD)
	var out bytes.Buffer
	start := time.Now()
	send := func(c *Call) bool {
		out.Reset()
		if out.Cap() > limit.Value {
			out = bytes.Buffer{}
		}
		if err := AppendCall(&out, c, memory); err != nil {
			return false
		}
		link.expectBrief(out.Bytes()[0]&isBrief != 0)
		_, err := link.Write(out.Bytes())
		return err == nil
	}
	receive := func() (Reply, bool) {
		reply, err := readReply(in, memory)
		return reply, err == nil
	}
	host := Host{
		Context: context.Background(), Flags: flag.CommandLine, Alarm: alarm, Far: far, LimitMemory: limitMemory,
		Tell:     send,
		UseCores: func(cores int) { runtime.GOMAXPROCS(cores) },
		Now:      func() time.Duration { return time.Since(start) },
		Exchange: func(c *Call) (Reply, bool) {
			sent := send(c)
			if !sent {
				return Reply{}, false
			}
			return receive()
		},
	}
	if far {
		ready := func() bool { return in.Buffered() > 0 || replyReady() }
		talk := &Far{Send: send, Receive: receive, Ready: ready}
		host.Exchange = talk.Exchange
		host.Tell = nil
	}
	Serve(host)
	os.Exit(0)
}

// limitMemory has garbage collected before the sandbox's hard limit is near.
func limitMemory(hard int64) { debug.SetMemoryLimit(hard / 4 * 3) }

// IgnoreTermination leaves the ending of a slot to its host. Slurm, for one, sends SIGTERM to
// every process of a job, and a slot that died of that would count against its piece.
func IgnoreTermination() { signal.Ignore(syscall.SIGTERM) }

// far is read before the program can change its arguments.
var far = len(os.Args) > 0 && os.Args[0] == FarName
