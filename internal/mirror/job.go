package mirror

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// MoveAfter is how long a client dials only the broker that it has lost. After that
// any primary will do, provided that [Job.CanMove] holds for all its jobs.
const MoveAfter = 10 * time.Second

// ErrStranded says that a job would have to move, and has no mirror to move with.
var ErrStranded = errors.New("the broker no longer has the job, and this client's copy of it was incomplete; " +
	"run the program again")

// Config describes a job to submit.
type Config struct {
	// Open has the job's ID, Spec, Name and Leaves.
	Open wire.Open
	// NextRoot returns the next encoded batch of roots, until ok is false.
	NextRoot func() (root []byte, ok bool)
	// Pack stands in for NextRoot in a pool. It fills in the next feed, and returns false if there is none for now.
	Pack func(*wire.Feed) bool
	// NextValue likewise returns the first values of the named resources. It may be nil.
	// Its results are in the order of iter.Pull2.
	NextValue func() (value lease.Write, err error, ok bool)
	// Equal compares two encoded outputs, or two pieces. It is nil unless the results have an Equal method.
	Equal func(a, b []byte, areOutputs bool) bool
	// NextResult returns what follows the first of some encoded results. Only an Each needs it.
	NextResult func(outputs []byte) (rest []byte, err error)
	// Seed must be random. It keeps the IDs in the mirror apart from all others.
	Seed uint64
}

// Decider is what the loop around a job needs: a Job, or something that has one inside.
type Decider interface {
	ID() wire.JobID
	Name() *wire.Name
	CanMove() bool
	Connect(broker string) (Greeting, error)
	NextFeed() *wire.Feed
	FeedErr() error
	Hear(wire.ToClient) Step
	Farewell(Parting) *wire.FromClient
}

// Job is a client's view of one job. It is not safe for concurrent use.
type Job struct {
	// open is kept up to date with the job's ID, its epoch and the last results received.
	open  wire.Open
	equal func(a, b []byte, areOutputs bool) bool
	seeds *rand.Rand

	// home is the broker that last opened the job, and broker the one that the current stream goes to.
	home, broker string
	// moving says that the home has lost the job, or that another broker has been asked to take it.
	moving bool
	// opened says that the broker has accepted the current stream.
	opened bool
	// movedWithResults says that the home lacks results that were delivered before the job came to it.
	movedWithResults bool
	// endedInFailure says that the job's end has come, and is a failure.
	endedInFailure bool

	// ledger is the home's as of the last results received, or nil. mark is the job's progress at that point.
	ledger *deque.Level
	mark   wire.Mark
	// snapshot gathers the pages of the next ledger.
	snapshot []lease.Node

	// life is the epoch under which the home last opened the job.
	life uint32

	feeder  feeder
	repeats repeats
}

// New returns a job that no broker has seen yet.
func New(config Config) *Job {
	j := &Job{
		open:    config.Open,
		equal:   config.Equal,
		seeds:   rand.New(rand.NewPCG(config.Seed, 0)),
		feeder:  feeder{nextRoot: config.NextRoot, nextValue: config.NextValue, packPool: config.Pack},
		repeats: repeats{nextResult: config.NextResult},
	}
	j.ledger = j.newLedger()
	return j
}

// ID is the job's own until its name finds an earlier run's job, whose ID it then takes.
func (j *Job) ID() wire.JobID { return j.open.ID }

// Name is nil for an unnamed job.
func (j *Job) Name() *wire.Name { return j.open.Name }

// CanMove reports whether the job could be carried to another broker now.
func (j *Job) CanMove() bool { return j.ledger != nil }

// Greeting is what a client sends first on a job's stream, in field order.
type Greeting struct {
	Open wire.Open
	// Ledger is empty unless the job moves.
	Ledger []wire.Page
	// Feed may be nil. Sending it with the Open saves a short job a round trip.
	Feed *wire.Feed
}

// Connect begins a new stream, to the broker with this identity. Its only error is ErrStranded.
func (j *Job) Connect(broker string) (Greeting, error) {
	// The last broker may have started the job, though its answer never came. The new one's claim must beat that.
	if !j.open.Resume && j.broker != "" && j.broker != broker {
		j.open.Epoch++
	}
	j.broker = broker
	j.opened = false
	j.snapshot = nil
	j.feeder.resend()
	// A pool that can't go on from where it is starts over, and finds its results by key.
	j.open.Rewinds = j.open.Resume && j.ledger == nil && !j.open.Spec.Pool
	if j.open.Resume && broker != j.home {
		j.moving = true
	}
	if !j.moving {
		return Greeting{Open: j.open, Feed: j.NextFeed()}, nil
	}
	if j.ledger == nil {
		return Greeting{}, ErrStranded
	}
	// Every try takes a new epoch, since an earlier one may have arrived though its answer didn't.
	j.open.Epoch++
	if j.open.Spec.Pool { // its client has results to bring along
		j.mark.Sealed = false
		j.feeder.unseal()
	}
	open := j.open
	open.Carry = new(j.mark)
	return Greeting{Open: open, Ledger: wire.Pages(j.ledger.Snapshot()), Feed: j.NextFeed()}, nil
}
