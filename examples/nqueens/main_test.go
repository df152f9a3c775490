package main

import (
	"testing"

	"github.com/javelin/javelin/work/worktest"
)

func TestPublishedCounts(t *testing.T) {
	for n, want := range map[int]int64{1: 1, 3: 0, 8: 92, 9: 352, 10: 724, 11: 2680, 12: 14200, 13: 73712} { // OEIS A000170
		if got, err := worktest.Run(t.Context(), Board{Size: n}); got != want || err != nil {
			t.Errorf("n = %d: got %d, %v; want %d", n, got, err, want)
		}
	}
}
