package main

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/javelin/javelin/work/group"
	"github.com/javelin/javelin/work/worktest"
)

// Visit plays the client too, which holds the right arrow until its fish is in the last tank. That takes two runs of segments.
type Visit struct{ Aquarium }

func (v Visit) Do(ctx context.Context) (last []Fish, err error) {
	if world, _ := group.World(ctx); world.Rank() > 0 {
		return v.Aquarium.Do(ctx)
	}
	arrived := false
	failed := v.keep(ctx, func() Tick { return Tick{Seconds: 0.025, Steer: Direction{X: 1}, Closing: arrived} }, func(fish []Fish) {
		arrived = slices.ContainsFunc(fish, func(f Fish) bool { return f.ID == steered && f.Tank == v.Tanks-1 })
		if len(fish) != v.Tanks*v.Stock {
			err = fmt.Errorf("a tick has %d fish", len(fish))
		}
	})
	if failed != nil {
		return nil, failed
	}
	return nil, err
}

func TestFishChangeTanksAndNoneIsLost(t *testing.T) {
	tanks, err := worktest.Ranks(t.Context(), Visit{Aquarium{Tanks: 6, Stock: 4}}, 7)
	if err != nil {
		t.Fatal(err)
	}
	all := slices.SortedFunc(slices.Values(slices.Concat(tanks...)), func(a, b Fish) int { return a.ID - b.ID })
	for id, f := range all {
		if f.ID != id || len(all) != 24 {
			t.Fatalf("the fish are %v", all)
		}
	}
	if !slices.ContainsFunc(tanks[6], func(f Fish) bool { return f.ID == steered }) {
		t.Errorf("the steered fish is not in the last tank: %+v", all[steered])
	}
}
