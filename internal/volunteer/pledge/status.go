package pledge

import "maps"

// Status is what a host is doing. Its JSON is public.
type Status struct {
	Name   string `json:"name"`
	ID     string `json:"id"`
	Runner string `json:"runner"`
	// Broker is empty while it has none.
	Broker string `json:"broker"`
	// Jobs are those that have slots.
	Jobs        []Job         `json:"jobs"`
	Contributed Contributions `json:"contributed"`
	// Trouble is why it has no broker, or can't run a job that it has been given.
	Trouble string `json:"-"`
}

// Job is a host's part in one. The researcher is the one who signed its program.
type Job struct {
	Program    string `json:"program"`
	Researcher string `json:"researcher"`
	Slots      int    `json:"slots"`
	Busy       int    `json:"busy"`
}

// Contribution is work done, whether or not another host finished it first.
type Contribution struct {
	Leaves  uint64  `json:"leaves"`
	Seconds float64 `json:"seconds"`
}

// Contributions are by researcher.
type Contributions map[string]Contribution

// Add counts more for a researcher.
func (c Contributions) Add(researcher string, more Contribution) {
	const most = 1000
	if _, known := c[researcher]; !known && len(c) >= most {
		researcher = "(others)"
	}
	c[researcher] = Contribution{c[researcher].Leaves + more.Leaves, c[researcher].Seconds + more.Seconds}
}

// With returns the sum of both.
func (c Contributions) With(more Contributions) Contributions {
	sum := Contributions{}
	maps.Copy(sum, c)
	for researcher, contribution := range more {
		sum.Add(researcher, contribution)
	}
	return sum
}

// Total is over all researchers, in whole milliseconds so that their order doesn't matter.
func (c Contributions) Total() (sum Contribution) {
	var ms int64
	for _, one := range c {
		sum.Leaves, ms = sum.Leaves+one.Leaves, ms+int64(one.Seconds*1000)
	}
	sum.Seconds = float64(ms) / 1000
	return sum
}
