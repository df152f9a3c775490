package main

import (
	"fmt"
	"math"
)

type problem struct {
	distances distances
	places    []place // for drawing, if the file has any
}

// places returns each city's place, and its line.
func (f tsplib) places(keyword string, cities int) (places []place, lines []int, err error) {
	// If each city has a line, a missing or extra number is named where it is, and not at the section's end.
	counts := map[int]int{}
	for _, n := range f[keyword].numbers {
		counts[n.line]++
	}
	for _, n := range f[keyword].numbers {
		if len(counts) == cities && counts[n.line] != 3 {
			return nil, nil, fmt.Errorf("line %d: a city takes three numbers: its own, x and y", n.line)
		}
	}
	numbers, err := f.section(keyword, 3*cities)
	if err != nil {
		return nil, nil, err
	}
	places = make([]place, cities)
	lines = make([]int, cities)
	for ; len(numbers) > 0; numbers = numbers[3:] {
		n := numbers[0]
		if n.value < 1 || n.value > float64(cities) || n.value != math.Trunc(n.value) {
			return nil, nil, fmt.Errorf("line %d: there is no city %v; number them from 1 to %d", n.line, n.value, cities)
		}
		city := int(n.value) - 1
		if lines[city] != 0 {
			return nil, nil, fmt.Errorf("line %d: city %v is on line %d too; give each its own number", n.line, n.value, lines[city])
		}
		places[city] = place{numbers[1].value, numbers[2].value}
		lines[city] = n.line
	}
	return places, lines, nil
}

func squared(a, b place) float64 { return float64((a.x-b.x)*(a.x-b.x)) + float64((a.y-b.y)*(a.y-b.y)) }

// geographic takes latitudes and longitudes as degrees.minutes. The constants are TSPLIB's own.
func geographic(a, b place) float64 {
	radians := func(v float64) float64 { return 3.141592 * (math.Trunc(v) + 5*(v-math.Trunc(v))/3) / 180 }
	across := math.Cos(radians(a.y) - radians(b.y))
	along := math.Cos(radians(a.x) - radians(b.x))
	sum := math.Cos(radians(a.x) + radians(b.x))
	return math.Trunc(6378.388*math.Acos(max(min(((1+across)*along-(1-across)*sum)/2, 1), -1)) + 1)
}

var measures = map[string]func(a, b place) float64{
	"EUC_2D":  func(a, b place) float64 { return math.Trunc(math.Sqrt(squared(a, b)) + 0.5) },
	"CEIL_2D": func(a, b place) float64 { return math.Ceil(math.Sqrt(squared(a, b))) },
	"ATT":     func(a, b place) float64 { return math.Ceil(math.Sqrt(squared(a, b) / 10)) },
	"GEO":     geographic,
}

// measured reads a problem whose distances follow from its coordinates.
func (f tsplib) measured(weights *entry, cities int) (p problem, err error) {
	measure := measures[weights.value]
	if measure == nil {
		return p, fmt.Errorf("line %d: the EDGE_WEIGHT_TYPE is %.40q; use EUC_2D, CEIL_2D, ATT, GEO or EXPLICIT", weights.line, weights.value)
	}
	if _, err := f.need("NODE_COORD_SECTION"); err != nil {
		return p, err
	}
	places, lines, err := f.places("NODE_COORD_SECTION", cities)
	p = problem{newDistances(cities), places}
	for a := range places {
		for b := range a {
			d := measure(places[a], places[b])
			if !(d <= maxDistance) {
				return p, fmt.Errorf("line %d: the city is over %d from the one on line %d; use a larger unit", lines[a], maxDistance, lines[b])
			}
			p.distances[a][b] = int32(d)
			p.distances[b][a] = int32(d)
		}
	}
	for i := 0; weights.value == "GEO" && i < len(places); i++ {
		places[i] = place{places[i].y, places[i].x}
	}
	return p, err
}

// formats say which cells a section lists, row by row. In a symmetric matrix the columns of one triangle are the rows of the other.
var formats = map[string]struct{ lower, diagonal, upper bool }{
	"FULL_MATRIX": {true, true, true},
	"LOWER_ROW":   {lower: true}, "UPPER_COL": {lower: true},
	"UPPER_ROW": {upper: true}, "LOWER_COL": {upper: true},
	"LOWER_DIAG_ROW": {true, true, false}, "UPPER_DIAG_COL": {true, true, false},
	"UPPER_DIAG_ROW": {false, true, true}, "LOWER_DIAG_COL": {false, true, true},
}

func (f tsplib) matrix(cities int) (distances, error) {
	format, err := f.need("EDGE_WEIGHT_FORMAT")
	if err != nil {
		return nil, err
	}
	has, ok := formats[format.value]
	if !ok {
		return nil, fmt.Errorf("line %d: the EDGE_WEIGHT_FORMAT is %.40q; use FULL_MATRIX, or a triangle such as UPPER_ROW or LOWER_DIAG_ROW", format.line, format.value)
	}
	var cells [][2]int
	for row := range cities {
		for column := range cities {
			if column < row && has.lower || column == row && has.diagonal || column > row && has.upper {
				cells = append(cells, [2]int{row, column})
			}
		}
	}
	numbers, err := f.section("EDGE_WEIGHT_SECTION", len(cells))
	d := newDistances(cities)
	for i, n := range numbers {
		switch a, b := cells[i][0], cells[i][1]; {
		case a == b: // often a huge number, to keep solvers off it
		case n.value < 0 || n.value > maxDistance || n.value != math.Trunc(n.value):
			return nil, fmt.Errorf("line %d: the distance %v is not a whole number from 0 to %d; change the unit", n.line, n.value, maxDistance)
		case has.upper && b < a && d[a][b] != int32(n.value):
			return nil, fmt.Errorf("line %d: city %d is %v from city %d, but %d the other way; only symmetric problems are solved", n.line, a+1, n.value, b+1, d[a][b])
		default:
			d[a][b] = int32(n.value)
			d[b][a] = int32(n.value)
		}
	}
	return d, err
}
