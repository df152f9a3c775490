package confine

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/slot/child"
)

// Talk is the process's end.
type Talk struct {
	orders chan Order
	hold   atomic.Pointer[child.Hold]
}

// ServeIfAsked turns this process into a sandbox, if it was started with a variable in its environment.
// It is called while a package is initialised, so that any program can be one. serve returns only if it fails.
func ServeIfAsked(variable string, serve func(*Talk, Setup) error) {
	if _, asked := os.LookupEnv(variable); !asked {
		return
	}
	host := bufio.NewReaderSize(os.Stdin, 64<<10)
	setup, err := frame.Read[Setup](host, limit.SmallFrame)
	if err == nil {
		talk := &Talk{orders: make(chan Order, 1)}
		talk.hold.Store(&child.Hold{Share: setup.Share, Lowest: setup.Lowest})
		go talk.listen(host)
		err = serve(talk, setup)
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

// listen lasts as long as the process, which it ends when the host has gone.
func (t *Talk) listen(host io.Reader) {
	for {
		order, err := frame.Read[Order](host, limit.Frame)
		switch {
		case err != nil:
			os.Exit(1)
		case order.Hold != nil:
			t.hold.Store(order.Hold)
		default:
			t.orders <- order
		}
	}
}

// Next returns the host's next order, other than a Hold.
func (t *Talk) Next() Order { return <-t.orders }

// Hold returns the latest. Any goroutine may call it.
func (t *Talk) Hold() child.Hold { return *t.hold.Load() }

// Send ends the process if the host has gone. The first event is empty, and says that the process is ready.
func (*Talk) Send(event *Event) {
	if err := frame.Write(os.Stdout, event); err != nil {
		os.Exit(1)
	}
}
