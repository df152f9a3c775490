// Collectives prints "name microseconds" for each operation, timed as the peers' mpibench.c times it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"

	"github.com/javelin/javelin/client"
	"github.com/javelin/javelin/work"
	"github.com/javelin/javelin/work/group"
)

var (
	ranks   = flag.Int("ranks", 4, "ranks")
	only    = flag.String("only", "", "the start of the names to measure")
	repeats = flag.Int("repeats", 500, "small operations in each of 16 batches")
)

// Timer is what each rank runs.
type Timer struct{}

// measure returns the median over batches of the slowest rank's mean. The first batch warms up.
func measure(g *group.Group, times int, op func() error) (float64, error) {
	var batches []float64
	for range 16 {
		err, began := g.Barrier(), g.Wtime()
		for i := 0; i < times && err == nil; i++ {
			err = op()
		}
		slowest, reduceErr := group.Allreduce(g, []float64{(g.Wtime() - began) / float64(times)}, group.Max)
		err = errors.Join(err, reduceErr)
		if err != nil {
			return 0, err
		}
		batches = append(batches, slowest[0])
	}
	return slices.Sorted(slices.Values(batches[1:]))[7], nil
}

// lap passes values round the ranks: first the even ones, then the odd. Ranks next to each other share a host,
// so with four ranks on two hosts each step is from one host to the other.
func lap(g *group.Group, values []byte) error {
	var order []int
	for first := range 2 {
		for rank := first; rank < g.Size(); rank += 2 {
			order = append(order, rank)
		}
	}
	place := slices.Index(order, g.Rank())
	next, previous := order[(place+1)%len(order)], order[(place+len(order)-1)%len(order)]
	if place == 0 {
		_, _, err := group.Sendrecv(g, next, 0, values, previous, 0)
		return err
	}
	got, _, err := group.Recv[byte](g, previous, 0)
	if err != nil {
		return err
	}
	return group.Send(g, next, 0, got)
}

// swap has each rank exchange a number with all others, by receives that don't block.
func swap(g *group.Group, wait func(...*group.Request[float64]) error) error {
	var requests []*group.Request[float64]
	for other := range g.Size() {
		if other != g.Rank() {
			request, err := group.Irecv[float64](g, other, 0)
			if err != nil {
				return err
			}
			requests = append(requests, request)
		}
	}
	return errors.Join(sendToOthers(g, 0), wait(requests...))
}

func sendToOthers(g *group.Group, tag int) (err error) {
	for other := 0; other < g.Size() && err == nil; other++ {
		if other != g.Rank() {
			err = group.Send(g, other, tag, []float64{1})
		}
	}
	return err
}

func waitOneByOne(requests ...*group.Request[float64]) (err error) {
	for i := 0; i < len(requests) && err == nil; i++ {
		_, err = group.WaitAny(requests...)
	}
	return err
}

// probe is swap by probing for any sender. The tag keeps one round's messages from the next's.
func probe(g *group.Group, tag int) error {
	err := sendToOthers(g, tag)
	for i := 1; i < g.Size() && err == nil; i++ {
		var found group.Status
		found, err = g.Probe(group.Any, tag)
		if err == nil {
			_, _, err = group.Recv[float64](g, found.From, tag)
		}
	}
	return err
}

// Do returns the lines.
func (Timer) Do(ctx context.Context) (lines string, err error) {
	g, err := group.World(ctx)
	values := make([]float64, 1<<20/8)
	load := make([]byte, 100<<10)
	rounds := 0
	allreduce := func(n int) func() error {
		return func() error {
			_, err := group.Allreduce(g, values[:n], group.Sum)
			return err
		}
	}
	for _, c := range []struct {
		name  string
		times int
		op    func() error
	}{
		{"barrier", *repeats, g.Barrier},
		{"allreduce_8B", *repeats, allreduce(1)},
		{"bcast_1MiB", 20, func() error {
			_, err := group.Bcast(g, 0, values)
			return err
		}},
		{"allreduce_1MiB", 20, allreduce(len(values))},
		{"ring_lap_10B", *repeats, func() error { return lap(g, load[:10]) }},
		{"ring_lap_100KiB", 100, func() error { return lap(g, load) }},
		{"waitall_8B", *repeats, func() error { return swap(g, group.WaitAll) }},
		{"waitany_8B", *repeats, func() error { return swap(g, waitOneByOne) }},
		{"probe_8B", *repeats, func() error {
			rounds++
			return probe(g, 1+rounds%2)
		}},
	} {
		if err == nil && strings.HasPrefix(c.name, *only) {
			var seconds float64
			seconds, err = measure(g, c.times, c.op)
			lines += fmt.Sprintln(c.name, seconds*1e6)
		}
	}
	return lines, err
}

func main() {
	work.Register[Timer]()
	client.Main(func(ctx context.Context, c *client.Client) error {
		lines, err := client.Ranks(ctx, c, Timer{}, *ranks)
		if err == nil {
			fmt.Print(lines[0])
		}
		return err
	})
}
