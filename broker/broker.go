// Package broker admits hosts, takes clients' jobs, is those jobs' home, and lends its hosts to other brokers' jobs.
// It serves the javelin command and package client; researchers don't import it.
//
// This package has the connections, the disk and the clock. Every decision is package dispatch's; see decide.go.
package broker

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/cluster/roster"
	"github.com/javelin/javelin/internal/dispatch"
	"github.com/javelin/javelin/internal/home"
	"github.com/javelin/javelin/internal/jobkind"
	"github.com/javelin/javelin/internal/protocol/membership"
	"github.com/javelin/javelin/internal/storage/chunk"
	"github.com/javelin/javelin/internal/storage/credit"
	"github.com/javelin/javelin/internal/storage/guestcache"
	"github.com/javelin/javelin/internal/storage/journal"
	"github.com/javelin/javelin/internal/storage/statedir"
	"github.com/javelin/javelin/internal/transport/fetch"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/transport/link"
	"github.com/javelin/javelin/internal/transport/ratelimit"
	"github.com/javelin/javelin/internal/ui/metrics"
)

// guestCache bounds the programs on disk, in bytes.
const guestCache = 4 << 30

// Quota bounds what one researcher has on a broker.
type Quota = home.Quota

// Config is what a Broker needs.
type Config struct {
	Dir      string
	Invite   string
	Listener *link.Listener
	// Route is how the broker dials other servers. The zero value is the machine's own network.
	Route    link.Route
	Roster   roster.Config
	MaxHosts int
	// Timeout is the silence after which a member counts as dead.
	Timeout time.Duration
	// Grace is how long a job outlasts its client's connection.
	Grace time.Duration
	// Keep is how long a named job outlasts its client and its last progress.
	Keep time.Duration
	// DataDisk bounds the data on disk, and ResourceMemory the named resources in memory, in bytes.
	DataDisk, ResourceMemory int64
	Quota                    Quota
	// Volatile says that Dir won't outlast the process, so nothing need be synced to disk.
	Volatile bool
	Log      *slog.Logger
	Metrics  *metrics.Registry
}

// Broker answers on its Listener, and needs Run to be listed and to keep time.
type Broker struct {
	config     Config
	clock      *clock
	folderLock io.Closer
	names      *bns.Client
	roster     *roster.Roster
	counts     counters

	// These are safe for concurrent use.
	journal              *journal.Journal
	guests               *guestcache.Store
	pins                 pins
	data                 fetch.Cache
	peers                peers
	past                 *pastJobs
	traffic              trafficBook
	downloads, transfers *ratelimit.Queue
	// readers has an element for each reading that is under way.
	readers chan struct{}
	// saveWanted and readsWanted each wake one goroutine, and alarm wakes Run.
	saveWanted, readsWanted chan struct{}
	alarm                   *time.Timer
	// claiming keeps a client from claiming data between the decision to release it and the release.
	claiming sync.Mutex

	// mu guards the rest. Nothing that holds it touches the disk or the network.
	mu      sync.Mutex
	core    *dispatch.Dispatcher
	credit  *credit.Book
	logs    heldLogs
	reads   []jobkind.Read
	uplinks map[*dispatch.Parent]*uplink
	// alarmAt is the time for which the alarm was last set.
	alarmAt time.Duration
	// dataArrived is closed, and replaced, when a client has sent a chunk.
	dataArrived chan struct{}
}

// New enrols the broker, waiting for the BNS if it must.
func New(ctx context.Context, config Config) (*Broker, error) {
	folderLock, err := statedir.Lock(config.Dir, "broker")
	if err != nil {
		return nil, err
	}
	b := &Broker{
		config:      config,
		folderLock:  folderLock,
		downloads:   ratelimit.NewQueue(downloads, downloadTurn),
		transfers:   ratelimit.NewQueue(transfers, transferTurn),
		readers:     make(chan struct{}, maxReaders),
		saveWanted:  make(chan struct{}, 1),
		readsWanted: make(chan struct{}, 1),
		alarm:       time.NewTimer(0),
		uplinks:     map[*dispatch.Parent]*uplink{},
		dataArrived: make(chan struct{}),
	}
	if err := b.start(ctx); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	config.Listener.Offer(link.Service{Member: b.names.Member, Handle: b.handle, Refused: b.refusedGreeting})
	return b, nil
}

func (b *Broker) start(ctx context.Context) (err error) {
	config := &b.config
	b.names, err = bns.Enrol(ctx, bns.Enrolment{
		Invite: config.Invite,
		Role:   identity.Broker,
		Name:   config.Roster.Advertise,
		Route:  config.Route,
		File:   filepath.Join(config.Dir, "broker.json"),
		Log:    config.Log,
	})
	if err != nil {
		return err
	}
	if err := b.openStores(); err != nil {
		return err
	}

	b.clock = newClock()
	b.core = dispatch.New(dispatch.Config{
		ID:             b.names.Member.ID,
		Secondary:      config.Roster.Secondary,
		MaxHosts:       config.MaxHosts,
		Grace:          config.Grace,
		Keep:           config.Keep,
		Quota:          config.Quota,
		ResourceMemory: config.ResourceMemory,
		Clock:          b.clock,
		Seed:           rand.Uint64(),
		Credit:         b.credit,
		Log:            b.logs.logger(config.Log.Handler()),
	})
	// No other goroutine has the core yet, so it may read the disk.
	if err := b.core.Recover(b.journal, b.pinStoredGuest); err != nil {
		return err
	}
	b.registerCounters(config.Metrics)
	b.registerGauges(config.Metrics)
	b.save() // no client is let back into a job until its new life is stored

	b.roster, err = roster.New(config.Roster, roster.Broker{Dir: config.Dir, Names: b.names, Room: b.room, Log: config.Log})
	return err
}

func (b *Broker) openStores() (err error) {
	dir := b.config.Dir
	b.guests, err = guestcache.Open(filepath.Join(dir, "broker-guests"), guestCache)
	if err != nil {
		return err
	}
	b.data.Log = b.config.Log
	b.data.Store, err = chunk.Open(filepath.Join(dir, "broker-data"), b.config.DataDisk)
	if err != nil {
		return err
	}
	b.credit, err = credit.Load(dir)
	if err != nil {
		return err
	}
	if err := b.loadHistory(); err != nil {
		return err
	}
	b.journal, err = journal.Open(dir, b.config.Volatile)
	return err
}

// Close releases the folder.
func (b *Broker) Close() (err error) {
	b.alarm.Stop()
	if b.journal != nil {
		err = b.journal.Close()
	}
	return errors.Join(err, b.folderLock.Close())
}

// Listed is closed once the BNS lists this broker.
func (b *Broker) Listed() <-chan struct{} { return b.roster.Listed() }

// Address is the broker's own, as members know it.
func (b *Broker) Address() string { return b.roster.Address() }

// Names is the broker's own way into its network.
func (b *Broker) Names() *bns.Client { return b.names }

// About is what the operator says about the network. The caller must not change it.
func (b *Broker) About() membership.About { return b.roster.About() }

// Check fails while the broker can't take jobs further.
func (b *Broker) Check() error {
	if b.gauges().DiskFails {
		return errors.New("the journal can't be written")
	}
	return nil
}

// Run returns when ctx ends, or the BNS refuses the broker for good.
func (b *Broker) Run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return b.roster.Run(ctx) })
	lend := b.lendToAll
	if b.config.Roster.Secondary {
		lend = b.lendToOne
	}
	var workers sync.WaitGroup
	for _, work := range []func(context.Context){lend, b.keepTime, b.keepSaving, b.keepReading, b.keepCredit, b.keepHistory, b.keepStores} {
		workers.Go(func() { work(ctx) })
	}
	workers.Wait()
	return group.Wait()
}

func (b *Broker) keepTime(ctx context.Context) {
	ticker := time.NewTicker(dispatch.TickEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			b.enforceVerdicts()
			about := b.About()
			b.decide(func(core *dispatch.Dispatcher) {
				core.SetAbout(about)
				core.Tick()
			})
		case <-b.alarm.C:
			b.decide(func(core *dispatch.Dispatcher) {
				b.alarmAt = 0
				core.Alarm()
			})
		}
	}
}

func (b *Broker) room() int { return ask(b, (*dispatch.Dispatcher).Room) }

// pause waits, and reports whether ctx still runs.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
