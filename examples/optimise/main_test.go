package main

import (
	"math"
	"testing"

	"github.com/javelin/javelin/work/worktest"
)

// The lowest energies that are known, from Wales and Doye (1997).
var published = map[int]float64{5: -9.103852, 13: -44.326801, 19: -72.659782}

func TestThePublishedMinimaAreFound(t *testing.T) {
	for atoms, want := range published {
		pool, err := worktest.NewPool[Trial](t.Context())
		if err != nil {
			t.Fatal(err)
		}
		search := NewSearch(atoms, 1)
		for range 8 {
			pool.Submit(search.Ask())
		}
		for finished := range pool.Completed(t.Context()) {
			minimum, err := finished.Wait(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			search.Tell(minimum)
			if search.Asked < 400 {
				pool.Submit(search.Ask())
			}
		}
		if got := search.elite[0].Energy; math.Abs(got-want) > 1e-6 {
			t.Errorf("%d atoms: got %.6f, want %.6f", atoms, got, want)
		}
	}
}
