package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// variable is the one that is true if a number has a colour.
func (c Cube) variable(number, colour int) int { return (number-1)*c.Colours + colour }

// clauses says that each number has a colour, that no x, y and x+y share one, and what is fixed.
// A negative variable stands for its negation.
func (c Cube) clauses() (clauses [][]int) {
	for sum := 1; sum <= c.N; sum++ {
		var anyColour []int
		for colour := 1; colour <= c.Colours; colour++ {
			anyColour = append(anyColour, c.variable(sum, colour))
			for x := 1; x <= sum/2; x++ {
				clauses = append(clauses, []int{-c.variable(x, colour), -c.variable(sum-x, colour), -c.variable(sum, colour)})
			}
		}
		clauses = append(clauses, anyColour)
	}
	for i, colour := range c.Fixed {
		clauses = append(clauses, []int{c.variable(i+1, colour)})
	}
	return clauses
}

// formula is the clauses in the DIMACS format, which all SAT solvers read.
func (c Cube) formula() []byte {
	clauses := c.clauses()
	text := fmt.Appendln(nil, "p cnf", c.N*c.Colours, len(clauses))
	for _, clause := range clauses {
		for _, literal := range clause {
			text = fmt.Appendf(text, "%d ", literal)
		}
		text = append(text, "0\n"...)
	}
	return text
}

// readModel takes minisat's list of the variables, in which the false ones are negative.
func (c Cube) readModel(model []byte) Colouring {
	literals := strings.Fields(string(model))
	colouring := make(Colouring, c.N)
	for i := range colouring {
		for colour := 1; colour <= c.Colours; colour++ {
			if slices.Contains(literals, strconv.Itoa(c.variable(i+1, colour))) {
				colouring[i] = colour
			}
		}
	}
	return colouring
}
