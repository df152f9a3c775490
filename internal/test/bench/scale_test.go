//go:build linux

package bench

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/test/sim"
	"github.com/javelin/javelin/internal/test/testnet"
)

func init() {
	flag.DurationVar(&messageCost, "message-cost", 0, "a broker's time for a message in simulations, if it is not to be measured")
}

var networkSizes = [...]int{1, 10, 100, 1000, 10_000}

// curve is one kind of network, at each of networkSizes.
type curve struct {
	policy     deque.Policy
	churn      float64
	efficiency [len(networkSizes)]float64
}

func (c *curve) String() string {
	if c.churn == 0 {
		return c.policy.String()
	}
	return fmt.Sprintf("%v, %g%% churn", c.policy, 100*c.churn)
}

func (c *curve) simulate() (err error) {
	for i, hosts := range networkSizes {
		c.efficiency[i], err = c.efficiencyOn(hosts)
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *curve) efficiencyOn(hosts int) (float64, error) {
	config := sim.Volunteers(hosts, time.Hour, 30*time.Second, c.policy)
	config.Churn = c.churn
	config.MessageCost = messageCost
	outcome, err := sim.Run(config)
	if err != nil {
		return 0, err
	}
	efficiency := config.Efficiency(outcome)
	homeBusy := outcome.HomeBusy.Seconds() / outcome.Elapsed.Seconds()
	fmt.Printf("simulated %v, %d hosts: efficiency %.3f, home busy %.3f, ledger %d KiB\n",
		c, hosts, efficiency, homeBusy, outcome.PeakLedger>>10)
	return efficiency, nil
}

// prepareSimulation measures a message's cost unless the flag has given it, and trades memory for time:
// collecting less often saves a third.
func prepareSimulation(b *testing.B) {
	if messageCost == 0 {
		BenchmarkCrowd(b)
	}
	limit := debug.SetMemoryLimit(12 << 30)
	percent := debug.SetGCPercent(300)
	b.Cleanup(func() {
		debug.SetMemoryLimit(limit)
		debug.SetGCPercent(percent)
	})
}

// BenchmarkLargestNetwork simulates the job of BenchmarkScale on 100,000 hosts that come and go.
func BenchmarkLargestNetwork(b *testing.B) {
	prepareSimulation(b)
	c := &curve{policy: deque.Probabilistic, churn: 0.01}
	efficiency, err := c.efficiencyOn(100_000)
	if err != nil {
		b.Fatal(err)
	}
	record(b, row{name: fmt.Sprintf("simulated 100,000 hosts, %v: efficiency", c), javelin: efficiency, atLeast: 0.9})
}

// BenchmarkScale simulates a one-hour job, and redraws the manual's plot.
func BenchmarkScale(b *testing.B) {
	prepareSimulation(b)
	var curves []*curve
	var group errgroup.Group
	group.SetLimit(2)
	for _, policy := range []deque.Policy{deque.Probabilistic, deque.Deterministic} {
		for _, churn := range []float64{0.01, 0} {
			c := &curve{policy: policy, churn: churn}
			curves = append(curves, c)
			group.Go(c.simulate)
		}
	}
	if err := group.Wait(); err != nil {
		b.Fatal(err)
	}
	for _, c := range curves {
		record(b, row{name: fmt.Sprintf("simulated 10,000 hosts, %v: efficiency", c), javelin: c.efficiency[len(networkSizes)-1], atLeast: 0.9})
	}
	if err := os.WriteFile(filepath.Join(testnet.Root(), "docs", "scaling.svg"), plot(curves), 0o644); err != nil {
		b.Fatal(err)
	}
}
