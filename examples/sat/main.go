// Sat colours the numbers 1 to n so that no x, y and x+y have one colour, which is Schur's problem. It shows package
// command, by cube and conquer: Split fixes the first few colours, and the program minisat solves for the rest.
// Only the researcher's machine needs minisat.
package main

import (
	"context"
	"flag"
	"fmt"
	"slices"

	"github.com/javelin/javelin/client"
	"github.com/javelin/javelin/work"
	"github.com/javelin/javelin/work/command"
)

// These are minisat's exit statuses.
const (
	satisfiable   = 10
	unsatisfiable = 20
)

// Colouring has the colour of the number i at index i-1. Colours count from 1.
type Colouring []int

// Cube is the colourings of 1 to N that start with Fixed. Leaves have Depth fixed colours.
type Cube struct {
	Solver            command.Program
	N, Colours, Depth int
	Fixed             Colouring
}

// Split colours the next number in each way. The colours that are still unused are alike, so it tries only the first.
func (c Cube) Split(context.Context) (parts []Cube, err error) {
	if len(c.Fixed) >= min(c.Depth, c.N) {
		return nil, nil
	}
	for colour := 1; colour <= c.Colours; colour++ {
		part := c
		part.Fixed = append(slices.Clone(c.Fixed), colour)
		parts = append(parts, part)
		if !slices.Contains(c.Fixed, colour) {
			break
		}
	}
	return parts, nil
}

// Do returns a colouring of all the numbers, or nothing if the cube has none.
func (c Cube) Do(ctx context.Context) (Colouring, error) {
	result, err := c.Solver.Run(ctx, command.Call{
		Args:  []string{"-verb=0", "cube.cnf", "model.txt"},
		Files: map[string][]byte{"cube.cnf": c.formula()},
		Out:   []string{"model.txt"},
	})
	if err != nil {
		return nil, err
	}
	switch result.Status {
	case satisfiable:
		return c.readModel(result.Files["model.txt"]), nil
	case unsatisfiable:
		return nil, nil
	}
	return nil, fmt.Errorf("minisat ended with status %d: %s", result.Status, result.Stderr)
}

func main() {
	n := flag.Int("n", 44, "the last number; four colours reach 44, and three 13")
	colours := flag.Int("colours", 4, "the number of colours")
	depth := flag.Int("depth", 6, "how many numbers are coloured before the solver takes over")
	work.Register[Cube]()
	client.Main(func(ctx context.Context, c *client.Client) error {
		if *n < 1 || *n > 200 || *colours < 1 || *colours > 9 {
			return fmt.Errorf("-n is %d and -colours is %d; give 1 to 200, and 1 to 9", *n, *colours)
		}
		solver, err := command.Pack(ctx, "minisat")
		if err != nil {
			return err
		}
		for colouring, err := range client.Each(ctx, c, Cube{Solver: solver, N: *n, Colours: *colours, Depth: *depth}) {
			if err != nil {
				return err
			}
			if len(colouring) > 0 {
				fmt.Println(colouring)
				return nil // leaving the loop stops the other solvers
			}
		}
		fmt.Println("there is no such colouring")
		return nil
	})
}
