package main

import (
	"context"
	"encoding/binary"
	"math"
	"slices"

	"github.com/javelin/javelin/work/resource"
)

// The centres of the largest problem still fit in a piece.
const maxClusters, maxDimensions = 1000, 1000

const (
	coordinateSize = 8
	leafSize       = 1 << 20
)

// Pass gives each of the points from Lo up to Hi to its nearest centre.
type Pass struct {
	Points  resource.Data // little-endian float64s
	Lo, Hi  int64
	Centres [][]float64
}

// Totals are what the next centres are made from.
type Totals struct {
	Sizes []int64
	Sums  [][]float64
	Error float64 // the sum of squared distances
}

func (p Pass) pointSize() int64 { return int64(len(p.Centres[0])) * coordinateSize }

// Split halves the points. The parts share the centres, which nobody changes.
func (p Pass) Split(context.Context) ([]Pass, error) {
	if (p.Hi-p.Lo)*p.pointSize() <= leafSize {
		return nil, nil
	}
	a, b := p, p
	a.Hi = (p.Lo + p.Hi) / 2
	b.Lo = a.Hi
	return []Pass{a, b}, nil
}

// Do reads just its own points, so a host fetches no others.
func (p Pass) Do(ctx context.Context) (Totals, error) {
	data := make([]byte, (p.Hi-p.Lo)*p.pointSize())
	if _, err := p.Points.Open(ctx).ReadAt(data, p.Lo*p.pointSize()); err != nil {
		return Totals{}, err
	}
	point := make([]float64, len(p.Centres[0]))
	t := Totals{Sizes: make([]int64, len(p.Centres)), Sums: slices.Collect(slices.Chunk(make([]float64, len(p.Centres)*len(point)), len(point)))}
	for len(data) > 0 {
		for d := range point {
			point[d] = math.Float64frombits(binary.LittleEndian.Uint64(data))
			data = data[coordinateSize:]
		}
		i, distance := nearest(p.Centres, point)
		t.Sizes[i]++
		t.Error += distance
		add(t.Sums[i], point)
	}
	return t, nil
}

// Join adds in a fixed order, so the centres don't depend on the schedule.
func (Pass) Join(_ context.Context, parts []Totals) (Totals, error) {
	t, more := parts[0], parts[1]
	for i := range t.Sizes {
		t.Sizes[i] += more.Sizes[i]
		add(t.Sums[i], more.Sums[i])
	}
	t.Error += more.Error
	return t, nil
}

func add(sum, point []float64) {
	for d, x := range point {
		sum[d] += x
	}
}

// nearest returns a centre's index, and the square of its distance.
func nearest(centres [][]float64, point []float64) (index int, least float64) {
	least = math.Inf(1)
	for i, centre := range centres {
		distance := 0.0
		for d, x := range point {
			distance += (x - centre[d]) * (x - centre[d])
		}
		if distance < least {
			index, least = i, distance
		}
	}
	return index, least
}

// centres returns the clusters' means. An empty cluster keeps its old centre.
func (t Totals) centres(old [][]float64) [][]float64 {
	centres := slices.Clone(old)
	for i, size := range t.Sizes {
		if size == 0 {
			continue
		}
		centres[i] = slices.Clone(t.Sums[i])
		for d := range centres[i] {
			centres[i][d] /= float64(size)
		}
	}
	return centres
}
