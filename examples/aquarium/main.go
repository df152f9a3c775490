//go:build !javelin_guest

// Aquarium has fish swim from tank to tank, each tank a node of a tree, and serves
// a page for each. It shows the client as a node, and checkpoints between runs.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/javelin/javelin/client"
	"github.com/javelin/javelin/work"
)

var (
	tanks    = flag.Int("tanks", 3, "the number of tanks")
	fish     = flag.Int("fish", 5, "the fish that each starts with")
	listen   = flag.String("listen", "127.0.0.1:0", "the `address` of the pages; whoever can reach it can steer")
	duration = flag.Duration("for", 0, "close after this long (default: at Ctrl-C)")
)

// pace returns the source of ticks. They come 30 times a second, or as fast as the tanks answer.
func pace(g *glass) func() Tick {
	began, last := time.Now(), time.Now()
	return func() Tick {
		time.Sleep(time.Second/30 - time.Since(last))
		passed := time.Since(last)
		last = last.Add(passed)
		return Tick{Seconds: min(passed.Seconds(), 0.5), Steer: g.direction(), Closing: *duration > 0 && last.Sub(began) >= *duration}
	}
}

func run(ctx context.Context, c *client.Client) (err error) {
	if *tanks < 1 || *tanks > 64 || *fish < 1 || *fish > 100 || *duration < 0 {
		return errors.New("-tanks must be 1 to 64, -fish 1 to 100, and -for not negative")
	}
	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		return fmt.Errorf("%w; choose another -listen", err)
	}
	g := newGlass(*tanks)
	server := &http.Server{Handler: g.routes(), ReadHeaderTimeout: 10 * time.Second}
	served := make(chan error)
	go func() { served <- server.Serve(listener) }()
	defer func() {
		_ = server.Close()
		if ended := <-served; !errors.Is(ended, http.ErrServerClosed) {
			err = errors.Join(err, ended)
		}
	}()
	fmt.Printf("http://%s/\n", listener.Addr())

	a := Aquarium{Tanks: *tanks, Stock: *fish}
	_, err = client.Ranks(ctx, c, a, 1+a.Tanks, client.Member(func(ctx context.Context) error { return a.keep(ctx, pace(g), g.show) }))
	return err
}

func main() {
	work.Register[Aquarium]()
	client.Main(run)
}
