// Mersenne prints each p for which 2^p-1 is prime. Its leaves take from
// microseconds to minutes, and need no tuning for that.
package main

import (
	"context"
	"flag"
	"fmt"
	"math/big"
	"slices"

	"github.com/javelin/javelin/client"
	"github.com/javelin/javelin/work"
)

// Exponents are those from Lo up to Hi.
type Exponents struct{ Lo, Hi int }

// Split halves the range, down to one exponent.
func (e Exponents) Split(context.Context) ([]Exponents, error) {
	if e.Hi-e.Lo <= 1 {
		return nil, nil
	}
	mid := e.Lo + (e.Hi-e.Lo)/2
	return []Exponents{{e.Lo, mid}, {mid, e.Hi}}, nil
}

// Do tests one exponent.
func (e Exponents) Do(context.Context) ([]int, error) {
	if e.Lo < e.Hi && big.NewInt(int64(e.Lo)).ProbablyPrime(0) && lucasLehmer(uint(e.Lo)) {
		return []int{e.Lo}, nil
	}
	return nil, nil
}

// Join gets the parts in order, so the list stays sorted.
func (Exponents) Join(_ context.Context, parts [][]int) ([]int, error) {
	return slices.Concat(parts...), nil
}

// lucasLehmer reports whether 2^p-1 is prime, for a prime p.
func lucasLehmer(p uint) bool {
	if p == 2 {
		return true
	}
	one, two := big.NewInt(1), big.NewInt(2)
	m := new(big.Int).Lsh(one, p)
	m.Sub(m, one)
	s, square, high := big.NewInt(4), new(big.Int), new(big.Int)
	for range p - 2 {
		// Modulo 2^p-1, the bits from p up count as if they were shifted down.
		square.Mul(s, s).Add(square, m).Sub(square, two)
		s.And(square, m).Add(s, high.Rsh(square, p))
		for s.Cmp(m) >= 0 {
			s.Sub(s, m)
		}
	}
	return s.Sign() == 0
}

func main() {
	below := flag.Int("below", 5000, "test the exponents below this")
	work.Register[Exponents]()
	client.Main(func(ctx context.Context, c *client.Client) error {
		found, err := client.Run(ctx, c, Exponents{2, max(*below, 2)})
		for _, p := range found {
			fmt.Println(p)
		}
		return err
	})
}
