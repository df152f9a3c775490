package main

import (
	"math"
	"reflect"
	"testing"

	"github.com/javelin/javelin/work/worktest"
)

func solve(t *testing.T, p Plate, ranks int) (rows [][]float64) {
	t.Helper()
	strips, err := worktest.Ranks(t.Context(), p, ranks)
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range strips {
		rows = append(rows, s.Rows...)
	}
	return rows
}

func TestTheBitsDontDependOnTheRanks(t *testing.T) {
	p := Plate{Size: 23, Sweeps: 1100}
	for _, ranks := range []int{2, 5, 23} {
		if !reflect.DeepEqual(solve(t, p, ranks), solve(t, p, 1)) {
			t.Errorf("%d ranks give another plate than one", ranks)
		}
	}
}

// With one of four edges at 1, symmetry puts the centre at a quarter. In a plate of three cells the whole top edge is hot.
func TestTheCentreOfASmallPlate(t *testing.T) {
	if centre := solve(t, Plate{Size: 3, Sweeps: 1000, Tolerance: 1e-12}, 3)[1][1]; math.Abs(centre-0.25) > 1e-9 {
		t.Error(centre)
	}
}

// BenchmarkHalfAPlate is the sweeps alone, which the ranks' speed is measured against.
func BenchmarkHalfAPlate(b *testing.B) {
	const size = 2000
	rows, next := grid(size/2+2, size), grid(size/2+2, size)
	for x := size / 4; x < size-size/4; x++ {
		rows[0][x] = 1
		next[0][x] = 1
	}
	for b.Loop() {
		sweep(next[1:len(next)-1], rows)
		rows, next = next, rows
	}
}
