package group

import (
	"fmt"

	"github.com/javelin/javelin/internal/slot/ranks"
)

// Layout places a part for each rank in a slice: rank i's is the Counts[i] values from Displs[i] on.
// With no Displs the parts follow each other.
type Layout struct{ Counts, Displs []int }

// parts cuts values by a layout. The parts share the memory of values.
func parts[T any](g *Group, call string, values []T, l Layout) ([][]T, error) {
	if len(l.Counts) != g.size || l.Displs != nil && len(l.Displs) != g.size {
		return nil, failed(call, fmt.Errorf("there are %d counts and %d displacements for %d ranks; give one of each for each rank", len(l.Counts), len(l.Displs), g.size))
	}
	all, at := make([][]T, g.size), 0
	for i, count := range l.Counts {
		if l.Displs != nil {
			at = l.Displs[i]
		}
		if count < 0 || count > 0 && (at < 0 || at > len(values)-count) {
			return nil, failed(call, fmt.Errorf("rank %d's part, %d values from %d on, is not within the slice of %d", i, count, at, len(values)))
		}
		if count > 0 {
			all[i] = values[at : at+count]
			at += count
		}
	}
	return all, nil
}

// collect makes a call, and puts the parts that come back into their places.
func collect[T any](g *Group, c ranks.Call, sent [][]T, into []T, l Layout) error {
	places, err := parts(g, c.Name, into, l)
	if err != nil {
		return err
	}
	got, err := swap(g, c, sent...)
	if err != nil {
		return err
	}
	for i, part := range got {
		if len(part) != len(places[i]) {
			return failed(c.Name, fmt.Errorf("rank %d sent %d values, and rank %d's count for it is %d",
				i, len(part), g.rank, len(places[i])))
		}
	}
	for i, part := range got {
		copy(places[i], part)
	}
	return nil
}

// Gatherv puts all ranks' values into the root's slice, and leaves its gaps alone. Other ranks' slice and layout are ignored.
func Gatherv[T any](g *Group, root int, values, into []T, layout Layout) error {
	c := ranks.Call{Kind: ranks.ToRoot, Name: "Gatherv", Root: root}
	if g.rank == root {
		return collect(g, c, [][]T{values}, into, layout)
	}
	_, err := send(g, c, values)
	return err
}

// Allgatherv is Gatherv to every rank.
func Allgatherv[T any](g *Group, values, into []T, layout Layout) error {
	return collect(g, ranks.Call{Kind: ranks.ToAll, Name: "Allgatherv"}, [][]T{values}, into, layout)
}

// Scatterv returns each rank its part of the root's values. Other ranks' values and layout are ignored.
func Scatterv[T any](g *Group, root int, values []T, layout Layout) (_ []T, err error) {
	var sent [][]T
	if g.rank == root {
		sent, err = parts(g, "Scatterv", values, layout)
		if err != nil {
			return nil, err
		}
	}
	return swapJoined(g, ranks.Call{Kind: ranks.Scatter, Name: "Scatterv", Root: root}, sent...)
}

// Alltoallv sends each rank its part of values, and puts the part from each into a slice.
func Alltoallv[T any](g *Group, values []T, from Layout, into []T, to Layout) error {
	sent, err := parts(g, "Alltoallv", values, from)
	if err != nil {
		return err
	}
	return collect(g, ranks.Call{Kind: ranks.AllToAll, Name: "Alltoallv"}, sent, into, to)
}
