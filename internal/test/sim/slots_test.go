package sim

import (
	"slices"
	"testing"
	"time"
)

func TestOnePlatformIsChosenAmongTheHostsThatSuitTheJob(t *testing.T) {
	small := slices.Repeat([]Hardware{{Class: AMD64, Memory: 1 << 30}}, 8)
	large := slices.Repeat([]Hardware{{Class: ARM64, Memory: 16 << 30}}, 2)
	c := Config{
		Tree:     Tree{Leaves: 40, Width: 4, Leaf: time.Second},
		Options:  Options{OnePlatform: true, Memory: 8 << 30},
		Hosts:    10,
		Slots:    1,
		Hardware: slices.Concat(small, large),
		Delay:    time.Millisecond,
	}
	for c.Seed = range uint64(6) {
		c.Secondaries = int(c.Seed % 3)
		if o := simulate(t, c); o.HostsUsed != len(large) {
			t.Errorf("seed %d: the job used %d hosts", c.Seed, o.HostsUsed)
		}
	}
}

func TestALeafThatRunsOutOfMemoryIsTriedOnALargerHost(t *testing.T) {
	c := Config{
		Tree:     Tree{Leaves: 20, Width: 4, Leaf: 200 * time.Millisecond, LargeNeeds: 600 << 20},
		Slots:    1,
		Hardware: []Hardware{{Class: AMD64, Memory: 2 << 30}, {Class: AMD64, Memory: 256 << 20}, {Class: AMD64, Memory: 256 << 20}, {Class: AMD64, Memory: 512 << 20}},
		Delay:    time.Millisecond,
	}
	rival := Job{Tree: Tree{Leaves: 100, Width: 4, Leaf: 200 * time.Millisecond}, Options: Options{Researcher: 1}}
	crashes := 0
	for c.Seed = range uint64(60) {
		c.Hosts = 2 + int(c.Seed%3)
		c.Tree.Large = 1 + int(c.Seed%20)
		c.Secondaries = int(c.Seed / 3 % 2)
		c.Others = slices.Repeat([]Job{rival}, int(c.Seed/30))
		crashes += simulate(t, c).Crashes
	}
	if crashes == 0 {
		t.Error("the large leaf never met a small host")
	}
}

func TestANewJobTakesTheIdleSlotAndNotTheBusyOne(t *testing.T) {
	long := Tree{Leaves: 1, Width: 2, Leaf: 5 * time.Second}
	c := Config{Tree: long, Hosts: 2, Slots: 1, Delay: time.Millisecond}
	for c.Seed = range uint64(20) {
		startAt := time.Duration(1+c.Seed) * 50 * time.Millisecond
		c.Others = []Job{{Tree: long, Options: Options{Researcher: int(c.Seed % 2), StartAt: startAt}}}
		if o := simulate(t, c); o.Executions != 1 || o.Elapsed > long.Leaf+time.Second {
			t.Errorf("seed %d: the first leaf ran %d times, and was done after %v", c.Seed, o.Executions, o.Elapsed)
		}
	}
}

func TestResearchersGetEqualSharesHoweverManyJobsTheyHave(t *testing.T) {
	tree := Tree{Leaves: 400, Width: 4, Leaf: 100 * time.Millisecond}
	rival := Job{Tree: tree, Options: Options{Researcher: 1}}
	c := Config{Tree: tree, Others: []Job{rival, rival, rival}, Hosts: 4, Slots: 2, Delay: time.Millisecond}
	// Forty seconds of work take ten on half of the slots, and twenty on a quarter.
	if o := simulate(t, c); o.Elapsed < 9*time.Second || o.Elapsed > 12*time.Second {
		t.Errorf("the job took %v", o.Elapsed)
	}
}
