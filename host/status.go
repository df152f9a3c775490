package host

import (
	"cmp"
	"maps"
	"time"

	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/volunteer/pledge"
)

// Status may be called at any time.
func (h *Host) Status() pledge.Status {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := pledge.Status{Name: h.label(), ID: h.names.Member.ID, Runner: string(h.config.Runner), Contributed: maps.Clone(h.contributed), Trouble: cmp.Or(h.trouble, "it is connecting")}
	if h.uplink != nil {
		s.Broker, s.Trouble = h.names.Broker(), ""
	}
	for _, j := range h.jobs {
		job := pledge.Job{Program: plain.Line(j.name, 64), Researcher: j.researcher}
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
	h.contributed.Add(s.job.researcher, pledge.Contribution{Leaves: leaves, Seconds: worked.Seconds()})
	if s.worked += worked; reports {
		busy, s.worked = s.worked, 0
	}
	return busy
}
