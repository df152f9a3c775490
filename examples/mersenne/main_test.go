package main

import (
	"slices"
	"testing"

	"github.com/javelin/javelin/work/worktest"
)

func TestPublishedExponents(t *testing.T) {
	want := []int{2, 3, 5, 7, 13, 17, 19, 31, 61, 89, 107, 127, 521, 607, 1279} // OEIS A000043
	if got, err := worktest.Run(t.Context(), Exponents{2, 1300}); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	if got, err := worktest.Run(t.Context(), Exponents{2, 2}); err != nil || len(got) != 0 {
		t.Errorf("an empty range gave %v, %v", got, err)
	}
}
