package tasklist

import (
	"math"
	"regexp"
	"slices"
	"strconv"
)

var totalLabel = regexp.MustCompile(`(?i)^(grand |sub)?totals?:?$`)

// totals has the sum of the numbers in each column so far. It finds a spreadsheet's row of totals, which is no task.
type totals []float64

// add reports whether a row is labelled as a total, and has the sum of some column above it.
func (sums totals) add(row []string) (isTotal bool) {
	const rounding = 1e-9
	hasSum := false
	for i, cell := range row {
		value, err := strconv.ParseFloat(cell, 64)
		if err != nil {
			continue
		}
		hasSum = hasSum || math.Abs(value-sums[i]) < rounding*math.Abs(value)
		sums[i] += value
	}
	return hasSum && slices.ContainsFunc(row, totalLabel.MatchString)
}
