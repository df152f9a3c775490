package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/javelin/javelin/internal/protocol/wire"
)

// Traffic adds a counter of hosts' bytes, by kind and route, that is read at each scrape. Its name must end in _total.
func (r *Registry) Traffic(name, help string, read func() wire.Traffic) {
	series := func(kind, route string, pick func(wire.Traffic) uint64) {
		labels := prometheus.Labels{"kind": kind, "route": route}
		options := prometheus.CounterOpts{Namespace: "javelin", Name: name, Help: help, ConstLabels: labels}
		r.registry.MustRegister(prometheus.NewCounterFunc(options, func() float64 { return float64(pick(read())) }))
	}
	series("data", "direct", func(t wire.Traffic) uint64 { return t.DataDirect })
	series("data", "broker", func(t wire.Traffic) uint64 { return t.DataByBroker })
	series("ranks", "direct", func(t wire.Traffic) uint64 { return t.RanksDirect })
	series("ranks", "broker", func(t wire.Traffic) uint64 { return t.RanksByBroker })
}
