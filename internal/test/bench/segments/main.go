// Segments prints how many local code segments run in a second, each of which takes a number and puts the next.
package main

import (
	"context"
	"fmt"

	"github.com/javelin/javelin/client"
	"github.com/javelin/javelin/work"
	"github.com/javelin/javelin/work/group"
	"github.com/javelin/javelin/work/segment"
)

// Counter is the one node.
type Counter struct{ To int }

// Do returns the rate.
func (c Counter) Do(ctx context.Context) (float64, error) {
	world, err := group.World(ctx)
	if err != nil {
		return 0, err
	}
	began := world.Wtime()
	err = segment.Run(ctx, segment.Ring(1), func(n *segment.Node) error {
		var step func(segment.Data[int]) error
		step = func(count segment.Data[int]) error {
			if count.Value < c.To {
				segment.Put(n.Local(), "count", count.Value+1)
				segment.On(segment.Take[int](n.Local(), "count"), step)
			}
			return nil
		}
		return step(segment.Data[int]{})
	})
	return float64(c.To) / (world.Wtime() - began), err
}

func main() {
	work.Register[Counter]()
	client.Main(func(ctx context.Context, c *client.Client) error {
		rates, err := client.Ranks(ctx, c, Counter{To: 3e6}, 1)
		if err == nil {
			fmt.Println(rates[0])
		}
		return err
	})
}
