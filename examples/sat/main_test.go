package main

import (
	"os"
	"slices"
	"testing"

	"github.com/javelin/javelin/work/command"
	"github.com/javelin/javelin/work/worktest"
)

// solve returns the colourings that the leaves have found.
func solve(t *testing.T, n, colours int) []Colouring {
	t.Helper()
	ctx := worktest.Context(t.Context())
	solver, err := command.Pack(ctx, "minisat")
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	}
	if err != nil {
		t.Skip(err)
	}
	colourings, err := worktest.Each(ctx, Cube{Solver: solver, N: n, Colours: colours, Depth: 3})
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(colourings, func(c Colouring) bool { return len(c) == 0 })
}

func hasSumOfOneColour(c Colouring) bool {
	for x := 1; x <= len(c); x++ {
		for y := x; x+y <= len(c); y++ {
			if c[x-1] == c[y-1] && c[y-1] == c[x+y-1] {
				return true
			}
		}
	}
	return false
}

func TestPublishedSchurNumbers(t *testing.T) {
	for colours, most := range map[int]int{1: 1, 2: 4, 3: 13} { // OEIS A045652
		found := solve(t, most, colours)
		if len(found) == 0 {
			t.Errorf("%d colours don't reach %d", colours, most)
		}
		for _, c := range found {
			if len(c) != most || slices.Contains(c, 0) || hasSumOfOneColour(c) {
				t.Errorf("%d colours: %v is no answer", colours, c)
			}
		}
		if beyond := solve(t, most+1, colours); len(beyond) > 0 {
			t.Errorf("%d colours reach %d: %v", colours, most+1, beyond)
		}
	}
}
