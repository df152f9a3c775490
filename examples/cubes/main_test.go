package main

import (
	"testing"

	"github.com/javelin/javelin/work/worktest"
)

func TestTheSumIsTheSquareOfATriangularNumber(t *testing.T) {
	for _, n := range []int{1, 5, 1024} {
		sums, err := worktest.Ranks(t.Context(), Cubes{}, n)
		if triangle := int64(n * (n + 1) / 2); err != nil || sums[0][0] != triangle*triangle {
			t.Errorf("%d ranks: %v, %v", n, sums, err)
		}
	}
}
