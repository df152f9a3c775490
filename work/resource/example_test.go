package resource_test

import (
	"context"
	"fmt"

	"github.com/javelin/javelin/work/resource"
	"github.com/javelin/javelin/work/worktest"
)

const longest = resource.Value[string]("longest")

// Word puts itself in that value, if it is longer.
type Word string

func (w Word) Do(ctx context.Context) (int, error) {
	best, err := longest.Lock(ctx)
	if err == nil && len(w) > len(*best) {
		*best = string(w)
	}
	return len(w), err
}

// A program gives the binding to client.Map as client.Share(longest.Bind(&best)).
func ExampleValue() {
	var best string
	lengths, err := worktest.Map(context.Background(), []Word{"dart", "javelin", "spear"}, longest.Bind(&best))
	fmt.Println(best, lengths, err)
	// Output: javelin [4 7 5] <nil>
}
