// Package metrics gives a process's roles one Prometheus page.
package metrics

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// Registry holds the metrics of one process, all named javelin_*.
type Registry struct{ registry *prometheus.Registry }

// New returns an empty registry.
func New() *Registry { return &Registry{prometheus.NewRegistry()} }

// Counter adds a counter. Its name must end in _total.
func (r *Registry) Counter(name, help string) prometheus.Counter {
	return r.Counters(name, help).WithLabelValues()
}

// Counters adds a counter with labels, whose values must come from a fixed set.
func (r *Registry) Counters(name, help string, labels ...string) *prometheus.CounterVec {
	c := prometheus.NewCounterVec(prometheus.CounterOpts{Namespace: "javelin", Name: name, Help: help}, labels)
	r.registry.MustRegister(c)
	return c
}

// Durations adds a histogram, from 100 µs to some seconds. Its name must end in _seconds.
func (r *Registry) Durations(name, help string) prometheus.Histogram {
	h := prometheus.NewHistogram(prometheus.HistogramOpts{
		Namespace: "javelin", Name: name, Help: help,
		Buckets: prometheus.ExponentialBuckets(1e-4, 4, 9),
	})
	r.registry.MustRegister(h)
	return h
}

// Gauge adds a figure that is read at each scrape.
func (r *Registry) Gauge(name, help string, read func() int) {
	r.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Namespace: "javelin", Name: name, Help: help},
		func() float64 { return float64(read()) }))
}

// Handler serves the metrics, to which it adds the process's and the Go runtime's own. Call it once.
func (r *Registry) Handler() http.Handler {
	r.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(r.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8})
}

// Alive serves /healthz.
func Alive(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

// Bind binds the address of --web.
func Bind(ctx context.Context, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; give --web a free address, such as 127.0.0.1:7480", err)
	}
	return listener, nil
}

// Page is a client's bound address for /metrics and /healthz.
type Page struct {
	listener net.Listener
	metrics  http.Handler
}

// Listen binds address.
func (r *Registry) Listen(ctx context.Context, address string) (*Page, error) {
	listener, err := Bind(ctx, address)
	return &Page{listener, r.Handler()}, err
}

// URL is where the metrics are.
func (p *Page) URL() string { return "http://" + p.listener.Addr().String() + "/metrics" }

// Run serves until ctx ends.
func (p *Page) Run(ctx context.Context) error {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", p.metrics)
	mux.HandleFunc("GET /healthz", Alive)
	server := &http.Server{Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute}
	stopWatching := context.AfterFunc(ctx, func() { _ = server.Close() })
	defer stopWatching()
	if err := server.Serve(p.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
