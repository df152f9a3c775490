package main

import (
	"fmt"
	"math"
)

// place is a city on a map with y upward.
type place struct{ x, y float64 }

// draw returns an SVG picture. Cities with no places stand in a circle.
func draw(places []place, tour []int) []byte {
	for i := len(places); i < len(tour); i++ {
		x, y := math.Sincos(2 * math.Pi * float64(i) / float64(len(tour)))
		places = append(places, place{x, y})
	}
	low, high := places[0], places[0]
	for _, p := range places {
		low = place{min(low.x, p.x), min(low.y, p.y)}
		high = place{max(high.x, p.x), max(high.y, p.y)}
	}
	const side, margin = 720, 40
	scale := side / max(high.x-low.x, high.y-low.y, 1e-9)
	var path, cities []byte
	for _, city := range tour {
		x := margin + scale*(places[city].x-low.x)
		y := margin + scale*(high.y-places[city].y)
		path = fmt.Appendf(path, "%.1f,%.1f ", x, y)
		cities = fmt.Appendf(cities, `<circle cx="%.1f" cy="%.1f" r="4"/><text x="%[1]f" y="%[2]f" dx="6" dy="-6">%d</text>`+"\n", x, y, city+1)
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %.0f %.0f" font-family="sans-serif" font-size="13">
<rect width="100%%" height="100%%" fill="white"/>
<polygon points="%s" fill="none" stroke="steelblue" stroke-width="2"/>
%s</svg>
`, 2*margin+scale*(high.x-low.x), 2*margin+scale*(high.y-low.y), path, cities)
}
