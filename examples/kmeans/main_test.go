package main

import (
	"fmt"
	"slices"
	"testing"

	"github.com/javelin/javelin/work/worktest"
)

func TestItFindsWellSeparatedHeaps(t *testing.T) {
	// Three heaps on a line, at 0, 1000 and 2000. They take several leaves.
	source := func(each func([]float64) error) (err error) {
		for i := 0; i < 300_000 && err == nil; i++ {
			err = each([]float64{float64(i % 3 * 1000), float64(i/3%5 - 2)})
		}
		return err
	}
	ctx := worktest.Context(t.Context())
	first, err := upload(ctx, source, 3)
	if err != nil {
		t.Fatal(err)
	}
	totals, passes, err := cluster(first, func(p Pass) (Totals, error) { return worktest.Run(ctx, p) })
	if err != nil {
		t.Fatal(err)
	}
	centres := totals.centres(first.Centres)
	slices.SortFunc(centres, slices.Compare)
	if got := fmt.Sprint(centres, totals.Sizes, totals.Error); got != "[[0 0] [1000 0] [2000 0]] [100000 100000 100000] 600000" || passes > 3 {
		t.Errorf("after %d passes: %s", passes, got)
	}
}
