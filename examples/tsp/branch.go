package main

import (
	"context"
	"slices"

	"github.com/javelin/javelin/work/resource"
)

// shortest is the best length so far, with its tour.
const shortest = resource.Bound[[]int]("shortest")

// Choice says that a tour has, or lacks, the edge between two cities.
type Choice struct {
	A, B int
	Has  bool
}

// Branch is all the tours that follow some choices.
type Branch struct {
	Distances resource.Data
	Choices   []Choice
	// Penalties gave the parent its bound, and so are a good start.
	Penalties []float64
}

// Split does the search's work. A branch is a leaf once it can't beat the shared bound.
func (b Branch) Split(ctx context.Context) ([]Branch, error) {
	d, err := resource.Decode(ctx, b.Distances, decodeDistances)
	if err != nil {
		return nil, err
	}
	toBeat, err := shortest.Get(ctx)
	if err != nil {
		return nil, err
	}
	r := relax(d, b.Choices)
	tree, hopeful := r.ascend(b.Penalties, toBeat)
	if !hopeful {
		return nil, nil
	}
	if tour := tree.tour(); tour != nil {
		return nil, shortest.Improve(ctx, float64(d.length(tour)), tour)
	}

	// The tree has a city with too many edges. Each part rules that out in its own way.
	city, others := r.fork(tree)
	part := func(choices ...Choice) Branch {
		return Branch{b.Distances, slices.Concat(b.Choices, choices), tree.penalties}
	}
	first := Choice{city, others[0], true}
	notFirst := Choice{city, others[0], false}
	if r.required[city] == 1 {
		return []Branch{part(first), part(notFirst)}, nil
	}
	return []Branch{part(first, Choice{city, others[1], true}), part(first, Choice{city, others[1], false}), part(notFirst)}, nil
}

// Do has nothing left to do, and Join nothing to join: the answer travels with the bound.
func (Branch) Do(context.Context) (struct{}, error) { return struct{}{}, nil }

// Join is as empty as Do.
func (Branch) Join(context.Context, []struct{}) (struct{}, error) { return struct{}{}, nil }
