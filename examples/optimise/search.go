package main

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

const (
	// eliteSize is how many of the best shapes new trials start from.
	eliteSize = 16
	// Minima whose energies are this close count as one.
	sameEnergy = 1e-4
	// shake is how far a trial moves each atom along each axis, at most.
	shake = 0.45
)

// Search shakes the best shapes so far. What it asks for depends only on its seed, and on what it has been told.
type Search struct {
	Asked  int
	atoms  int
	random *rand.Rand
	// elite has the best minima, the lowest first.
	elite []Minimum
}

// NewSearch returns one that knows no shapes.
func NewSearch(atoms int, seed uint64) *Search {
	return &Search{atoms: atoms, random: rand.New(rand.NewPCG(seed, 0))}
}

// Ask returns the next shape to try.
func (s *Search) Ask() Trial {
	s.Asked++
	start := make([]float64, 3*s.atoms)
	spread := 0.6 * math.Cbrt(float64(s.atoms))
	if len(s.elite) > 0 {
		copy(start, s.elite[s.random.IntN(len(s.elite))].Shape)
		spread = shake
	}
	for i := range start {
		start[i] += spread * (2*s.random.Float64() - 1)
	}
	return Trial{Start: start}
}

// Tell takes a trial's outcome, and reports whether it is the best so far.
func (s *Search) Tell(found Minimum) (isBest bool) {
	isKnown := func(m Minimum) bool { return math.Abs(m.Energy-found.Energy) < sameEnergy }
	if slices.ContainsFunc(s.elite, isKnown) {
		return false
	}
	place, _ := slices.BinarySearchFunc(s.elite, found, func(a, b Minimum) int { return cmp.Compare(a.Energy, b.Energy) })
	s.elite = slices.Insert(s.elite, place, found)
	s.elite = s.elite[:min(len(s.elite), eliteSize)]
	return place == 0
}
