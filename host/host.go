// Package host keeps one connection to a broker, and runs jobs' guests in slots. It serves the javelin command and
// package client; researchers don't import it.
//
// Every decision about jobs and slots is made by a passive [schedule.Scheduler]. This package is the loops around it:
// one for the connection, one for the clock, and one for each slot, download and transfer. Each loop reports what
// happened through Host.update, which then carries out the scheduler's effects without waiting for anything.
package host

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/protocol/membership"
	"github.com/javelin/javelin/internal/schedule"
	"github.com/javelin/javelin/internal/slot/sandbox"
	"github.com/javelin/javelin/internal/storage/guestcache"
	"github.com/javelin/javelin/internal/storage/treecache"
	"github.com/javelin/javelin/internal/transport/fetch"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/transport/neighbour"
	"github.com/javelin/javelin/internal/transport/peer"
	"github.com/javelin/javelin/internal/ui/metrics"
)

// Config is what a Host needs.
type Config struct {
	Terms
	// Dir is for this host alone. The caller locks it.
	Dir     string
	Invite  string
	Log     *slog.Logger
	Metrics *metrics.Registry
	// Compiled, unless empty, keeps what the wasm runner compiles, for a host whose Dir doesn't last.
	Compiled string
	// Trees, unless empty, is likewise for what commands are sent. The caller locks it.
	Trees string
	// TrustsSandbox spares the start the trial of the sandbox for commands, which CheckNativeCommands then makes.
	TrustsSandbox bool
	// KeepsNoChunks spares the disk those of commands' trees, for a host whose broker is beside it.
	KeepsNoChunks bool
	// FetchesAhead, unless nil, is called whenever the host fetches data ahead of a long read.
	FetchesAhead func()
	// Start, unless nil, replaces the sandbox.
	Start func(ctx context.Context, spec sandbox.Spec, show func(text []byte)) (sandbox.Slot, error)
	// Caches, unless nil, replace those in Dir.
	Caches *Caches
	// Names, unless nil, is the host's identity. The host then joins only the broker that Names prefers.
	Names *bns.Client
}

// Host is a member that lends slots.
type Host struct {
	names      *bns.Client
	instance   string    // for its greetings
	began      time.Time // the scheduler's times count from here
	counters   counters
	workers    sync.WaitGroup // the clock, slots, downloads and transfers
	alarmMoved chan struct{}  // tells keepTime
	// rankBytesByBroker counts both directions.
	rankBytesByBroker atomic.Uint64

	// New sets these for good.
	guests     *guestcache.Store
	data       fetch.Cache
	peers      *peer.Net
	neighbours *neighbour.Exchange

	// Adjust changes these and the config's Terms, under the lock.
	config Config
	trees  *treecache.Cache // nil until the host has been allowed commands
	// whyNoNativeCommands is set if the volunteer allows them, and the host can't confine them.
	whyNoNativeCommands string

	// Run's goroutine owns this.
	everJoined bool

	mu         sync.Mutex
	scheduler  *schedule.Scheduler
	jobs       map[*schedule.Job]*jobFiles
	slots      map[*schedule.Slot]*slotProcess
	dying      map[*slotProcess]bool // killed, and not yet gone
	working    context.Context       // ends the workers, after the host has handed back its work
	uplink     *uplink               // nil while the host has no broker
	trouble    string                // why it has none
	alarm      time.Duration         // when the scheduler is next due, or zero
	handedBack chan struct{}         // closed while the scheduler has handed back all work
	face       membership.Face       // as the latest broker has told it
	// interrupt ends the connection, or the wait for one, so that the host says a new Hello.
	interrupt context.CancelFunc
	// brokerKnowsNoPause says that the latest broker is of release 1.
	brokerKnowsNoPause bool
	endedSlotsCPU      time.Duration
	lastSigned         *signedGuest
	contributed        Contributions
	rankLinks          rankLinks
	filled             []filledOutlet // since the lock was taken
}

// New chooses a runner and enrols the host, waiting for the BNS if it must.
func New(ctx context.Context, config Config) (*Host, error) {
	if config.Start == nil {
		config.Start = sandbox.Start
	}
	h := &Host{
		names:       config.Names,
		instance:    strconv.FormatUint(rand.Uint64(), 16),
		began:       time.Now(),
		alarmMoved:  make(chan struct{}, 1),
		config:      config,
		jobs:        map[*schedule.Job]*jobFiles{},
		slots:       map[*schedule.Slot]*slotProcess{},
		dying:       map[*slotProcess]bool{},
		handedBack:  make(chan struct{}),
		interrupt:   func() {},
		contributed: Contributions{},
	}
	h.data.Log = config.Log
	h.scheduler = schedule.New(schedule.Config{Seed: rand.Uint64(), CheckSignature: h.checkSignature})

	// Terms that can't be met must fail before the invite is spent.
	ready, err := h.prepare(ctx, config.Terms)
	if err != nil {
		return nil, err
	}
	if h.names == nil {
		h.names, err = enrol(ctx, config)
		if err != nil {
			return nil, err
		}
	}
	h.guests = ready.caches.guests
	h.data.Store = ready.caches.data
	h.peers = peer.New(h.names.Member)
	h.peers.Handle(peer.Ranks, h.acceptRanks)
	h.neighbours = neighbour.New(h.peers, h.supplyNeighbour)
	h.data.Neighbours = h.neighbours
	h.adopt(ready)
	h.register(config.Metrics)
	return h, nil
}

func enrol(ctx context.Context, config Config) (*bns.Client, error) {
	return bns.Enrol(ctx, bns.Enrolment{
		Invite: config.Invite,
		Role:   identity.Host,
		Name:   config.Name,
		Route:  config.Route,
		File:   filepath.Join(config.Dir, "host.json"),
		Log:    config.Log,
	})
}

// Platform is that of the guests that this host runs.
func (h *Host) Platform() string { return h.config.Runner.Platform() }

// Run lends slots until ctx ends, and then hands back their work. It fails only
// if the network refuses this host for good. It may be run again.
func (h *Host) Run(ctx context.Context) error {
	working, endWorkers := context.WithCancel(context.WithoutCancel(ctx))
	h.mu.Lock()
	h.working = working
	h.mu.Unlock()
	h.workers.Go(func() { h.keepTime(working) })

	err := h.stayConnected(ctx)

	h.update(func(now time.Duration) {
		h.scheduler.Reset(now)
		h.alarm = 0
		h.trouble = ""
	})
	endWorkers()
	h.peers.Close()
	h.workers.Wait()
	return err
}

// Drain has the host take no more work, for good. The channel closes when its running leaves have finished.
func (h *Host) Drain() (drained <-chan struct{}) {
	h.update(func(time.Duration) {
		h.scheduler.Drain()
		drained = h.handedBack
	})
	return drained
}
