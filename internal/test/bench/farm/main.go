// Farm is the benchmarks' client. It takes one measurement, checks the job's
// results, and prints a number of seconds.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"math"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/javelin/javelin/client"
	"github.com/javelin/javelin/internal/test/bench"
	"github.com/javelin/javelin/work"
)

var (
	measure = flag.String("measure", "time", "time, metg, or a pool's trip")
	call    = flag.String("call", "Run", "Run, Each, Map, Pool or Stream")
	leaves  = flag.Int("leaves", 1, "the leaves of each job")
	nap     = flag.Duration("nap", 0, "how long a leaf sleeps")
	times   = flag.Int("times", 1, "how many jobs to time")
	warm    = flag.Int("warm", 0, "the leaves of a job that goes first, to start the slots")
	victim  = flag.Int("victim", 0, "the id of a process to signal during the job")
	signal  = flag.Int("signal", 0, "the signal for the victim")
	after   = flag.Duration("after", 0, "when to signal the victim")
)

func main() {
	work.Register[Spin]()
	work.Register[Nap]()
	work.Register[Number]()
	serveCrowd()
	client.Main(func(ctx context.Context, c *client.Client) (err error) {
		f := farm{ctx: ctx, client: c}
		if *warm > 0 {
			f.timeNaps(*warm, 20*time.Millisecond)
		}
		if *victim != 0 {
			defer time.AfterFunc(*after, harm).Stop()
		}
		var seconds float64
		switch {
		case *measure == "metg":
			seconds = f.metg()
		case *measure == "trip":
			seconds, err = f.timeTrips(*times)
		case *call == "Pool":
			seconds, err = f.timePool(*leaves)
		case *call == "Stream":
			seconds, err = f.timeStream(*leaves)
		case *nap > 0:
			seconds = f.timeNaps(*leaves, *nap)
		default:
			seconds = bench.Median(*times, func() float64 { return f.timeSpins(*leaves, 0) })
		}
		f.err = cmp.Or(f.err, err)
		if f.err == nil {
			fmt.Println(seconds)
		}
		return f.err
	})
}

func harm() {
	if p, err := os.FindProcess(*victim); err == nil {
		_ = p.Signal(syscall.Signal(*signal)) // the benchmark checks that it took effect
	}
}

// farm keeps the first error, so that measuring reads straight.
type farm struct {
	ctx    context.Context
	client *client.Client
	err    error
}

func (f *farm) timeSpins(n, steps int) float64 {
	return timeJob(f, Spin{n, steps}, Spin{1, steps}, n, spin(steps))
}

func (f *farm) timeNaps(n int, each time.Duration) float64 {
	return timeJob(f, Nap{n, each}, Nap{1, each}, n, 1)
}

// timeJob runs root's n leaves, each of which must return one.
func timeJob[W work.Joinable[W, R], R int | uint64](f *farm, root, leaf W, n int, one R) float64 {
	var items []W
	if *call == "Map" {
		items = slices.Repeat([]W{leaf}, n)
	}
	var sum R
	var err error
	began := time.Now()
	switch *call {
	case "Run":
		sum, err = client.Run(f.ctx, f.client, root)
	case "Each":
		for result, failed := range client.Each(f.ctx, f.client, root) {
			sum, err = sum+result, failed
			if err != nil {
				break
			}
		}
	case "Map":
		var results []R
		results, err = client.Map(f.ctx, f.client, items)
		for _, result := range results {
			sum += result
		}
	}
	took := time.Since(began).Seconds()
	if err == nil && sum != R(n)*one {
		err = fmt.Errorf("the results add up to %d, not %d", sum, R(n)*one)
	}
	if f.err == nil {
		f.err = err
	}
	return took
}

// metg finds the shortest leaf at which two slots are half busy, by the peers'
// method: double the leaf until that is passed, and interpolate on its logarithm.
func (f *farm) metg() float64 {
	const slots, probe, jobSeconds = 2, 5_000_000, 0.8
	perStep := bench.Median(15, func() float64 {
		began := time.Now()
		_ = spin(probe)
		return time.Since(began).Seconds() / probe
	})
	overhead := bench.Median(3, func() float64 { return f.timeSpins(probe, 0) }) / probe
	efficiency := func(leaf float64) float64 {
		n := int(jobSeconds / (overhead + leaf/slots))
		steps := math.Round(leaf / perStep)
		return bench.Median(3, func() float64 { return float64(n) * steps * perStep / slots / f.timeSpins(n, int(steps)) })
	}
	leaf := overhead
	low := efficiency(leaf)
	for ; low >= 0.5 && f.err == nil; low = efficiency(leaf) {
		leaf /= 2
	}
	high := efficiency(2 * leaf)
	for ; high < 0.5 && f.err == nil; high = efficiency(2 * leaf) {
		leaf, low = 2*leaf, high
	}
	return leaf * math.Exp2((0.5-low)/(high-low))
}
