package main

import (
	"context"
	"math"
	"slices"
)

const (
	mostSteps = 5000
	// A shape is at rest once no force is above restingForce. No step moves an atom further than longestMove.
	restingForce = 1e-5
	longestMove  = 0.1
)

// Trial is a shape to start from: the x, y and z of each atom in turn.
type Trial struct{ Start []float64 }

// Minimum is where a trial comes to rest.
type Minimum struct {
	Energy float64
	Shape  []float64
}

// Do lets the atoms slide downhill. The length of each step comes from the last one's, as Barzilai and Borwein proposed.
func (t Trial) Do(context.Context) (Minimum, error) {
	shape := slices.Clone(t.Start)
	energy, forces := lennardJones(shape)
	step := 1e-3
	for range mostSteps {
		strongest := max(slices.Max(forces), -slices.Min(forces))
		if strongest < restingForce {
			break
		}
		step = min(step, longestMove/strongest)
		for i, force := range forces {
			shape[i] += step * force
		}
		before := forces
		energy, forces = lennardJones(shape)
		var squares, change float64
		for i := range forces {
			squares += before[i] * before[i]
			change += before[i] * (before[i] - forces[i])
		}
		step *= math.Abs(squares / change)
	}
	return Minimum{Energy: energy, Shape: shape}, nil
}

// lennardJones returns a shape's energy, in depths of one pair's well, and the forces on its atoms.
func lennardJones(shape []float64) (energy float64, forces []float64) {
	forces = make([]float64, len(shape))
	for a := 0; a < len(shape); a += 3 {
		for b := 0; b < a; b += 3 {
			apart := [3]float64{shape[a] - shape[b], shape[a+1] - shape[b+1], shape[a+2] - shape[b+2]}
			inverseSquare := 1 / (apart[0]*apart[0] + apart[1]*apart[1] + apart[2]*apart[2])
			attraction := inverseSquare * inverseSquare * inverseSquare
			energy += 4 * attraction * (attraction - 1)
			push := 24 * attraction * (2*attraction - 1) * inverseSquare
			for axis, distance := range apart {
				forces[a+axis] += push * distance
				forces[b+axis] -= push * distance
			}
		}
	}
	return energy, forces
}
