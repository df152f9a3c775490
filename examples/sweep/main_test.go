package main

import (
	"math"
	"testing"

	"github.com/javelin/javelin/work/worktest"
)

// In a large population an epidemic takes off with probability 1 - 1/R0.
func TestOutbreaksFollowTheory(t *testing.T) {
	*trials = 2000
	items := []Point{{0.5}, {2}, {4}}
	outcomes, err := worktest.Map(t.Context(), items)
	if err != nil {
		t.Fatal(err)
	}
	for i, p := range items {
		if want := max(0, 1-1/p.R0); math.Abs(outcomes[i].Outbreaks-want) > 0.04 {
			t.Errorf("R0 = %v: %+v, want a probability near %v", p.R0, outcomes[i], want)
		}
	}
}
