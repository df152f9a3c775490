package host

import "maps"

// maxResearchers bounds the names in Contributions. Work for any more is counted under one name.
const maxResearchers = 1000

// Contribution is work done, whether or not another host finished it first.
type Contribution struct {
	Leaves  uint64  `json:"leaves"`
	Seconds float64 `json:"seconds"`
}

// Contributions are by researcher.
type Contributions map[string]Contribution

// Add counts more for a researcher.
func (c Contributions) Add(researcher string, more Contribution) {
	sum, known := c[researcher]
	if !known && len(c) >= maxResearchers {
		researcher = "(others)"
		sum = c[researcher]
	}
	sum.Leaves += more.Leaves
	sum.Seconds += more.Seconds
	c[researcher] = sum
}

// With returns the sum of c and more, and changes neither.
func (c Contributions) With(more Contributions) Contributions {
	sum := Contributions{}
	maps.Copy(sum, c)
	for researcher, contribution := range more {
		sum.Add(researcher, contribution)
	}
	return sum
}

// Total is over all researchers. It adds whole milliseconds, so that their order doesn't matter.
func (c Contributions) Total() Contribution {
	var leaves uint64
	var milliseconds int64
	for _, one := range c {
		leaves += one.Leaves
		milliseconds += int64(one.Seconds * 1000)
	}
	return Contribution{Leaves: leaves, Seconds: float64(milliseconds) / 1000}
}
