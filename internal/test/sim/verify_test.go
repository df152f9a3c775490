package sim

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/slot/guest"
)

// primesBelow10000 is π(10⁴), from OEIS A006880.
const primesBelow10000 = 1229

// verified is Random with a quorum, and one liar in five.
func verified(seed uint64) Config {
	c, r := Random(seed), rand.New(rand.NewPCG(seed, 3))
	c.Hosts, c.Tree.Shares, c.Faults = 5*(1+r.IntN(3)), false, c.Faults/2
	c.Hardware, c.Memory, c.Others, c.Tree.ResultSize = nil, 0, nil, 0
	c.Tree.Leaves, c.Tree.Failing, c.Tree.Crashing = 100, min(c.Tree.Failing, 100), min(c.Tree.Crashing, 100)
	c.Verify = Verify{Quorum: 2 + r.IntN(2), Liars: c.Hosts / 5, Lies: Lie(1 + r.IntN(AllLies)), Rate: []float64{1, 1, 0.1}[r.IntN(3)]}
	return c
}

func TestAQuorumGetsThePublishedAnswerWithOneLiarInFive(t *testing.T) {
	caught := 0
	for seed := range *seeds / 4 {
		c := verified(*firstSeed + seed)
		o := simulate(t, c)
		caught += o.Caught
		hasAllLeaves := c.Tree.Failing+c.Tree.Crashing == 0 && !c.Pool // a pool's results are checked one by one
		if o.Wronged > 0 || hasAllLeaves && o.Answer != primesBelow10000 {
			t.Fatalf("seed %d: %+v", c.Seed, o)
		}
	}
	if caught < int(*seeds/8) {
		t.Errorf("only %d liars were caught", caught)
	}
}

func calm(v Verify) Config {
	return Config{Tree: Tree{Leaves: 100, Width: 4, Leaf: 200 * time.Millisecond}, Hosts: 5, Slots: 1, Delay: time.Millisecond, Verify: v}
}

func TestEachKindOfLieIsBlamedOnItsTeller(t *testing.T) {
	for _, lie := range []Lie{WrongLeaves, WrongJoins, ForgedSplits, InventedErrors, UnjoinableLeaves} {
		for _, v := range []Verify{{Quorum: 2}, {Quorum: 2, Spot: true, Hold: time.Hour}, {Quorum: 2, Spot: true, Record: 1000, Hold: time.Hour}} {
			v.Liars, v.Lies, v.Rate = 1, lie, 1
			lied := false
			for seed := range uint64(5) {
				c := calm(v)
				c.Seed = seed
				// A few lies may escape the lot, unless they end in an error.
				o, err := Run(c)
				if err != nil && v.Spot && lie&(WrongJoins|WrongLeaves) != 0 && o.Caught+o.Wronged == 0 {
					continue
				}
				lied = lied || o.Lies > 0
				if err != nil || o.Caught != min(o.Lies, 1) || o.Wronged > 0 || o.Answer != primesBelow10000 {
					t.Fatalf("%+v: %+v, %v", c, o, err)
				}
			}
			if !lied {
				t.Errorf("%+v: no lie was told and found", v)
			}
		}
	}
}

func TestLiesWorkOnAJobThatIsNotVerified(t *testing.T) {
	c := calm(Verify{Liars: 1, Lies: WrongLeaves, Rate: 1})
	if _, err := Run(c); err == nil || !strings.Contains(err.Error(), "the result is") {
		t.Errorf("got %v", err)
	}
}

func TestSpotChecksUndoACaughtHostsWork(t *testing.T) {
	base := calm(Verify{Quorum: 2, Spot: true, Hold: time.Hour, Record: 1000, Liars: 1, Lies: WrongLeaves, Rate: 1, Honest: 10 * time.Second})
	base.Tree.Leaves = 1000
	everyWay(t, base, func(t *testing.T, c Config) {
		if o := simulate(t, c); o.Caught != 1 || o.Wronged > 0 || o.Lies < 2 || o.Doubtful {
			t.Errorf("%+v", o)
		}
	})
	base.Verify.Hold = 2 * time.Second
	base.Tree.Leaves, base.Verify.UntilCaught = 10_000, true
	if o := simulate(t, base); !o.Doubtful {
		t.Errorf("work that could no longer be undone raised no doubt: %+v", o)
	}
}

func TestAJoinThatALieBreaksIsBlamedOnTheLiar(t *testing.T) {
	found := 0
	for seed := range uint64(20) {
		c := calm(Verify{Quorum: 2, Spot: true, Hold: time.Hour, Record: 1000, Liars: 1, Lies: UnjoinableLeaves, Rate: 0.1})
		c.Seed = seed
		o := simulate(t, c)
		found += min(o.Lies, 1)
		if o.Wronged > 0 || o.Answer != primesBelow10000 {
			t.Fatalf("seed %d: %+v", seed, o)
		}
	}
	if found == 0 {
		t.Error("no lie was told")
	}
}

func TestSpotChecksFallAsTheRecordGrows(t *testing.T) {
	repeated := func(leaves, record int) float64 {
		c := calm(Verify{Quorum: 2, Spot: true, Hold: 10 * time.Minute, Record: record})
		c.Tree.Leaves, c.Tree.Leaf, c.Mode = leaves, time.Minute, guest.Map
		o := simulate(t, c)
		return float64(o.Executions)/float64(leaves) - 1
	}
	if fresh, later, proven := repeated(8, 0), repeated(300, 0), repeated(2000, 1000); fresh < 0.7 || later > fresh/2 || proven > 0.06 || proven < 0.015 {
		t.Errorf("checks repeated %.2f, %.2f and %.2f of the leaves", fresh, later, proven)
	}
}

func TestSpotChecksSurviveFaults(t *testing.T) {
	for seed := range *seeds / 8 {
		c := verified(*firstSeed + seed)
		c.Verify = Verify{Quorum: 2, Spot: true, Hold: time.Duration(seed%3) * time.Second, Record: int(seed % 2 * 100), Liars: 1, Lies: InventedErrors | InventedCrashes, Rate: 0.2}
		if o := simulate(t, c); o.Wronged > 0 {
			t.Fatalf("seed %d: %+v", c.Seed, o)
		}
	}
}

func TestAJobThatSeldomVariesBansNobodyEither(t *testing.T) {
	reported := 0
	for seed := range uint64(40) {
		c := calm(Verify{Quorum: 2, Fickle: 0.01})
		c.Seed, c.Hosts = seed, []int{5, 30}[seed%2]
		o, err := Run(c)
		if err != nil && strings.Contains(err.Error(), "isn't deterministic") {
			reported++
		}
		if o.Wronged > 0 {
			t.Errorf("seed %d: %+v, %v", seed, o, err)
		}
	}
	if reported == 0 {
		t.Error("no run was reported")
	}
}

func TestAJobThatIsNotDeterministicBansNobody(t *testing.T) {
	for seed := range uint64(24) {
		c := calm(Verify{Quorum: 2, Fickle: []float64{0.5, 0.2}[seed%2]})
		c.Seed, c.Hosts = seed, []int{2, 3, 5, 30}[seed/2%4]
		if o, err := Run(c); err == nil || !strings.Contains(err.Error(), "isn't deterministic") || o.Wronged > 0 {
			t.Errorf("%+v, %v", o, err)
		}
	}
}
