package main

import (
	"context"
	"math"
	"slices"

	"github.com/javelin/javelin/work/group"
)

const (
	// checkEvery is the number of sweeps after which the ranks compare their changes.
	checkEvery = 20
	// checkpointEvery is the number after which they make a checkpoint.
	checkpointEvery = 1000
)

// Plate is a square whose top edge is held at 1 in its middle, and whose other edges are held at 0.
type Plate struct {
	Size, Sweeps int
	Tolerance    float64
}

// Strip is a rank's rows of the plate. It is the rank's whole state, and its result.
type Strip struct {
	Sweeps int
	Change float64 // the largest anywhere, when the ranks last compared
	Rows   [][]float64
}

func grid(rows, columns int) [][]float64 {
	return slices.Collect(slices.Chunk(make([]float64, rows*columns), columns))
}

// Do is Jacobi's method: each cell becomes the mean of its four neighbours, until none changes much.
func (p Plate) Do(ctx context.Context) (s Strip, err error) {
	world, err := group.World(ctx)
	if err != nil {
		return s, err
	}
	height := p.Size*(world.Rank()+1)/world.Size() - p.Size*world.Rank()/world.Size()
	s = Strip{Change: math.Inf(1), Rows: grid(height, p.Size)}
	if _, err := group.Restore(world, &s); err != nil {
		return s, err
	}
	next := grid(height, p.Size)
	for s.Sweeps < p.Sweeps && s.Change > p.Tolerance {
		above, below, err := p.halo(world, s.Rows)
		if err != nil {
			return s, err
		}
		change := sweep(next, slices.Concat([][]float64{above}, s.Rows, [][]float64{below}))
		s.Rows, next = next, s.Rows
		s.Sweeps++
		if s.Sweeps%checkEvery == 0 || s.Sweeps == p.Sweeps {
			largest, err := group.Allreduce(world, []float64{change}, group.Max)
			if err != nil {
				return s, err
			}
			s.Change = largest[0]
		}
		if s.Sweeps%checkpointEvery == 0 {
			if err := group.Save(world, s); err != nil {
				return s, err
			}
		}
	}
	return s, nil
}

// halo swaps edge rows with the neighbours, and returns the rows just outside the strip.
func (p Plate) halo(world *group.Group, rows [][]float64) (above, below []float64, err error) {
	up, down := world.Rank()-1, world.Rank()+1
	if up < 0 {
		up = group.Nobody
	}
	if down == world.Size() {
		down = group.Nobody
	}
	// Both sends go first, so that the two rows travel at the same time.
	if err := group.Send(world, up, 0, rows[0]); err != nil {
		return nil, nil, err
	}
	above, _, err = group.Sendrecv(world, down, 0, rows[len(rows)-1], up, 0)
	if err != nil {
		return nil, nil, err
	}
	below, _, err = group.Recv[float64](world, down, 0)
	if err != nil {
		return nil, nil, err
	}
	if up == group.Nobody {
		above = make([]float64, p.Size)
		for x := p.Size / 4; x < p.Size-p.Size/4; x++ {
			above[x] = 1
		}
	}
	if down == group.Nobody {
		below = make([]float64, p.Size)
	}
	return above, below, nil
}

// sweep fills next from rows, which has one more at each end, and returns the largest change.
func sweep(next, rows [][]float64) (change float64) {
	for y, out := range next {
		above, row, below := rows[y], rows[y+1], rows[y+2]
		left := 0.0
		for x, old := range row {
			right := 0.0
			if x+1 < len(row) {
				right = row[x+1]
			}
			// The conversion keeps any platform from fusing this with the subtraction below.
			out[x] = float64((above[x] + below[x] + left + right) / 4)
			left = old
			if d := math.Abs(out[x] - old); d > change {
				change = d
			}
		}
	}
	return change
}
