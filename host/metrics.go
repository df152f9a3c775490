package host

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/javelin/javelin/internal/ui/metrics"
)

type counters struct {
	leaves, crashes, connections prometheus.Counter
}

func (h *Host) register(r *metrics.Registry) {
	gauge := func(name, help string, read func() int) {
		r.Gauge(name, help, func() int {
			h.mu.Lock()
			defer h.mu.Unlock()
			return read()
		})
	}
	gauge("host_slots", "Slots lent.", func() int { return h.config.Slots })
	gauge("host_slots_started", "Slots with a process, busy or warm.", h.scheduler.StartedSlots)
	gauge("host_slots_busy", "Slots that hold a piece.", h.scheduler.BusySlots)
	gauge("host_connected", "1 while the host has a broker.", func() int {
		if h.uplink == nil {
			return 0
		}
		return 1
	})
	gauge("host_data_bytes", "Disk taken by cached data.", func() int { return int(h.data.Size()) })
	h.data.Fetched = r.Counter("host_data_fetched_bytes_total", "Data fetched from brokers.")
	r.Traffic("host_traffic_bytes_total", "Data received, and ranks' messages sent and received.", h.traffic)
	h.counters.leaves = r.Counter("host_leaves_total", "Leaves computed.")
	h.counters.crashes = r.Counter("host_slot_crashes_total", "Slots that ended by their guest's doing.")
	h.counters.connections = r.Counter("host_connections_total", "Times that the host has joined a broker.")
}
