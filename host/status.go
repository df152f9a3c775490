package host

import (
	"cmp"
	"maps"
	"time"

	"github.com/javelin/javelin/internal/plain"
)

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

func (c Contributions) add(researcher string, more Contribution) {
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
		sum.add(researcher, contribution)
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

// Status may be called at any time.
func (h *Host) Status() Status {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := Status{Name: h.label(), ID: h.names.Member.ID, Runner: string(h.config.Runner), Contributed: maps.Clone(h.contributed), Trouble: cmp.Or(h.trouble, "it is connecting")}
	if h.uplink != nil {
		s.Broker, s.Trouble = h.names.Broker(), ""
	}
	for _, j := range h.jobs {
		job := Job{Program: plain.Line(j.name, 64), Researcher: j.researcher}
		for _, slot := range h.slots {
			if slot.job == j {
				if job.Slots++; slot.busy() {
					job.Busy++
				}
			}
		}
		if job.Slots > 0 {
			s.Jobs = append(s.Jobs, job)
		} else if j.trouble != "" && h.uplink != nil {
			s.Trouble = "it can't run " + job.Program + ": " + j.trouble
		}
	}
	return s
}

// count takes in a busy slot's call, and tells the crew how long that has worked.
func (h *Host) count(s *slot, leaves uint64, reports bool) (busy time.Duration) {
	worked := h.now() - s.repliedAt
	if share := h.config.Share; share > 0 {
		worked = worked / 100 * time.Duration(share)
	}
	h.leaves.Add(float64(leaves))
	h.contributed.add(s.job.researcher, Contribution{leaves, worked.Seconds()})
	if s.worked += worked; reports {
		busy, s.worked = s.worked, 0
	}
	return busy
}
