//go:build linux

package bench

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/javelin/javelin/deque"
)

// plot draws efficiency against hosts as an SVG image.
func plot(curves []*curve) []byte {
	const left, right, top, bottom = 70.0, 610.0, 40.0, 300.0
	lowest, highest := 0.85, 1.0
	for _, c := range curves {
		lowest = min(lowest, math.Floor(20*slices.Min(c.efficiency[:]))/20)
		highest = max(highest, slices.Max(c.efficiency[:]))
	}
	x := func(size int) float64 { return left + (right-left)*float64(size)/float64(len(networkSizes)-1) }
	y := func(efficiency float64) float64 { return bottom - (bottom-top)*(efficiency-lowest)/(highest-lowest) }

	var svg bytes.Buffer
	draw := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	label := func(x, y float64, anchor, text string) {
		draw(`<text x="%.0f" y="%.0f" text-anchor="%s">%s</text>`, x, y, anchor, text)
	}
	draw(`<svg xmlns="http://www.w3.org/2000/svg" width="650" height="350" font-family="sans-serif" font-size="13">`)
	draw(`<rect width="650" height="350" fill="white"/>`)
	label(left, top-18, "start", "Simulated efficiency of a one-hour job")
	label((left+right)/2, bottom+40, "middle", "hosts")
	for step := 20; float64(step)/20 >= lowest; step-- {
		level := float64(step) / 20
		draw(`<path d="M%.0f %.0fH%.0f" stroke="#ddd"/>`, left, y(level), right)
		label(left-10, y(level)+4, "end", fmt.Sprintf("%.2f", level))
	}
	for i, hosts := range networkSizes {
		label(x(i), bottom+20, "middle", humanize.Comma(int64(hosts)))
	}
	for n, c := range curves {
		style := `fill="none" stroke-width="2" stroke="#0072b2"`
		if c.policy == deque.Deterministic {
			style = `fill="none" stroke-width="2" stroke="#d55e00"`
		}
		if c.churn > 0 {
			style += ` stroke-dasharray="6 4"`
		}
		points := ""
		for i, efficiency := range c.efficiency {
			points += fmt.Sprintf(" %.0f,%.1f", x(i), y(efficiency))
		}
		draw(`<polyline points="%s" %s/>`, points[1:], style)
		key := bottom - 16*float64(n+1)
		draw(`<path d="M%.0f %.0fh30" %s/>`, left+10, key, style)
		label(left+48, key+4, "start", c.String())
	}
	draw(`</svg>`)
	return svg.Bytes()
}
