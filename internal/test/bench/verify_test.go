//go:build linux

package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/test/sim"
	"github.com/javelin/javelin/internal/test/testnet"
)

// BenchmarkSpotChecks has leaves that sleep, so that the machine's drift doesn't hide a few percent.
func BenchmarkSpotChecks(b *testing.B) {
	const job = "-leaves 12000 -nap 10ms"
	n := twoHosts(b)
	plain := farm(b, n, job)
	for _, hosts := range []string{"new", "proven"} {
		record(b, row{name: "spot checks on " + hosts + " hosts: time added, %", javelin: 100 * (farm(b, n, job+" -verify spot")/plain - 1), atMost: 10})
	}
	record(b, row{name: "a quorum of two: time added, %", javelin: 100 * (farm(b, n, job+" -verify 2")/plain - 1)})
}

// BenchmarkCatching simulates a proven host that starts to cheat, among 5 with leaves of a second.
func BenchmarkCatching(b *testing.B) {
	for _, rate := range []float64{0.01, 0.1, 1} {
		var outcomes []sim.Outcome
		const seeds = 21
		for seed := range uint64(seeds) {
			o, err := sim.Run(sim.Config{
				Seed: seed, Tree: sim.Tree{Leaves: 400_000, Width: 4, Leaf: time.Second}, Hosts: 5, Slots: 1, Delay: 10 * time.Millisecond,
				Verify: sim.Verify{Quorum: 2, Spot: true, Hold: 10 * time.Minute, Record: 1000, Liars: 1, Lies: sim.WrongLeaves, Rate: rate, UntilCaught: true},
			})
			if err != nil || o.Caught != 1 {
				b.Fatal("the liar wasn't caught:", err)
			}
			outcomes = append(outcomes, o)
		}
		median := func(of func(sim.Outcome) float64) float64 {
			i := -1
			return Median(seeds, func() float64 { i++; return of(outcomes[i]) })
		}
		name := fmt.Sprintf("cheating on %v%% of its leaves: ", 100*rate)
		record(b, row{name: name + "outvoted after, s", javelin: median(func(o sim.Outcome) float64 { return o.FirstFound.Seconds() })})
		record(b, row{name: name + "lies until then", javelin: median(func(o sim.Outcome) float64 { return float64(o.LiesUnfound) })})
		record(b, row{name: name + "banned after, s", javelin: median(func(o sim.Outcome) float64 { return o.FirstCaught.Seconds() })})
	}
}

// BenchmarkCPUShare looks at a slot from its start, so that the wasm runner's compiling is part of it.
func BenchmarkCPUShare(b *testing.B) {
	const every, window, length = 50 * time.Millisecond, 40, 400
	queens := testnet.BuiltClient(b, "./examples/nqueens")
	for _, runner := range []string{"native", "wasm"} {
		n := oneBroker(b)
		host := n.Host("h", "--runner", runner, "--cpu", "25%", "--priority", "lowest")
		client := n.Client(queens, "-n", "20")
		testnet.Until(b, "a slot", func() bool { return len(host.Children()) > 0 })
		slot, least, most := host.Children()[0], 100.0, 0.0
		var at []time.Time
		var used []time.Duration
		for i := range length {
			at = append(at, time.Now())
			used = append(used, cpuTime(b, slot))
			if i >= window {
				share := 100 * (used[i] - used[i-window]).Seconds() / at[i].Sub(at[i-window]).Seconds()
				least = min(least, share)
				most = max(most, share)
			}
			time.Sleep(every)
		}
		client.Kill()
		host.Kill()
		record(b, row{name: "a share of 25%, " + runner + ": least over two seconds", javelin: least, atLeast: 20})
		record(b, row{name: "a share of 25%, " + runner + ": most over two seconds", javelin: most, atMost: 30})
	}
}
