//go:build linux

package bench

import (
	"fmt"
	"testing"

	"github.com/javelin/javelin/internal/test/sim"
)

// BenchmarkLaptops runs long tasks on hosts that come and go, in the simulator. It gives the worst of a few seeds.
func BenchmarkLaptops(b *testing.B) {
	const seeds = 3
	for _, isRelease1 := range []bool{false, true} {
		useful, length := 1.0, 0.0
		for seed := range uint64(seeds) {
			config := sim.Laptops(1000)
			config.Seed = seed + 1
			config.Habits.Release1 = isRelease1
			outcome, err := sim.Run(config)
			if err != nil {
				b.Fatal(err)
			}
			fmt.Printf("seed %d: %.3f useful, in %.1f hours\n", config.Seed, config.Useful(outcome), outcome.Elapsed.Hours())
			useful = min(useful, config.Useful(outcome))
			length = max(length, outcome.Elapsed.Seconds()/config.Ideal().Seconds())
		}
		if isRelease1 {
			record(b, row{name: "Laptops, by release 1's rule: useful share of computing", javelin: useful})
			record(b, row{name: "Laptops, by release 1's rule: times the ideal length", javelin: length})
		} else {
			record(b, row{name: "Laptops: useful share of computing", javelin: useful, atLeast: 0.75})
			record(b, row{name: "Laptops: times the ideal length", javelin: length, atMost: 1.5})
		}
	}
}
