// Package broker admits hosts, takes clients' jobs, is those jobs' home, and lends
// its hosts to other brokers' jobs. It
// serves the javelin command and package client; researchers don't import it.
package broker

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/cluster/members"
	"github.com/javelin/javelin/internal/cluster/roster"
	"github.com/javelin/javelin/internal/jobkind/resources"
	"github.com/javelin/javelin/internal/protocol/wire"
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

const (
	tickEvery  = 250 * time.Millisecond
	guestCache = 4 << 30
)

// Config is what a Broker needs.
type Config struct {
	Dir      string
	Invite   string
	Listener *link.Listener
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
	config Config
	lock   io.Closer
	names  *bns.Client
	guests *guestcache.Store
	data   fetch.Cache
	counts counters
	began  time.Time
	roster *roster.Roster

	journal   *journal.Journal
	wakeSaver chan struct{}
	downloads *ratelimit.Queue
	transfers *ratelimit.Queue

	mu      sync.Mutex
	hosts   map[string]*child // by ID
	lenders map[string]*child
	uplinks []*uplink
	clients int
	running []*job              // oldest first, with those that it relays
	homes   map[wire.JobID]*job // with those that have ended and are kept
	named   map[seriesKey]*series
	holders map[string]int // of data, and their connections
	recent  []ended
	credit  *credit.Book
	// peers are all connections, for when one is barred by a verdict that has yet to be enforced.
	peers    map[*link.Conn]identity.Peer
	enforced members.Verdicts
	values   *resources.Cache[cellKey]
	// dataArrived is closed, and replaced, when a client has sent a chunk.
	dataArrived chan struct{}

	// What the journal has yet to hear of.
	touched     map[*job]bool
	dropped     []wire.JobID
	pending     []pendingAnswer
	damaged     map[wire.JobID]bool
	diskTrouble string
}

// New enrols the broker, waiting for the BNS if it must.
func New(ctx context.Context, config Config) (b *Broker, err error) {
	b = &Broker{
		config: config, dataArrived: make(chan struct{}), wakeSaver: make(chan struct{}, 1), downloads: ratelimit.NewQueue(downloads, downloadTurn),
		transfers: ratelimit.NewQueue(transfers, transferTurn), holders: map[string]int{}, values: resources.NewCache[cellKey](config.ResourceMemory),
		hosts: map[string]*child{}, lenders: map[string]*child{}, peers: map[*link.Conn]identity.Peer{},
		homes: map[wire.JobID]*job{}, named: map[seriesKey]*series{}, touched: map[*job]bool{}, damaged: map[wire.JobID]bool{},
	}
	if b.lock, err = statedir.Lock(config.Dir, "broker"); err != nil {
		return nil, err
	}
	b.names, err = bns.Enrol(ctx, bns.Enrolment{Invite: config.Invite, Role: identity.Broker, Name: config.Roster.Advertise, File: filepath.Join(config.Dir, "broker.json"), Log: config.Log})
	if err == nil {
		b.guests, err = guestcache.Open(filepath.Join(config.Dir, "broker-guests"), guestCache)
	}
	if b.data.Log = config.Log; err == nil {
		b.data.Store, err = chunk.Open(filepath.Join(config.Dir, "broker-data"), config.DataDisk)
	}
	if err == nil {
		b.roster, err = roster.New(config.Roster, roster.Broker{Dir: config.Dir, Names: b.names, Room: b.room, Log: config.Log})
	}
	if err == nil {
		b.credit, err = credit.Load(config.Dir)
	}
	if err == nil {
		b.journal, err = journal.Open(config.Dir, config.Volatile)
	}
	if b.began, b.counts = time.Now(), b.register(config.Metrics); err == nil {
		b.locked(func() { err = b.recoverJobs() })
	}
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	config.Listener.Offer(link.Service{Member: b.names.Member, Handle: b.handle, Refused: b.refusedGreeting})
	return b, nil
}

// Close releases the folder.
func (b *Broker) Close() (err error) {
	if b.journal != nil {
		err = b.journal.Close()
	}
	return errors.Join(err, b.lock.Close())
}

// Listed is closed once the BNS lists this broker.
func (b *Broker) Listed() <-chan struct{} { return b.roster.Listed() }

// Address is the broker's own, as members know it.
func (b *Broker) Address() string { return b.roster.Address() }

// Names is the broker's own way into its network.
func (b *Broker) Names() *bns.Client { return b.names }

// Check fails while the broker can't take jobs further.
func (b *Broker) Check() (err error) {
	b.locked(func() {
		if b.diskTrouble != "" {
			err = errors.New("the journal can't be written")
		}
	})
	return err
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
	workers.Go(func() { lend(ctx) })
	workers.Go(func() { b.keepSaving(ctx) })
	workers.Go(func() { b.keepCredit(ctx) })
	for pause(ctx, tickEvery) {
		b.locked(b.tick)
	}
	workers.Wait()
	return group.Wait()
}

func (b *Broker) tick() {
	// By then a client that could bring a damaged job back has had its chance.
	if len(b.damaged) > 0 && b.now() > b.config.Keep {
		b.dropped = slices.AppendSeq(b.dropped, maps.Keys(b.damaged))
		clear(b.damaged)
	}
	b.enforce()
	for _, j := range b.homes {
		b.tickHome(j)
	}
	for _, j := range b.jobs() {
		if b.observe(j); j.relay != nil {
			b.tickRelay(j)
		}
	}
	b.rebalance()
	b.sendCensus()
	b.releaseData()
	b.values.Trim(b.now())
	b.saveNow()
}

// job returns a running job, or nil.
func (b *Broker) job(id wire.JobID) *job {
	if i := slices.IndexFunc(b.running, func(j *job) bool { return j.id == id }); i >= 0 {
		return b.running[i]
	}
	return nil
}

// jobs returns the running jobs, for a loop that may end some.
func (b *Broker) jobs() []*job { return slices.Clone(b.running) }

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}

func (b *Broker) locked(do func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	do()
}

func (b *Broker) room() (room int) {
	b.locked(func() { room = b.config.MaxHosts - len(b.hosts) })
	return room
}

func (b *Broker) now() time.Duration { return time.Since(b.began) }
