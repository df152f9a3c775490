// Cubes prints the sum of the first few cubes. It is the smallest program of
// ranks: each cubes its own number, and the client, as rank 0, prints the sum.
package main

import (
	"context"
	"flag"
	"fmt"

	"github.com/javelin/javelin/client"
	"github.com/javelin/javelin/work"
	"github.com/javelin/javelin/work/group"
)

// Cubes is what each rank runs.
type Cubes struct{}

// Do returns the sum at rank 0, and nothing at the others.
func (Cubes) Do(ctx context.Context) ([]int64, error) {
	world, err := group.World(ctx)
	if err != nil {
		return nil, err
	}
	n := int64(world.Rank() + 1)
	return group.Reduce(world, 0, []int64{n * n * n}, group.Sum)
}

func printSum(ctx context.Context) error {
	sum, err := Cubes{}.Do(ctx)
	if err == nil {
		fmt.Println(sum[0])
	}
	return err
}

func main() {
	ranks := flag.Int("ranks", 5, "the number of ranks, and so of cubes")
	work.Register[Cubes]()
	client.Main(func(ctx context.Context, c *client.Client) error {
		_, err := client.Ranks(ctx, c, Cubes{}, *ranks, client.Member(printSum))
		return err
	})
}
