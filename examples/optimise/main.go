// Optimise looks for the shape in which a cluster of atoms has the least energy. It shows a pool: a search
// is asked for a trial whenever it has been told of one, so no slot waits for a generation to end.
//
// With -job NAME it resumes after any interruption, and computes no trial twice. The search keeps no file for that:
// the pool gives it the kept results in their first order, so it asks for the same trials again.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"

	"github.com/javelin/javelin/client"
	"github.com/javelin/javelin/work"
)

var (
	atoms  = flag.Int("atoms", 26, "the size of the cluster")
	trials = flag.Int("trials", 3000, "how many shapes to try; a named job can be given more later")
	ahead  = flag.Int("ahead", 64, "how many trials are under way at once; give at least twice the number of slots")
	seed   = flag.Uint64("seed", 1, "the seed of the random numbers")
)

func optimise(ctx context.Context, c *client.Client) error {
	if *atoms < 2 || *atoms > 1000 || *trials < 1 || *ahead < 1 {
		return errors.New("-atoms must be 2 to 1000, and -trials and -ahead at least 1")
	}
	// A trial holds all that its result depends on, so no flag need spoil what is kept.
	pool, err := client.NewPool[Trial](ctx, c, client.IgnoreFlags("atoms", "trials", "ahead", "seed"))
	if err != nil {
		return err
	}
	defer pool.Close()

	search := NewSearch(*atoms, *seed)
	for search.Asked < min(*ahead, *trials) {
		pool.Submit(search.Ask())
	}
	for finished := range pool.Completed(ctx) {
		minimum, err := finished.Wait(ctx)
		if err != nil {
			return err
		}
		isBest := search.Tell(minimum)
		if isBest {
			fmt.Printf("trial %d: %.6f\n", finished.Index(), minimum.Energy)
		}
		if search.Asked < *trials {
			pool.Submit(search.Ask())
		}
	}
	return pool.Close()
}

func main() {
	work.Register[Trial]()
	client.Main(optimise)
}
