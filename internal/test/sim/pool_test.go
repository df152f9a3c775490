package sim

import (
	"testing"

	"github.com/javelin/javelin/internal/slot/guest"
)

// asNamedPool makes the first job a named pool, which few of the random ones are.
func asNamedPool(c Config) Config {
	c.Mode = guest.Map
	c.Pool = true
	c.Named = true
	c.Release1 = false
	return c
}

func TestANamedPoolComputesNothingTwiceThroughEveryFault(t *testing.T) {
	var struck Mishaps
	for seed := range *seeds / 2 {
		c := asNamedPool(Random(*firstSeed + seed))
		c.Others = nil
		o := simulate(t, c)
		struck.Moves += o.Moves
		struck.Restores += o.Restores
		struck.Stops += o.Stops
		struck.Reuses += o.Reuses
	}
	if min(struck.Moves, struck.Restores, struck.Stops, struck.Reuses) == 0 {
		t.Errorf("some fault never struck: %+v", struck)
	}
}

func TestAVerifiedPoolGetsOnlyRightResultsFromLiars(t *testing.T) {
	caught := 0
	for seed := range *seeds / 10 {
		o := simulate(t, asNamedPool(verified(*firstSeed+seed)))
		caught += o.Caught
		if o.Wronged > 0 {
			t.Fatalf("seed %d: %+v", *firstSeed+seed, o)
		}
	}
	if caught == 0 {
		t.Error("no liar was caught")
	}
}
