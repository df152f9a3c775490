package main

import (
	"context"
	"math"
	"math/rand/v2"
)

// Rough counts to itself, with noise in the last digits.
type Rough int

type Near float64

func (a Near) Equal(b Near) bool {
	if *act == "panic" {
		panic("no comparing")
	}
	return math.Abs(float64(a-b)) < 1e-6
}

func (r Rough) Split(context.Context) ([]Rough, error) {
	if r == 1 {
		return nil, nil
	}
	return []Rough{r / 2, r - r/2}, nil
}

func (Rough) Do(context.Context) (Near, error)               { return 1 + Near(rand.Float64())*1e-9, nil }
func (Rough) Join(_ context.Context, p []Near) (Near, error) { return p[0] + p[1], nil }
