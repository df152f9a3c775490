// Package jobkind holds all that differs between the kinds of job, so that the rest of a broker knows of none.
// It is passive.
//
// A [Kind] is one job's scheduler at one broker: at the job's home, or at a broker that lends its hosts to it.
// The plain kind passes pieces up and down a level of the deque. Each other kind wraps a Kind, takes the
// messages that are its own, and leaves the rest to the one inside:
//
//	plain.go       pieces, and nothing else
//	resources.go   named resources: locks, reads and bounds      (package resources)
//	ranks.go       ranks that exchange messages                  (packages mesh and exchange)
//	verified.go    pieces that several hosts must agree on       (package verify)
//	pool.go        items that have priorities, and can be cancelled
//
// To add a kind, write its wrapper, and name it in [NewHome], [NewLender] and [TraitsOf].
package jobkind

import (
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/journal"
)

// Kind is not safe for concurrent use. Its owner reports an event, calls Flush, and does what the Step says.
type Kind interface {
	// Join starts a link to a child, and Leave ends it, which re-queues all that the child held but for its long leaves.
	Join(child *Child)
	Leave(id string)
	// Link names who is above the job from now on: its client at the home, and otherwise the parent broker.
	// An empty name says that nobody is.
	Link(name string)

	// FromChild takes a message from a child that has joined. An error means that it broke the protocol.
	FromChild(child *Child, msg Message) error
	// FromParent is called only at a lending broker, and FromClient only at the home.
	FromParent(msg wire.ToHost)
	FromClient(msg wire.FromClient)

	Flush(at Moment) Step

	// Load returns how many pieces a child with so many slots holds, and how many more it could start.
	Load(id string, slots int) (held, demand int)
	// Status describes the job, with at most so many of its leases.
	Status(now time.Duration, leases int) Status
}

// Child is one link to a host, or to a broker that lends its hosts.
type Child struct {
	wire.HostInfo
	// Out fills in the job's ID.
	Out wire.Outbox[wire.ToHost]
	// Lends says that the child speaks for hosts below it.
	Lends bool
	// Slots is the most slots that it can speak for, which bounds what it may ask.
	Slots int
}

// Moment is what a Flush needs to know from outside the job.
type Moment struct {
	Now time.Duration
	// Tick marks the periodic flush, which does the work that is too costly for every event.
	Tick bool
	// Paused says that results are piling up at the home.
	Paused bool
	// Barred has the IDs of the members that the network has shut out since the last flush.
	Barred []string
}

// Status is what a kind adds to the job's progress.
type Status struct {
	// Leaves and Share are done, but are in no Step yet.
	Leaves uint64
	Share  float64
	// Stuck says why the job stands still, whatever hosts it has. Waiting does so only if nothing else explains it.
	Stuck, Waiting string
	Leases         []deque.Lease
}

// Config is what any Kind needs.
type Config struct {
	// Start is what each new child is told. The kind keeps its Scores up to date.
	Start *wire.Start
	// Ledger is the job's level of the deque at this broker.
	Ledger *deque.Level
	Rand   *rand.Rand
}

// HomeConfig is what a Kind needs at the job's home.
type HomeConfig struct {
	Config
	ID  wire.JobID
	Now time.Duration
	// Age is the time since the job began, through all restarts.
	Age func() time.Duration
	// Slots counts those that the job has, at any depth.
	Slots func() int
	// Record returns how many checks a host has passed.
	Record func(host string) int
	// SpotHold, unless zero, replaces the time for which a spot-checked result can be undone.
	SpotHold time.Duration
	Values   *ValueCache
	// Stored reads the job's values in the journal. It is nil for a job that has none yet.
	Stored func(journal.Key) ([]byte, error)
	Log    *slog.Logger
}

// NewHome returns a job's Kind at its home. It fails only if what is stored can't be read.
func NewHome(config HomeConfig) (Kind, error) {
	if !config.Start.Spec.Pool {
		return newHomeOfPieces(config)
	}
	config.Ledger.Rank()
	inner, err := newHomeOfPieces(config)
	if err != nil {
		return nil, err
	}
	return newPool(inner, config), nil
}

func newHomeOfPieces(config HomeConfig) (kind Kind, err error) {
	spec := &config.Start.Spec
	base := newPlain(config.Config, true)
	if spec.Verify != nil {
		return newVerifiedHome(base, config), nil
	}
	kind = base
	if len(spec.Job.Resources) > 0 {
		kind, err = newResourceHome(kind, base, config)
		if err != nil {
			return nil, err
		}
	}
	if spec.Job.Ranks > 0 {
		return newRankHome(kind, base, config)
	}
	return kind, nil
}

// NewLender returns a job's Kind at a broker that lends its hosts to it.
func NewLender(config Config) Kind {
	spec := &config.Start.Spec
	base := newPlain(config, false)
	if spec.Verify != nil {
		return newVerifiedLender(base)
	}
	var kind Kind = base
	if len(spec.Job.Resources) > 0 {
		kind = &resourceLender{newResourceRoutes(kind, base)}
	}
	if spec.Job.Ranks > 0 {
		kind = newRankLender(kind, base)
	}
	return kind
}
