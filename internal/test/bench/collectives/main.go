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

// Do returns the lines.
func (Timer) Do(ctx context.Context) (lines string, err error) {
	g, err := group.World(ctx)
	values := make([]float64, 1<<20/8)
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
