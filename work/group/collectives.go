package group

import (
	"fmt"

	"github.com/javelin/javelin/internal/slot/ranks"
)

// blocks cuts values into a part for each rank, as evenly as can be.
func blocks[T any](values []T, n int) [][]T {
	start := func(part int) int64 { return int64(len(values)) * int64(part) / int64(n) }
	parts := make([][]T, n)
	for i := range parts {
		parts[i] = values[start(i):start(i+1)]
	}
	return parts
}

func equalBlocks[T any](g *Group, call string, values []T) ([][]T, error) {
	if len(values)%g.size != 0 {
		return nil, failed(call, fmt.Errorf("%d values don't divide among %d ranks; use %sv", len(values), g.size, call))
	}
	return blocks(values, g.size), nil
}

// Bcast returns a copy of the root's values. The other ranks' values are ignored.
func Bcast[T any](g *Group, root int, values []T) ([]T, error) {
	c := ranks.Call{Kind: ranks.FromRoot, Name: "Bcast", Root: root}
	if g.rank == root {
		return swapJoined(g, c, values)
	}
	return swapJoined[T](g, c)
}

// Gather returns all ranks' values to the root, in rank order, and nil to the others. All give the same number.
func Gather[T any](g *Group, root int, values []T) ([]T, error) {
	return swapJoined(g, ranks.Call{Kind: ranks.ToRoot, Name: "Gather", Root: root, Counts: []int{len(values)}}, values)
}

// Allgather is Gather to every rank.
func Allgather[T any](g *Group, values []T) ([]T, error) {
	return swapJoined(g, ranks.Call{Kind: ranks.ToAll, Name: "Allgather", Counts: []int{len(values)}}, values)
}

// Scatter cuts the root's values into equal parts, and returns each rank its own.
// The other ranks' values are ignored.
func Scatter[T any](g *Group, root int, values []T) (_ []T, err error) {
	var parts [][]T
	if g.rank == root {
		parts, err = equalBlocks(g, "Scatter", values)
		if err != nil {
			return nil, err
		}
	}
	return swapJoined(g, ranks.Call{Kind: ranks.Scatter, Name: "Scatter", Root: root}, parts...)
}

// Alltoall is a Scatter from every rank. It returns the caller's parts, in the order of their senders.
func Alltoall[T any](g *Group, values []T) ([]T, error) {
	parts, err := equalBlocks(g, "Alltoall", values)
	if err != nil {
		return nil, err
	}
	return swapJoined(g, ranks.Call{Kind: ranks.AllToAll, Name: "Alltoall", Counts: []int{len(values)}}, parts...)
}
