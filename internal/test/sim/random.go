package sim

import (
	"math/rand/v2"
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/slot/guest"
)

// dice draws the parts of a Config.
type dice struct{ *rand.Rand }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

// Random draws a small network, some jobs and some faults.
func Random(seed uint64) Config {
	d := dice{rand.New(rand.NewPCG(seed, 1))}
	c := Config{
		Seed:        seed,
		Hosts:       1 + d.IntN(8),
		Slots:       1 + d.IntN(3),
		Spares:      d.IntN(2),
		Secondaries: d.IntN(3),
		Delay:       pick(d, 50*time.Microsecond, 2*time.Millisecond, 60*time.Millisecond),
		Faults:      d.IntN(40),
		Disasters:   true,
		Slow:        pick(d, 0, 0, 100),
	}
	if d.oneIn(4) {
		for range c.Hosts {
			c.Hardware = append(c.Hardware, Hardware{Class: pick(d, AMD64, ARM64), Memory: pick[int64](d, 256<<20, 2<<30)})
		}
	}
	first := d.job(&c, pick(d, 100, 100, 100, 600))
	c.Policy = first.Policy
	c.Mode = first.Mode
	c.Tree = first.Tree
	c.Options = first.Options

	length := c.length(c.Tree)
	c.FaultEvery = length / time.Duration(c.Faults+1)
	for range pick(d, 0, 0, 1, 2, 3) {
		other := d.job(&c, 60)
		other.StartAt = time.Duration(d.Int64N(int64(length)))
		if d.oneIn(4) {
			other.CancelAt = other.StartAt + d.upTo(c.length(other.Tree))
		}
		c.Others = append(c.Others, other)
	}
	c.Pool = d.isPool(first)
	for i, other := range c.Others {
		c.Others[i].Pool = d.isPool(other)
	}
	return c
}

// RandomLong is Random with leaves of seconds to minutes, which hosts freeze and keep through their absences.
func RandomLong(seed uint64) Config {
	c := Random(seed)
	d := dice{rand.New(rand.NewPCG(seed, 3))}
	c.Long = true
	c.Drops = d.oneIn(5)
	c.Slow = min(c.Slow, 5)
	lengthen := func(tree *Tree) {
		tree.Leaves = min(tree.Leaves, 30)
		tree.Failing = min(tree.Failing, tree.Leaves)
		tree.Crashing = min(tree.Crashing, tree.Leaves)
		tree.Leaf = pick(d, 2*time.Second, 12*time.Second, 100*time.Second)
		if tree.Shares { // a lock is taken from a leaf that keeps others waiting for long
			tree.Leaf = 2 * time.Second
		}
	}
	lengthen(&c.Tree)
	length := c.length(c.Tree) + c.Tree.Leaf
	c.FaultEvery = length / time.Duration(c.Faults+1)
	for i := range c.Others {
		other := &c.Others[i]
		lengthen(&other.Tree)
		other.StartAt = time.Duration(d.Int64N(int64(length)))
		if other.CancelAt > 0 {
			other.CancelAt = other.StartAt + d.upTo(c.length(other.Tree))
		}
	}
	return c
}

func (d dice) upTo(most time.Duration) time.Duration { return 1 + time.Duration(d.Int64N(int64(most))) }

func (d dice) isPool(job Job) bool {
	return job.Mode == guest.Map && !job.Release1 && !d.oneIn(3)
}

// length is about how long a job takes if nothing goes wrong.
func (c *Config) length(tree Tree) time.Duration {
	leaves := time.Duration(tree.Leaves)
	length := leaves*tree.Leaf/time.Duration(c.Hosts*c.Slots) + 20*c.Delay + 10*diskDelay
	if tree.Shares { // its leaves take turns
		length += leaves * (tree.Leaf/2 + 4*c.Delay)
	}
	return length
}

func (d dice) job(c *Config, mostLeaves int) Job {
	job := Job{
		Policy: deque.Policy(d.IntN(2)),
		Mode:   guest.Mode(d.IntN(3)),
		Tree:   d.tree(mostLeaves),
		Options: Options{
			Researcher:  d.IntN(2),
			Named:       d.oneIn(2),
			OnePlatform: d.oneIn(5),
			Release1:    d.oneIn(4),
		},
	}
	if d.oneIn(3) {
		job.Memory = c.hardware(d.IntN(c.Hosts)).Memory
	}
	return job
}

func (d dice) tree(mostLeaves int) Tree {
	tree := Tree{
		Width:    2 + d.IntN(12),
		Lopsided: d.oneIn(3),
		Leaf:     pick(d, 50*time.Microsecond, 2*time.Millisecond, 15*time.Millisecond, 300*time.Millisecond),
		Uneven:   d.oneIn(2),
		Saves:    pick(d, 0, 0, 0, 3),
		Shares:   d.oneIn(5),
	}
	if d.oneIn(40) {
		tree.ResultSize = 100 << 10
	}
	if tree.Shares || tree.ResultSize > 0 {
		mostLeaves /= 4
	}
	tree.Leaves = 1 + d.IntN(mostLeaves)
	if d.oneIn(4) {
		tree.Failing = 1 + d.IntN(tree.Leaves)
		return tree
	}
	if d.oneIn(4) {
		tree.Crashing = 1 + d.IntN(tree.Leaves)
	}
	return tree
}
