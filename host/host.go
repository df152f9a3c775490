// Package host is the volunteer's agent: it keeps one connection to a broker and
// runs jobs' guests in slots. It serves the javelin command and package client;
// researchers don't import it.
package host

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/blob"
	"github.com/javelin/javelin/internal/chunk"
	"github.com/javelin/javelin/internal/fetch"
	"github.com/javelin/javelin/internal/identity"
	"github.com/javelin/javelin/internal/metrics"
	"github.com/javelin/javelin/internal/sandbox"
	"github.com/javelin/javelin/internal/statedir"
)

const (
	guestCache = 1 << 30
	// When the host stops, a slot has leaveWithin to hand back its work, and the broker as long to take it.
	leaveWithin = time.Second
)

// Config is what a Host needs.
type Config struct {
	Dir    string
	Invite string
	Name   string
	Slots  int
	Runner sandbox.Runner
	// Memory is each slot's limit, in bytes. A job that needs more may have up to MaxMemory.
	Memory, MaxMemory int64
	Log               *slog.Logger
	Metrics           *metrics.Registry
	// DataDisk bounds the cache of researchers' data, in bytes.
	DataDisk int64
	// Compiled, unless empty, keeps what the wasm runner compiles, for a host whose Dir doesn't last.
	Compiled string
	// Start, unless nil, replaces the sandbox, for a benchmark of more hosts than a machine has processes.
	Start func(ctx context.Context, spec sandbox.Spec, show func(text []byte)) (sandbox.Slot, error)
}

// Host is an enrolled agent.
type Host struct {
	config  Config
	lock    io.Closer
	names   *bns.Client
	guests  *blob.Store
	data    fetch.Cache
	began   time.Time
	workers sync.WaitGroup // slots and downloads
	wake    chan struct{}  // tells keepTime that alarm has moved

	triedToJoin bool // Run's goroutine owns it

	leaves, crashes, connections prometheus.Counter

	mu       sync.Mutex
	life     context.Context // ends the workers
	uplink   *uplink         // nil while disconnected
	lostAt   time.Duration
	jobs     []*job
	slots    []*slot
	serial   int
	alarm    time.Duration // zero if nothing is due
	stopping bool
	drained  chan struct{} // closed when a stopping host has handed everything back
}

// New chooses a runner and enrols the host, waiting for the BNS if it must.
func New(ctx context.Context, config Config) (h *Host, err error) {
	var reason string
	if config.Runner, reason, err = sandbox.Choose(ctx, config.Runner); err != nil {
		return nil, err
	}
	if reason != "" {
		config.Log.Warn("using the slower wasm runner, because the native one can't confine guests here", "cause", reason)
	}
	if config.Start == nil {
		config.Start = sandbox.Start
	}
	config.MaxMemory = max(config.Memory, config.MaxMemory)
	h = &Host{config: config, began: time.Now(), wake: make(chan struct{}, 1), drained: make(chan struct{})}
	if h.lock, err = statedir.Lock(config.Dir, "host"); err != nil {
		return nil, err
	}
	h.names, err = bns.Enrol(ctx, bns.Enrolment{Invite: config.Invite, Role: identity.Host, File: filepath.Join(config.Dir, "host.json"), Log: config.Log})
	if err == nil {
		h.guests, err = blob.Open(filepath.Join(config.Dir, "host-guests"), guestCache)
	}
	if h.data.Log = config.Log; err == nil {
		h.data.Store, err = chunk.Open(filepath.Join(config.Dir, "host-data"), config.DataDisk)
	}
	if err != nil {
		return nil, errors.Join(err, h.Close())
	}
	h.register(config.Metrics)
	return h, nil
}

// Close releases the folder.
func (h *Host) Close() error { return h.lock.Close() }

// Platform is that of the guests that this host runs.
func (h *Host) Platform() string { return h.config.Runner.Platform() }

// Run lends slots until ctx ends, and then hands back their work. It fails only
// if the network refuses this host for good.
func (h *Host) Run(ctx context.Context) error {
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	h.life = life
	defer h.workers.Wait()
	defer end()
	h.workers.Go(func() { h.keepTime(life) })
	return h.stayConnected(ctx)
}

func (h *Host) now() time.Duration { return time.Since(h.began) }

// do runs an event under the lock, and then all that follows from it.
func (h *Host) do(event func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	event()
	h.settle()
}

// keepTime sleeps until the alarm. An idle host has none.
func (h *Host) keepTime(ctx context.Context) {
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
			h.do(func() { h.alarm = 0 })
		case <-h.wake:
			h.mu.Lock()
			timer.Reset(h.alarm - h.now())
			h.mu.Unlock()
		}
	}
}

// wakeAt makes the host settle at t, unless that is zero.
func (h *Host) wakeAt(t time.Duration) {
	if t == 0 || h.alarm != 0 && h.alarm <= t {
		return
	}
	h.alarm = t
	select {
	case h.wake <- struct{}{}:
	default:
	}
}

func (h *Host) register(r *metrics.Registry) {
	count := func(counts func(*slot) bool) func() int {
		return func() (n int) {
			h.mu.Lock()
			defer h.mu.Unlock()
			for _, s := range h.slots {
				if counts(s) {
					n++
				}
			}
			return n
		}
	}
	r.Gauge("host_slots", "Slots lent.", func() int { return h.config.Slots })
	r.Gauge("host_slots_started", "Slots with a process, busy or warm.", count(func(*slot) bool { return true }))
	r.Gauge("host_slots_busy", "Slots that hold a piece.", count((*slot).busy))
	r.Gauge("host_connected", "1 while the host has a broker.", func() int {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.uplink == nil {
			return 0
		}
		return 1
	})
	r.Gauge("host_data_bytes", "Disk taken by cached data.", func() int { return int(h.data.Size()) })
	h.data.Fetched = r.Counter("host_data_fetched_bytes_total", "Data fetched from brokers.")
	h.leaves = r.Counter("host_leaves_total", "Leaves computed.")
	h.crashes = r.Counter("host_slot_crashes_total", "Slots that ended by their guest's doing.")
	h.connections = r.Counter("host_connections_total", "Times that the host has joined a broker.")
}
