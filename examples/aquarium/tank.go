package main

import (
	"context"

	"github.com/javelin/javelin/work/group"
	"github.com/javelin/javelin/work/segment"
)

// Aquarium is what each tank runs. The tanks stand in a row, and talk along a tree.
type Aquarium struct{ Tanks, Stock int }

// Direction has -1, 0 or 1 for each axis.
type Direction struct{ X, Y float64 }

// Tick goes down the tree from the client, and each tank moves its fish.
type Tick struct {
	Seconds float64
	Steer   Direction
	// Crossing are the fish that left their tanks at the last tick.
	Crossing []Fish
	// Last ends a run of segments, so that the ranks can make a checkpoint. Closing ends the job too.
	Last, Closing bool
}

// Report goes back up with all the fish at and below a tank, and again with those that are leaving theirs.
type Report struct{ All, Crossing []Fish }

// State is what a rank keeps between two runs of segments, and in its checkpoints.
type State struct {
	Fish, Crossing []Fish
	Closed         bool
}

func (a Aquarium) topology() segment.Topology { return segment.Tree(a.Tanks, 2).WithClient() }

// live has a node run until the aquarium closes. The checkpoints keep the broker's log short.
func (a Aquarium) live(ctx context.Context, s *State, first func(*segment.Node) error) error {
	world, err := group.World(ctx)
	if err != nil {
		return err
	}
	if _, err := group.Restore(world, s); err != nil {
		return err
	}
	for !s.Closed {
		if err := segment.Run(ctx, a.topology(), first); err != nil {
			return err
		}
		if err := group.Save(world, *s); err != nil {
			return err
		}
	}
	return nil
}

// Do runs a tank, and returns the fish that it has at the end.
func (a Aquarium) Do(ctx context.Context) ([]Fish, error) {
	world, err := group.World(ctx)
	if err != nil {
		return nil, err
	}
	t := &tank{Aquarium: a, number: world.Rank() - 1}
	t.Fish = stock(t.number, a.Stock)
	err = a.live(ctx, &t.State, func(n *segment.Node) error {
		t.Node = n
		t.children = nil
		for _, neighbour := range n.Neighbours() {
			if neighbour.Rank > n.Rank() {
				t.children = append(t.children, neighbour.Name)
			}
		}
		segment.On(segment.Take[Tick](n.Local(), "tick"), t.tick)
		return nil
	})
	return append(t.Fish, t.Crossing...), err
}

type tank struct {
	Aquarium
	State
	*segment.Node
	number   int
	children []string
}

func (t *tank) tick(in segment.Data[Tick]) error {
	tick := in.Value
	tick.Crossing = append(tick.Crossing, t.Crossing...)
	t.Crossing = nil
	var reports []segment.Input[Report]
	for _, child := range t.children {
		segment.Put(t.Remote(child), "tick", tick)
		reports = append(reports, segment.Take[Report](t.Local(), "report of "+child))
	}
	own := t.move(tick)
	segment.OnAll(t.Node, reports, func(below []segment.Data[Report]) error {
		for _, r := range below {
			own.All = append(own.All, r.Value.All...)
			own.Crossing = append(own.Crossing, r.Value.Crossing...)
		}
		if t.number == 0 { // the root sends them down again
			t.Crossing = own.Crossing
			segment.Put(t.Remote("client"), "fish", own.All)
		} else {
			segment.Put(t.Remote("parent"), "report of "+t.Name(), own)
		}
		t.Closed = tick.Closing
		if !tick.Last {
			segment.On(segment.Take[Tick](t.Local(), "tick"), t.tick)
		}
		return nil
	})
	return nil
}

func (t *tank) move(tick Tick) (r Report) {
	here := func(f Fish) bool { return int(f.X) == t.number }
	fish := t.Fish
	for _, f := range tick.Crossing {
		if here(f) {
			fish = append(fish, f)
		}
	}
	t.Fish = nil
	for _, f := range fish {
		f = f.swim(tick, t.Tanks)
		f.Tank = t.number
		r.All = append(r.All, f)
		if here(f) {
			t.Fish = append(t.Fish, f)
		} else {
			r.Crossing = append(r.Crossing, f)
		}
	}
	return r
}

// ticksPerRun is about ten seconds' worth.
const ticksPerRun = 300

// keep is the client's node. next waits for the time of a tick, and show takes the fish after each tick.
func (a Aquarium) keep(ctx context.Context, next func() Tick, show func([]Fish)) error {
	var s State
	return a.live(ctx, &s, func(n *segment.Node) error {
		var step func(count int)
		step = func(count int) {
			tick := next()
			s.Closed = tick.Closing
			tick.Last = tick.Closing || count == ticksPerRun
			segment.Put(n.Remote("0"), "tick", tick)
			segment.On(segment.Take[[]Fish](n.Local(), "fish"), func(fish segment.Data[[]Fish]) error {
				show(fish.Value)
				if !tick.Last {
					step(count + 1)
				}
				return nil
			})
		}
		step(1)
		return nil
	})
}
