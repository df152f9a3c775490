// Ring passes a token round the nodes of a topology, and prints the mean time
// of a lap. It shows a code segment that starts itself again.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"time"

	"github.com/javelin/javelin/client"
	"github.com/javelin/javelin/work"
	"github.com/javelin/javelin/work/group"
	"github.com/javelin/javelin/work/segment"
)

var (
	nodes    = flag.Int("nodes", 6, "the nodes of the ring")
	laps     = flag.Int("laps", 100, "how often the token goes round")
	size     = flag.Int("size", 10, "the token's load in `bytes`")
	topology = flag.String("topology", "", "a DOT `file` to use in place of the ring of -nodes")
)

// Relay is what each node runs.
type Relay struct {
	Topology segment.Topology
	// Route is one lap, from the first node. It may pass a node several times.
	Route      []int
	Laps, Size int
}

// Token counts the edges that it has gone along.
type Token struct {
	Hops int
	Load []byte
}

// Tally is what a node saw.
type Tally struct {
	Visits  int
	Seconds float64 // until the token's last visit
}

// Do runs a node.
func (r Relay) Do(ctx context.Context) (tally Tally, err error) {
	world, err := group.World(ctx)
	if err != nil {
		return tally, err
	}
	// All wait here, so that no lap includes a node's start.
	if err := world.Barrier(); err != nil {
		return tally, err
	}
	began := world.Wtime()
	err = segment.Run(ctx, r.Topology, func(n *segment.Node) error {
		var pass func(segment.Data[Token]) error
		pass = func(in segment.Data[Token]) error {
			token := in.Value
			if token.Hops == r.Laps*len(r.Route) {
				tally.Seconds = world.Wtime() - began
				n.Finish()
			} else {
				tally.Visits++
				token.Hops++
				segment.Put(r.store(n, r.Route[token.Hops%len(r.Route)]), "token", token)
			}
			segment.On(segment.Take[Token](n.Local(), "token"), pass)
			return nil
		}
		if n.Rank() == 0 {
			segment.Put(n.Local(), "token", Token{Load: make([]byte, r.Size)})
		}
		segment.On(segment.Take[Token](n.Local(), "token"), pass)
		return nil
	})
	return tally, err
}

func (r Relay) store(n *segment.Node, rank int) segment.Manager {
	if rank == n.Rank() {
		return n.Local()
	}
	return n.Remote(r.Topology.Nodes[rank])
}

// check would notice a token that was lost or doubled.
func (r Relay) check(tallies []Tally) error {
	due := make([]int, len(tallies))
	for _, rank := range r.Route {
		due[rank] += r.Laps
	}
	for rank, t := range tallies {
		if t.Visits != due[rank] {
			return fmt.Errorf("node %q passed the token on %d times, not %d", r.Topology.Nodes[rank], t.Visits, due[rank])
		}
	}
	return nil
}

func run(ctx context.Context, c *client.Client) (err error) {
	if *nodes < 1 || *nodes > 1024 || *laps < 1 || *laps > 1e9 || *size < 0 || *size > 8_000_000 {
		return errors.New("-nodes must be 1 to 1024, -laps 1 to a billion, and -size 0 to 8 million")
	}
	r := Relay{Topology: segment.Ring(*nodes), Laps: *laps, Size: *size}
	if *topology != "" {
		r.Topology, err = segment.ReadDOT(*topology)
		if err != nil {
			return err
		}
	}
	r.Route, err = route(r.Topology)
	if err != nil {
		return err
	}
	tallies, err := client.Ranks(ctx, c, r, len(r.Topology.Nodes))
	if err != nil {
		return err
	}
	if err := r.check(tallies); err != nil {
		return err
	}
	lap := time.Duration(tallies[0].Seconds / float64(r.Laps) * float64(time.Second))
	fmt.Printf("mean lap time %v, over %d laps of %d hops\n", lap.Round(time.Microsecond), r.Laps, len(r.Route))
	return nil
}

func main() {
	work.Register[Relay]()
	client.Main(run)
}
