package work_test

import (
	"context"
	"fmt"

	"github.com/javelin/javelin/work"
	"github.com/javelin/javelin/work/worktest"
)

// Orbit is one long leaf: the steps that the Collatz rule takes from a number to 1.
type Orbit int

func (o Orbit) Do(ctx context.Context) (int, error) {
	state := struct{ At, Steps int }{At: int(o)}
	_, err := work.Restore(ctx, &state) // where an earlier run, on any host, had got to
	for ; err == nil && state.At != 1; err = work.Save(ctx, state) {
		state.Steps++
		if state.At%2 == 0 {
			state.At /= 2
		} else {
			state.At = 3*state.At + 1
		}
	}
	return state.Steps, err
}

func ExampleSave() {
	fmt.Println(worktest.Map(context.Background(), []Orbit{6, 27}))
	// Output: [8 111] <nil>
}
