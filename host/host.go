// Package host is the volunteer's agent: it keeps one connection to a broker and
// runs jobs' guests in slots. It serves the javelin command and package client;
// researchers don't import it.
package host

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/sandbox"
	"github.com/javelin/javelin/internal/storage/guestcache"
	"github.com/javelin/javelin/internal/transport/fetch"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/ui/metrics"
	"github.com/javelin/javelin/internal/volunteer/pledge"
)

const (
	// When the host stops, a slot has leaveWithin to hand back its work, and the broker as long to take it.
	leaveWithin = time.Second
	// refreshEvery is how often a connected host calls on the name service, which renews its certificate.
	refreshEvery = 24 * time.Hour
)

// Config is what a Host needs.
type Config struct {
	pledge.Terms
	// Dir is for this host alone. The caller locks it.
	Dir     string
	Invite  string
	Log     *slog.Logger
	Metrics *metrics.Registry
	// Compiled, unless empty, keeps what the wasm runner compiles, for a host whose Dir doesn't last.
	Compiled string
	// Start, unless nil, replaces the sandbox.
	Start func(ctx context.Context, spec sandbox.Spec, show func(text []byte)) (sandbox.Slot, error)
	// Caches, unless nil, replace those in Dir.
	Caches *Caches
	// Names, unless nil, is its identity. It then joins only the broker that Names prefers.
	Names *bns.Client
}

// Host is an enrolled agent.
type Host struct {
	config  Config
	names   *bns.Client
	guests  *guestcache.Store
	data    fetch.Cache
	began   time.Time
	workers sync.WaitGroup // slots and downloads
	wake    chan struct{}  // tells keepTime that alarm has moved

	triedToJoin, everJoined bool // Run's goroutine owns these

	leaves, crashes, connections prometheus.Counter

	mu                 sync.Mutex
	life               context.Context // ends the workers
	uplink             *uplink         // nil while disconnected
	lostAt             time.Duration
	jobs               []*job
	slots              []*slot
	serial             int
	alarm              time.Duration // zero if nothing is due
	vetted             *vetted
	contributed        pledge.Contributions
	trouble            string // why it has no broker
	stopping, draining bool
	drained            chan struct{} // closed when a stopping host has handed everything back
}

// New chooses a runner and enrols the host, waiting for the BNS if it must.
func New(ctx context.Context, config Config) (h *Host, err error) {
	if config.Start == nil {
		config.Start = sandbox.Start
	}
	h = &Host{config: config, began: time.Now(), wake: make(chan struct{}, 1), drained: make(chan struct{}), contributed: pledge.Contributions{}}
	h.data.Log, h.names = config.Log, config.Names
	if err = h.Adjust(ctx, config.Terms); err == nil && h.names == nil {
		h.names, err = bns.Enrol(ctx, bns.Enrolment{
			Invite: config.Invite, Role: identity.Host, Name: config.Name, Route: config.Route, File: filepath.Join(config.Dir, "host.json"), Log: config.Log,
		})
	}
	if err != nil {
		return nil, err
	}
	h.register(config.Metrics)
	return h, nil
}

// Platform is that of the guests that this host runs.
func (h *Host) Platform() string { return h.config.Runner.Platform() }

// Run lends slots until ctx ends, and then hands back their work. It fails only
// if the network refuses this host for good. It may be run again.
func (h *Host) Run(ctx context.Context) error {
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	h.do(func() { h.life, h.triedToJoin = life, false })
	defer h.reset()
	defer h.workers.Wait()
	defer end()
	h.workers.Go(func() { h.keepTime(life) })
	return h.stayConnected(ctx)
}

func (h *Host) reset() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.slots = nil
	h.endJobs()
	if h.life, h.alarm, h.trouble = nil, 0, ""; h.draining {
		h.noteDrained()
	} else {
		h.stopping, h.drained = false, make(chan struct{})
	}
}

// Drain has the host take no more work, for good. The channel closes when its running leaves have finished.
func (h *Host) Drain() (drained <-chan struct{}) {
	h.do(func() {
		h.draining, drained = true, h.drained
		if h.stop(0); h.uplink != nil {
			h.uplink.out.Put(wire.FromHost{Leaving: true})
		}
		h.noteDrained()
	})
	return drained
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
