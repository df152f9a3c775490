package confine

import (
	"bufio"
	"fmt"
	"os"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/limit"
)

// Talk is the process's end.
type Talk struct{ orders *bufio.Reader }

// ServeIfAsked turns this process into a sandbox, if it was started with a variable in its environment.
// It is called while a package is initialised, so that any program can be one. serve returns only if it fails.
func ServeIfAsked(variable string, serve func(*Talk, Setup) error) {
	if _, asked := os.LookupEnv(variable); !asked {
		return
	}
	talk := &Talk{orders: bufio.NewReaderSize(os.Stdin, 64<<10)}
	setup, err := frame.Read[Setup](talk.orders, limit.SmallFrame)
	if err == nil {
		err = serve(talk, setup)
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

// Next returns the host's next order. The process ends if the host has gone.
func (t *Talk) Next() Order {
	order, err := frame.Read[Order](t.orders, limit.Frame)
	if err != nil {
		os.Exit(1)
	}
	return order
}

// Send likewise. The first event is empty, and says that the process is ready.
func (*Talk) Send(event *Event) {
	if err := frame.Write(os.Stdout, event); err != nil {
		os.Exit(1)
	}
}
