package group_test

import (
	"context"
	"fmt"

	"github.com/javelin/javelin/work/group"
	"github.com/javelin/javelin/work/worktest"
)

// Total has each rank learn the sum of all their numbers.
type Total struct{}

func (Total) Do(ctx context.Context) ([]int, error) {
	world, err := group.World(ctx)
	if err != nil {
		return nil, err
	}
	return group.Allreduce(world, []int{world.Rank()}, group.Sum)
}

// A program calls client.Ranks in the same way.
func ExampleAllreduce() {
	fmt.Println(worktest.Ranks(context.Background(), Total{}, 4))
	// Output: [[6] [6] [6] [6]] <nil>
}
