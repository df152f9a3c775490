package group

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/javelin/javelin/internal/slot/ranks"
)

// If all ranks' values are few, a rank gets and folds them all, in one round of messages. Otherwise each folds
// a block, and a second round passes the results on. Either way the order of folding is the same.
const fewBytes = 256 << 10

func few[T any](g *Group, values []T) bool {
	size := 64 // a guess that is the same on every platform
	if isRaw[T]() {
		size = sizeOf[T]()
	}
	return g.size <= 2 || len(values) <= max(fewBytes/size/g.size, 1)
}

// fold returns the fold of the parts, in a new slice.
func fold[T any](call string, parts [][]T, op func(a, b T) T) ([]T, error) {
	all := slices.Clone(parts[0])
	for _, part := range parts[1:] {
		if len(part) != len(all) {
			return nil, failed(call, errors.New("the ranks' values differ in number"))
		}
		combine(all, part, op)
	}
	return all, nil
}

// combine sets each of all to op of itself and of the part's value in its place.
func combine[T any](all, part []T, op func(a, b T) T) {
	// Most large reductions are this one, and calling op would take several times as long as adding.
	if sums, ok := any(all).([]float64); ok && reflect.ValueOf(op).Pointer() == reflect.ValueOf(Sum[float64]).Pointer() {
		for i, value := range any(part).([]float64) {
			sums[i] += value
		}
		return
	}
	for i, value := range part {
		all[i] = op(all[i], value)
	}
}

// folded makes a call, and folds the parts that come back.
func folded[T any](g *Group, c ranks.Call, op func(a, b T) T, sent ...[]T) ([]T, error) {
	parts, err := swap(g, c, sent...)
	if err != nil || len(parts) == 0 {
		return nil, err
	}
	return fold(c.Name, parts, op)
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
	return swapJoined(g, c, block)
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
	if c.Kind == ranks.ToAll {
		return fold(c.Name, parts[:g.rank+1], op)
	}
	for i := 1; i < len(parts); i++ {
		parts[i], err = fold(c.Name, parts[i-1:i+1], op)
		if err != nil {
			return nil, err
		}
	}
	return swapJoined(g, c, parts...)
}
