// Witness is the job that deploy/check runs. Each leaf says where it ran, and whether it could open a file.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/javelin/javelin/client"
	"github.com/javelin/javelin/work"
)

var (
	leaves = flag.Int("leaves", 8, "how many leaves to run")
	nap    = flag.Duration("nap", 0, "how long each takes")
)

type Leaf struct{ N int }

func (l Leaf) Do(context.Context) (string, error) {
	if *nap > 0 {
		fmt.Println("began", l.N)
		time.Sleep(*nap)
		fmt.Println("ended", l.N)
	}
	// Any process that isn't confined can open this, even in an empty container.
	if _, err := os.Open("/proc/self/status"); err == nil {
		return runtime.GOOS + " unconfined", nil
	}
	return runtime.GOOS + " confined", nil
}

func main() {
	work.Register[Leaf]()
	client.Main(func(ctx context.Context, c *client.Client) error {
		items := make([]Leaf, *leaves)
		for i := range items {
			items[i].N = i
		}
		seen, err := client.Map(ctx, c, items)
		slices.Sort(seen)
		for _, line := range slices.Compact(seen) {
			fmt.Println(line)
		}
		return err
	})
}
