//go:build !javelin_guest

package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/javelin/javelin/host"
	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/internal/slot/sandbox"
	"github.com/javelin/javelin/internal/ui/metrics"
)

// serveCrowd answers `farm crowd HOSTS DIR` by running that many real host agents
// until it is killed. Their slots are goroutines, which run this program's pieces.
func serveCrowd() {
	if len(os.Args) != 4 || os.Args[1] != "crowd" {
		return
	}
	hosts, err := strconv.Atoi(os.Args[2])
	for i := 0; i < hosts && err == nil; i++ {
		var h *host.Host
		h, err = host.New(context.Background(), host.Config{
			Dir: filepath.Join(os.Args[3], strconv.Itoa(i)), Invite: os.Getenv("JAVELIN_INVITE"),
			Terms: host.Terms{Name: fmt.Sprint("host", i), Slots: 1, Runner: sandbox.Wasm},
			Start: startGoroutine, Log: slog.New(slog.DiscardHandler), Metrics: metrics.New(),
		})
		if err == nil {
			go func() { log.Fatal(h.Run(context.Background())) }()
		}
	}
	if err != nil {
		log.Fatal(err)
	}
	select {}
}

// goroutine is a slot with no process.
type goroutine struct {
	ctx     context.Context
	calls   chan guest.Call
	replies chan guest.Reply
}

func startGoroutine(ctx context.Context, _ sandbox.Spec, _ func([]byte)) (sandbox.Slot, error) {
	g := &goroutine{ctx, make(chan guest.Call, 1), make(chan guest.Reply, 1)}
	began := time.Now()
	go guest.Serve(guest.Host{Context: ctx, Flags: &flag.FlagSet{}, Now: func() time.Duration { return time.Since(began) }, Exchange: g.exchange})
	return g, nil
}

func (g *goroutine) exchange(c *guest.Call) (guest.Reply, bool) {
	g.calls <- *c
	select {
	case reply := <-g.replies:
		return reply, true
	case <-g.ctx.Done():
		return guest.Reply{}, false
	}
}

func (g *goroutine) Receive() (guest.Call, string, error) {
	select {
	case call := <-g.calls:
		return call, "", nil
	case <-g.ctx.Done():
		return guest.Call{}, "", io.EOF
	}
}

func (g *goroutine) Send(reply *guest.Reply) error {
	g.replies <- *reply
	return nil
}

func (g *goroutine) Exited() <-chan struct{}    { return g.ctx.Done() }
func (g *goroutine) Close(error) sandbox.Ending { return sandbox.Ending{} }
