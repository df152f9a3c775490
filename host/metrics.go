package host

import (
	"github.com/javelin/javelin/internal/ui/metrics"
)

func (h *Host) register(r *metrics.Registry) {
	locked := func(read func() int) func() int {
		return func() int {
			h.mu.Lock()
			defer h.mu.Unlock()
			return read()
		}
	}
	count := func(counts func(*slot) bool) func() int {
		return locked(func() (n int) {
			for _, s := range h.slots {
				if counts(s) {
					n++
				}
			}
			return n
		})
	}
	r.Gauge("host_slots", "Slots lent.", locked(func() int { return h.config.Slots }))
	r.Gauge("host_slots_started", "Slots with a process, busy or warm.", count(func(*slot) bool { return true }))
	r.Gauge("host_slots_busy", "Slots that hold a piece.", count((*slot).busy))
	r.Gauge("host_connected", "1 while the host has a broker.", locked(func() int {
		if h.uplink == nil {
			return 0
		}
		return 1
	}))
	r.Gauge("host_data_bytes", "Disk taken by cached data.", locked(func() int { return int(h.data.Size()) }))
	h.data.Fetched = r.Counter("host_data_fetched_bytes_total", "Data fetched from brokers.")
	h.leaves = r.Counter("host_leaves_total", "Leaves computed.")
	h.crashes = r.Counter("host_slot_crashes_total", "Slots that ended by their guest's doing.")
	h.connections = r.Counter("host_connections_total", "Times that the host has joined a broker.")
}
