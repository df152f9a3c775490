// Sweep simulates an epidemic many times at each of a range of infection rates,
// and prints a CSV table of how often it takes off. It shows Map: independent
// items, whose results come back in order.
package main

import (
	"context"
	"encoding/csv"
	"errors"
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"strconv"

	"github.com/javelin/javelin/client"
	"github.com/javelin/javelin/work"
)

// Flags travel with the job, so pieces can read them.
var (
	people = flag.Int("people", 1000, "the size of the population")
	trials = flag.Int("trials", 10000, "the epidemics to simulate at each point")
	seed   = flag.Uint64("seed", 1, "the seed of the random numbers")
	points = flag.Int("points", 40, "how many values of R0 to try")
	maxR0  = flag.Float64("max-r0", 4, "the largest R0: the people that the first case infects, on average")
)

// Point is one setting of the parameter.
type Point struct{ R0 float64 }

// Outcome sums up a point's trials.
type Outcome struct {
	Outbreaks float64 // the fraction that reached a tenth of the population
	MeanSize  float64
}

// Do seeds its generator from the point, so a run gives the same table on any hosts.
func (p Point) Do(context.Context) (Outcome, error) {
	random := rand.New(rand.NewPCG(*seed, math.Float64bits(p.R0)))
	outbreaks, cases := 0, 0
	for range *trials {
		size := epidemic(p.R0, *people, random)
		cases += size
		if size*10 >= *people {
			outbreaks++
		}
	}
	return Outcome{float64(outbreaks) / float64(*trials), float64(cases) / float64(*trials)}, nil
}

// epidemic returns how many catch it. At each step someone is infected or someone recovers.
func epidemic(r0 float64, people int, random *rand.Rand) int {
	susceptible := people - 1
	for infectious := 1; infectious > 0; {
		if odds := r0 * float64(susceptible) / float64(people); random.Float64()*(odds+1) < odds {
			susceptible--
			infectious++
		} else {
			infectious--
		}
	}
	return people - susceptible
}

func sweep(ctx context.Context, c *client.Client) error {
	if *people < 1 || *trials < 1 || *points < 1 || !(*maxR0 > 0 && *maxR0 <= 1000) {
		return errors.New("-people, -trials and -points must be at least 1, and -max-r0 above 0 and at most 1000")
	}
	items := make([]Point, *points)
	for i := range items {
		items[i].R0 = *maxR0 * float64(i+1) / float64(*points)
	}
	outcomes, err := client.Map(ctx, c, items)
	if err != nil {
		return err
	}
	number := func(x float64) string { return strconv.FormatFloat(x, 'g', 8, 64) }
	rows := [][]string{{"r0", "outbreak_probability", "mean_size"}}
	for i, o := range outcomes {
		rows = append(rows, []string{number(items[i].R0), number(o.Outbreaks), number(o.MeanSize)})
	}
	return csv.NewWriter(os.Stdout).WriteAll(rows)
}

func main() {
	work.Register[Point]()
	client.Main(sweep)
}
