package sim

import (
	"flag"
	"testing"
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/guest"
)

var (
	seeds     = flag.Uint64("seeds", 1000, "how many seeds TestFaults runs")
	firstSeed = flag.Uint64("seed", 1, "the first seed of TestFaults")
)

func run(t *testing.T, c Config) Outcome {
	t.Helper()
	outcome, err := Run(c)
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

// everyWay runs test under each policy and mode.
func everyWay(t *testing.T, base Config, test func(*testing.T, Config)) {
	for _, policy := range []deque.Policy{deque.Deterministic, deque.Probabilistic} {
		for mode, name := range []string{guest.Run: "Run", guest.Each: "Each", guest.Map: "Map"} {
			c := base
			c.Seed, c.Policy, c.Mode = 1, policy, guest.Mode(mode)
			t.Run(policy.String()+"/"+name, func(t *testing.T) { test(t, c) })
		}
	}
}

func TestFaults(t *testing.T) {
	var requeued, crashes uint64
	for seed := range *seeds {
		o := run(t, Random(*firstSeed+seed))
		requeued, crashes = requeued+o.Requeued, crashes+uint64(o.Crashes)
	}
	if *seeds >= 100 && (requeued < *seeds || crashes == 0) {
		t.Errorf("the faults hardly bit: %d pieces re-queued, %d crashes", requeued, crashes)
	}
}

func TestASeedRepeatsExactly(t *testing.T) {
	for seed := range uint64(30) {
		if a, b := run(t, Random(seed)), run(t, Random(seed)); a != b {
			t.Fatalf("seed %d gave\n%+v, then\n%+v", seed, a, b)
		}
	}
}

func TestWithoutFaultsEachLeafRunsOnce(t *testing.T) {
	for seed := range uint64(200) {
		c := Random(seed)
		c.Faults, c.Tree.Crashing, c.Tree.Failing = 0, 0, 0
		if o := run(t, c); o.Executions != o.Leaves || o.Requeued != 0 {
			t.Fatalf("seed %d: %+v", seed, o)
		}
	}
}

func TestTinyLeavesSpreadOverAllHosts(t *testing.T) {
	base := Config{Tree: Tree{Leaves: 10_000, Width: 4, Leaf: time.Millisecond}, Hosts: 16, Slots: 2, Delay: time.Millisecond}
	everyWay(t, base, func(t *testing.T, c Config) {
		o := run(t, c)
		if o.HostsUsed != c.Hosts || efficiency(c, o) < 0.7 {
			t.Errorf("efficiency %.2f: %+v", efficiency(c, o), o)
		}
	})
}

func efficiency(c Config, o Outcome) float64 {
	return float64(o.Busy) / float64(o.Elapsed) / float64(c.Hosts*c.Slots)
}

func TestAStealNeverWaitsForALongLeaf(t *testing.T) {
	base := Config{Tree: Tree{Leaves: 24, Width: 5, Leaf: time.Hour}, Hosts: 8, Slots: 3, Secondaries: 1, Delay: 50 * time.Millisecond}
	everyWay(t, base, func(t *testing.T, c Config) {
		if o := run(t, c); o.Elapsed > time.Hour+time.Minute {
			t.Errorf("24 leaves of an hour took %v on 24 slots", o.Elapsed)
		}
	})
}

func TestIdleHostsAreSilent(t *testing.T) {
	base := Config{Tree: Tree{Leaves: 3, Width: 3, Leaf: time.Minute}, Hosts: 50, Slots: 1, Delay: time.Millisecond}
	everyWay(t, base, func(t *testing.T, c Config) {
		short := run(t, c)
		c.Tree.Leaf = 100 * time.Hour
		if long := run(t, c); long.Messages != short.Messages || long.Steals > 3 {
			t.Errorf("after a minute %+v\nafter 100 hours %+v", short, long)
		}
	})
}

func TestLedgerDoesNotGrowWithTheJobsAge(t *testing.T) {
	base := Config{Tree: Tree{Leaves: 500, Width: 2, Leaf: time.Second}, Hosts: 2, Slots: 2, Delay: time.Millisecond}
	everyWay(t, base, func(t *testing.T, c Config) {
		young := run(t, c)
		c.Tree.Leaves *= 16
		// The frontier still deepens with the tree, and a Map's items all start in the ledger.
		if old := run(t, c); c.Mode != guest.Map && old.PeakLedger > 3*young.PeakLedger || old.PeakLedger > 200_000 {
			t.Errorf("the ledger peaked at %d bytes, and at %d with 16 times the leaves", young.PeakLedger, old.PeakLedger)
		}
	})
}

func TestReportedWorkIsNotRedone(t *testing.T) {
	base := Config{Tree: Tree{Leaves: 2000, Width: 4, Leaf: time.Second}, Hosts: 4, Slots: 1, Delay: time.Millisecond, Faults: 40, FaultEvery: 10 * time.Second}
	everyWay(t, base, func(t *testing.T, c Config) {
		if o := run(t, c); o.Requeued == 0 || o.Executions > o.Leaves+3*int(o.Requeued) {
			t.Errorf("%+v", o)
		}
	})
}

func TestACrashAmongFastLeavesIsPinnedInFewTries(t *testing.T) {
	base := Config{Tree: Tree{Leaves: 100_000, Width: 6, Leaf: time.Microsecond, Crashing: 71_234}, Hosts: 2, Slots: 1, Delay: time.Millisecond}
	everyWay(t, base, func(t *testing.T, c Config) {
		if o := run(t, c); o.Crashes < 3 || o.Crashes > 12 {
			t.Errorf("%d crashes", o.Crashes)
		}
	})
}

func TestADeepTreeIsJoinedInChains(t *testing.T) {
	c := Config{Seed: 1, Tree: Tree{Leaves: 20_000, Width: 2, Lopsided: true, Leaf: 10 * time.Microsecond}, Hosts: 3, Slots: 1, Delay: 50 * time.Millisecond}
	if o := run(t, c); o.Elapsed > 20*time.Second {
		t.Errorf("20,000 levels took %v", o.Elapsed)
	}
}
