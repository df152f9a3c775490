package group

import (
	"errors"
	"fmt"
	"slices"

	"github.com/javelin/javelin/internal/slot/ranks"
)

// Only ranks can call an operation, so the broker just passes values on. If all ranks' values
// are few, a rank gets and folds them all, in one trip. Otherwise each folds a block, and a second
// trip passes the results round. Either way the order of folding is the same.
const fewBytes = 256 << 10

func few[T any](g *Group, values []T) bool {
	size := 64 // a guess that is the same on every platform
	if isRaw[T]() {
		size = sizeOf[T]()
	}
	return g.size <= 2 || len(values) <= max(fewBytes/size/g.size, 1)
}

// fold turns each part into the fold of all up to it.
func fold[T any](call string, parts [][]T, op func(a, b T) T) error {
	for i := 1; i < len(parts); i++ {
		if len(parts[i]) != len(parts[0]) {
			return failed(call, errors.New("the ranks' values differ in number"))
		}
		for j, before := range parts[i-1] {
			parts[i][j] = op(before, parts[i][j])
		}
	}
	return nil
}

// folded makes a call, and folds the parts that come back.
func folded[T any](g *Group, c ranks.Call, op func(a, b T) T, sent ...[]T) ([]T, error) {
	parts, err := swap(g, c, sent...)
	if err != nil || len(parts) == 0 {
		return nil, err
	}
	return parts[len(parts)-1], fold(c.Name, parts, op)
}

func reduce[T any](g *Group, c ranks.Call, values []T, op func(a, b T) T) ([]T, error) {
	c.Counts = []int{len(values)}
	if few(g, values) {
		return folded(g, c, op, values)
	}
	first := c
	first.Kind = ranks.AllToAll
	block, err := folded(g, first, op, blocks(values, g.size)...)
	if err != nil {
		return nil, err
	}
	return joined(swap(g, c, block))
}

// Reduce folds all ranks' values, place by place and in rank order: op(op(v0, v1), v2) and so on.
// It returns those to the root, and nil to the others. op is one of this package's or your own,
// which must be the same on every rank, and must not change what its arguments point to.
func Reduce[T any](g *Group, root int, values []T, op func(a, b T) T) ([]T, error) {
	return reduce(g, ranks.Call{Kind: ranks.ToRoot, Name: "Reduce", Root: root}, values, op)
}

// Allreduce is Reduce to every rank.
func Allreduce[T any](g *Group, values []T, op func(a, b T) T) ([]T, error) {
	return reduce(g, ranks.Call{Kind: ranks.ToAll, Name: "Allreduce"}, values, op)
}

// ReduceScatter is Reduce, after which rank i gets the next counts[i] of the results.
func ReduceScatter[T any](g *Group, values []T, counts []int, op func(a, b T) T) ([]T, error) {
	sent, err := parts(g, "ReduceScatter", values, Layout{Counts: counts})
	if err != nil {
		return nil, err
	}
	total := 0
	for _, count := range counts {
		total += count
	}
	if total != len(values) {
		return nil, failed("ReduceScatter", fmt.Errorf("the counts add up to %d, and there are %d values", total, len(values)))
	}
	return folded(g, ranks.Call{Kind: ranks.AllToAll, Name: "ReduceScatter", Counts: slices.Clone(counts)}, op, sent...)
}

// Scan returns to each rank the Reduce of the ranks up to and with itself.
func Scan[T any](g *Group, values []T, op func(a, b T) T) ([]T, error) {
	c := ranks.Call{Kind: ranks.ToAll, Name: "Scan", Counts: []int{len(values)}}
	sent := [][]T{values}
	if !few(g, values) {
		c.Kind = ranks.AllToAll
		sent = blocks(values, g.size)
	}
	parts, err := swap(g, c, sent...)
	if err != nil {
		return nil, err
	}
	if err := fold(c.Name, parts, op); err != nil {
		return nil, err
	}
	if c.Kind == ranks.ToAll {
		return parts[g.rank], nil
	}
	return joined(swap(g, c, parts...))
}
