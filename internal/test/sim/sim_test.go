package sim

import (
	"flag"
	"testing"
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/slot/guest"
)

var (
	seeds     = flag.Uint64("seeds", 100, "how many seeds TestFaults runs; other tests take a share of that")
	firstSeed = flag.Uint64("seed", 1, "the first seed of TestFaults")
)

func simulate(t *testing.T, c Config) Outcome {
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
	struck := map[string]int{}
	for seed := range *seeds {
		o := simulate(t, Random(*firstSeed+seed))
		for kind, n := range map[string]int{
			"re-queued pieces": int(o.Requeued), "backup copies": int(o.Backups), "crashes": o.Crashes,
			"leaves run again for a lock": o.Reruns, "stalled locks": o.Stalls,
			"restarts": o.Restarts, "restores": o.Restores, "torn writes": o.Tears, "failed commits": o.FailedCommits,
			"moves": o.Moves, "rewinds": o.Rewinds, "programs run again": o.StartsOver, "cancels": o.Cancels,
			"stops": o.Stops, "reused results": o.Reuses,
		} {
			struck[kind] += n
		}
	}
	t.Logf("%d seeds: %v", *seeds, struck)
	for kind, n := range struck {
		if n == 0 && *seeds >= 1000 {
			t.Errorf("there were no %s", kind)
		}
	}
}

func TestASeedRepeatsExactly(t *testing.T) {
	for seed := range uint64(30) {
		if a, b := simulate(t, Random(seed)), simulate(t, Random(seed)); a != b {
			t.Fatalf("seed %d gave\n%+v, then\n%+v", seed, a, b)
		}
	}
}

func TestWithoutFaultsEachLeafRunsOnce(t *testing.T) {
	for seed := range *seeds / 5 {
		c := Random(seed)
		c.Faults, c.Slow, c.Others, c.Pool = 0, 0, nil, false // a pool's program cancels some
		c.Tree.Crashing, c.Tree.Failing, c.Tree.Shares = 0, 0, false
		if o := simulate(t, c); o.Executions != o.Leaves || o.Requeued != 0 {
			t.Fatalf("seed %d: %+v", seed, o)
		}
	}
}

func TestTinyLeavesSpreadOverAllHosts(t *testing.T) {
	base := Config{Tree: Tree{Leaves: 10_000, Width: 4, Leaf: time.Millisecond}, Hosts: 16, Slots: 2, Delay: time.Millisecond}
	everyWay(t, base, func(t *testing.T, c Config) {
		o := simulate(t, c)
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
		if o := simulate(t, c); o.Elapsed > time.Hour+time.Minute {
			t.Errorf("24 leaves of an hour took %v on 24 slots", o.Elapsed)
		}
	})
}

func TestLongLeavesAfterManyTrivialOnesSpread(t *testing.T) {
	base := Config{Tree: Tree{Leaves: 20_000, Width: 8, Leaf: time.Minute, Tail: 8}, Hosts: 1, Slots: 8, Delay: time.Millisecond}
	everyWay(t, base, func(t *testing.T, c Config) {
		// The first long leaf comes unannounced, and holds up the others.
		if o := simulate(t, c); o.Elapsed > 2*time.Minute+time.Second {
			t.Errorf("8 leaves of a minute took %v on 8 slots", o.Elapsed)
		}
	})
}

func TestIdleHostsAreSilent(t *testing.T) {
	base := Config{Tree: Tree{Leaves: 3, Width: 3, Leaf: 10 * time.Second}, Hosts: 50, Slots: 1, Delay: time.Millisecond}
	everyWay(t, base, func(t *testing.T, c Config) {
		short := simulate(t, c)
		c.Tree.Leaf = 9 * time.Minute
		// Only the three busy hosts speak, of their leaves' time, and ever more seldom.
		const mostOfEach = 32
		if long := simulate(t, c); long.Messages > short.Messages+3*mostOfEach || long.Steals > 3 {
			t.Errorf("after 10 s %+v\nafter 9 minutes %+v", short, long)
		}
	})
}

func TestLedgerDoesNotGrowWithTheJobsAge(t *testing.T) {
	base := Config{Tree: Tree{Leaves: 500, Width: 2, Leaf: time.Second}, Hosts: 2, Slots: 2, Delay: time.Millisecond}
	everyWay(t, base, func(t *testing.T, c Config) {
		young := simulate(t, c)
		c.Tree.Leaves *= 16
		// The frontier still deepens with the tree, and a Map's items all start in the ledger.
		if old := simulate(t, c); c.Mode != guest.Map && old.PeakLedger > 3*young.PeakLedger || old.PeakLedger > 200_000 {
			t.Errorf("the ledger peaked at %d bytes, and at %d with 16 times the leaves", young.PeakLedger, old.PeakLedger)
		}
	})
}

func TestReportedWorkIsNotRedone(t *testing.T) {
	base := Config{Tree: Tree{Leaves: 2000, Width: 4, Leaf: time.Second}, Hosts: 4, Slots: 1, Delay: time.Millisecond, Faults: 40, FaultEvery: 10 * time.Second}
	everyWay(t, base, func(t *testing.T, c Config) {
		if o := simulate(t, c); o.Executions == o.Leaves || o.Executions > o.Leaves+3*c.Faults {
			t.Errorf("%+v", o)
		}
	})
}

func TestACrashAmongFastLeavesIsPinnedInFewTries(t *testing.T) {
	base := Config{Tree: Tree{Leaves: 100_000, Width: 6, Leaf: time.Microsecond, Crashing: 71_234}, Hosts: 2, Slots: 1, Delay: time.Millisecond}
	everyWay(t, base, func(t *testing.T, c Config) {
		if o := simulate(t, c); o.Crashes < 3 || o.Crashes > 12 {
			t.Errorf("%d crashes", o.Crashes)
		}
	})
}

func TestADeepTreeIsJoinedInChains(t *testing.T) {
	c := Config{Seed: 1, Tree: Tree{Leaves: 20_000, Width: 2, Lopsided: true, Leaf: 10 * time.Microsecond}, Hosts: 3, Slots: 1, Delay: 50 * time.Millisecond}
	if o := simulate(t, c); o.Elapsed > 20*time.Second {
		t.Errorf("20,000 levels took %v", o.Elapsed)
	}
}

func TestIdleHostsOvertakeAStraggler(t *testing.T) {
	for _, slow := range []int{100, 1_000_000} { // the second heartbeats, but never finishes
		base := Config{Tree: Tree{Leaves: 60, Width: 4, Leaf: time.Second}, Hosts: 4, Slots: 1, Secondaries: 1, Delay: time.Millisecond, Slow: slow}
		everyWay(t, base, func(t *testing.T, c Config) {
			if o := simulate(t, c); o.Elapsed > 35*time.Second {
				t.Errorf("20 s of work for the sound hosts took %v", o.Elapsed)
			}
		})
	}
}

func TestABackupDoesntDisplaceAHolderThatIsNearlyDone(t *testing.T) {
	base := Config{Tree: Tree{Leaves: 1, Width: 2, Leaf: 7 * time.Hour}, Hosts: 3, Slots: 1, Delay: time.Millisecond, Tick: time.Minute}
	everyWay(t, base, func(t *testing.T, c Config) {
		if o := simulate(t, c); o.Backups != 1 || o.Elapsed > c.Tree.Leaf+time.Second {
			t.Errorf("%+v", o)
		}
	})
}

func TestNoPieceFailsForABrokenHost(t *testing.T) {
	for seed := range *seeds / 20 {
		c := Random(seed)
		c.Hosts, c.Faults, c.Slow, c.Broken, c.Tree.Crashing = c.Hosts+1, 0, 0, 1, 0
		c.Hardware, c.Memory, c.Others = nil, 0, nil
		simulate(t, c)
	}
	mostly := Config{Tree: Tree{Leaves: 40, Width: 8, Leaf: 2 * time.Second}, Hosts: 5, Broken: 4, Slots: 1, Secondaries: 1, Delay: time.Millisecond}
	everyWay(t, mostly, func(t *testing.T, c Config) {
		for c.Seed = range *seeds / 100 {
			simulate(t, c)
		}
	})
}

func TestALostGrantIsMadeUpFor(t *testing.T) {
	base := Config{Tree: Tree{Leaves: 5, Width: 2, Leaf: time.Millisecond}, Hosts: 1, Slots: 1, Delay: time.Millisecond, LostGrants: 2}
	everyWay(t, base, func(t *testing.T, c Config) {
		if o := simulate(t, c); o.Elapsed > 11*time.Second || o.Executions != o.Leaves {
			t.Errorf("%+v", o)
		}
	})
}

func TestALongLeafFinishesOnHostsThatDontStay(t *testing.T) {
	c := Config{Tree: Tree{Leaves: 1, Width: 2, Leaf: 6 * time.Hour, Saves: 71}, Hosts: 1, Slots: 1, Delay: time.Millisecond, Faults: 1000, FaultEvery: 20 * time.Minute}
	c.Tick = 10 * time.Second
	for c.Seed = range uint64(10) {
		if o := simulate(t, c); o.Busy == c.Tree.Leaf || o.Busy > 10*time.Hour {
			t.Errorf("seed %d: six hours of work took %v", c.Seed, o.Busy)
		}
	}
}

func TestTheHomeIsNoBottleneck(t *testing.T) {
	c := Volunteers(1200, 10*time.Second, 200*time.Millisecond, deque.Probabilistic)
	c.Secondaries = 8
	free := simulate(t, c)
	c.MessageCost = 100 * time.Microsecond
	if charged := simulate(t, c); charged.Elapsed > free.Elapsed*6/5 {
		t.Errorf("%v with free messages, and %v with the home busy for %v", free.Elapsed, charged.Elapsed, charged.HomeBusy)
	}
}
