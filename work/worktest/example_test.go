package worktest_test

import (
	"context"
	"fmt"

	"github.com/javelin/javelin/work/worktest"
)

// Sum adds up the numbers From to To.
type Sum struct{ From, To int }

func (s Sum) Split(context.Context) ([]Sum, error) {
	if s.From == s.To {
		return nil, nil
	}
	mid := (s.From + s.To) / 2
	return []Sum{{s.From, mid}, {mid + 1, s.To}}, nil
}

func (s Sum) Do(context.Context) (int, error)                { return s.From, nil }
func (Sum) Join(_ context.Context, parts []int) (int, error) { return parts[0] + parts[1], nil }

func ExampleRun() {
	fmt.Println(worktest.Run(context.Background(), Sum{1, 100}))
	// Output: 5050 <nil>
}
