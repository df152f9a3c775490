package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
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

func read(text string) (all [][]float64, err error) {
	err = readTable(strings.NewReader(text), func(point []float64) error {
		all = append(all, slices.Clone(point))
		return nil
	})
	return all, err
}

func TestTablesAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{
		"1.5,2\n-3,4e1", "x,y\r\n1.5,2\r\n\r\n-3,40\r\n", "1.5;2\r-3;40\r", "My points\n\nx\ty\n1.5\t2\n-3\t40\n",
		" 1.5   2\n  -3  40", `"1.5","2"` + "\n,\n" + `"-3","40"`, "1.5, 2,,\n# a note\n-3, 40,,", "height 1,height 2\n1.5,2\n-3,40",
	} {
		if got, err := read(text); fmt.Sprint(got) != "[[1.5 2] [-3 40]]" || err != nil {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
}

func TestABadTableNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"x,y\n":                              "no row of numbers",
		"1,2\r\n\r\n3":                       "line 3 has 1 values, not 2",
		"1,5;2,5":                            `line 1: value 1, "1,5"`,
		"1,5 2,5":                            `line 1: value 1, "1,5"`,
		"1,2\n#N/A,4":                        `line 2: value 1, "#N/A"`,
		`"1,400.5",2`:                        `line 1: value 1, "\"1"`,
		"NaN,NaN\n1,2":                       `line 1: value 1, "NaN"`,
		"1,2\n,4":                            `line 2: value 1, ""`,
		"1,2\nNaN,4":                         `line 2: value 1, "NaN"`,
		"x,y\nNA,2\n3,4":                     `line 2: value 1, "NA"`,
		"1\n" + strings.Repeat("1", maxLine): "line 2 is over 1 MiB",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gave %v, want %s", text, err, want)
		}
	}
}

func FuzzReadTable(f *testing.F) {
	f.Add("x;y\r1.5;2\r\n-3;4")
	f.Fuzz(func(t *testing.T, text string) {
		all, _ := read(text)
		for _, point := range all {
			if len(point) == 0 || len(point) != len(all[0]) || slices.ContainsFunc(point, math.IsNaN) {
				t.Errorf("the points are %v", all)
			}
		}
	})
}
