package segment_test

import (
	"context"
	"fmt"

	"github.com/javelin/javelin/work/segment"
	"github.com/javelin/javelin/work/worktest"
)

// Greeting has each node of a pair write to the other's store, and wait for its own.
type Greeting struct{}

func (Greeting) Do(ctx context.Context) (heard string, err error) {
	err = segment.Run(ctx, segment.Tree(2, 1), func(n *segment.Node) error {
		segment.On(segment.Take[string](n.Local(), "post"), func(letter segment.Data[string]) error {
			heard = letter.Value
			return nil
		})
		segment.Put(n.Remote(n.Neighbours()[0].Name), "post", fmt.Sprint("from ", n.Rank()))
		return nil
	})
	return heard, err
}

// A program calls client.Ranks in the same way.
func ExampleRun() {
	heard, err := worktest.Ranks(context.Background(), Greeting{}, 2)
	fmt.Printf("%q %v\n", heard, err)
	// Output: ["from 1" "from 0"] <nil>
}
