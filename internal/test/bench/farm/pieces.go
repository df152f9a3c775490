package main

import (
	"context"
	"time"
)

// Spin is Leaves leaves, each of the same xorshift steps that the peers' tasks take.
type Spin struct{ Leaves, Steps int }

// Split halves the leaves.
func (s Spin) Split(context.Context) ([]Spin, error) {
	if s.Leaves == 1 {
		return nil, nil
	}
	return []Spin{{s.Leaves / 2, s.Steps}, {s.Leaves - s.Leaves/2, s.Steps}}, nil
}

// Do returns eight bytes, as MPI's tasks do.
func (s Spin) Do(context.Context) (uint64, error) { return spin(s.Steps), nil }

// Join adds.
func (Spin) Join(_ context.Context, parts []uint64) (uint64, error) { return parts[0] + parts[1], nil }

//go:noinline
func spin(steps int) uint64 {
	x := uint64(88172645463325252)
	for range steps {
		x ^= x << 13
		x ^= x >> 7
		x ^= x << 17
	}
	return x
}

// Nap is Leaves leaves that sleep, so that one machine can stand in for many.
type Nap struct {
	Leaves int
	Each   time.Duration
}

// Split halves the leaves.
func (n Nap) Split(context.Context) ([]Nap, error) {
	if n.Leaves == 1 {
		return nil, nil
	}
	return []Nap{{n.Leaves / 2, n.Each}, {n.Leaves - n.Leaves/2, n.Each}}, nil
}

// Do counts one leaf.
func (n Nap) Do(context.Context) (int, error) {
	time.Sleep(n.Each)
	return 1, nil
}

// Join adds.
func (Nap) Join(_ context.Context, parts []int) (int, error) { return parts[0] + parts[1], nil }
