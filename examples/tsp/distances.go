package main

import (
	"bytes"
	"encoding/binary"
	"io"
	"math"
	"slices"
)

// distances is a symmetric matrix.
type distances [][]int32

func newDistances(cities int) distances {
	return slices.Collect(slices.Chunk(make([]int32, cities*cities), cities))
}

func (d distances) reader() io.Reader {
	data, _ := binary.Append(nil, binary.LittleEndian, slices.Concat(d...)) // it takes any []int32
	return bytes.NewReader(data)
}

func decodeDistances(r *io.SectionReader) (distances, error) {
	all := make([]int32, r.Size()/4)
	err := binary.Read(r, binary.LittleEndian, all)
	return slices.Collect(slices.Chunk(all, int(math.Sqrt(float64(len(all)))))), err
}

func (d distances) length(tour []int) (sum int64) {
	for i, city := range tour {
		sum += int64(d[city][tour[(i+1)%len(tour)]])
	}
	return sum
}

// goodTour gives the search something to beat: the best of a few greedy tours, each with its crossings undone.
func goodTour(d distances) (best []int) {
	for start := range min(len(d), 20) {
		tour := make([]int, len(d))
		for i := range tour {
			tour[i] = (start + i) % len(d)
		}
		for i := 1; i < len(tour); i++ {
			for j, from := i+1, d[tour[i-1]]; j < len(tour); j++ {
				if from[tour[j]] < from[tour[i]] {
					tour[i], tour[j] = tour[j], tour[i]
				}
			}
		}
		d.untangle(tour)
		if best == nil || d.length(tour) < d.length(best) {
			best = tour
		}
	}
	return best
}

// untangle is 2-opt: it reverses stretches for as long as one of those shortens the tour.
func (d distances) untangle(tour []int) {
	for shorter := true; shorter; {
		shorter = false
		for i := 1; i < len(tour); i++ {
			for j := i + 1; j < len(tour); j++ {
				before := tour[i-1]
				first := tour[i]
				last := tour[j]
				after := tour[(j+1)%len(tour)]
				if d[before][last]+d[first][after] < d[before][first]+d[last][after] {
					slices.Reverse(tour[i : j+1])
					shorter = true
				}
			}
		}
	}
}

// cluster is a city, or several that are nearer to each other than to the rest, by moat.
// Their penalties move together, in steps of that size; one by one they would take for ever.
type cluster struct {
	cities     []int
	span, moat float64
}

func (d distances) clusters() []cluster {
	all, latest := make([]cluster, len(d)), make([]int, len(d))
	var pairs [][2]int
	for a := range d {
		all[a].cities = []int{a}
		latest[a] = a
		for b := range a {
			pairs = append(pairs, [2]int{a, b})
		}
	}
	slices.SortFunc(pairs, func(p, q [2]int) int { return int(d[p[0]][p[1]] - d[q[0]][q[1]]) })
	for _, pair := range pairs {
		a := &all[latest[pair[0]]]
		b := &all[latest[pair[1]]]
		span := float64(d[pair[0]][pair[1]]) + 1
		if a == b {
			continue
		}
		a.moat, b.moat = span-a.span, span-b.span
		all = append(all, cluster{cities: slices.Concat(a.cities, b.cities), span: span})
		for _, city := range all[len(all)-1].cities {
			latest[city] = len(all) - 1
		}
	}
	return all
}
