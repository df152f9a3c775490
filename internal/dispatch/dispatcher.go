package dispatch

import (
	"cmp"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/home"
	"github.com/javelin/javelin/internal/jobkind"
	"github.com/javelin/javelin/internal/ordered"
	"github.com/javelin/javelin/internal/placement"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/membership"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// TickEvery is how often the owner is to call Tick.
const TickEvery = 250 * time.Millisecond

// Config is what a Dispatcher needs.
type Config struct {
	// ID is the broker's as a member. A Secondary takes no jobs, and lends its hosts to one primary.
	ID        string
	Secondary bool
	MaxHosts  int
	// Grace, Keep and Quota are as in a home.Config.
	Grace, Keep time.Duration
	Quota       home.Quota
	// ResourceMemory bounds the named resources in memory, in bytes.
	ResourceMemory int64
	// SpotHold, unless zero, replaces the time for which a spot-checked result can be undone.
	SpotHold time.Duration

	Clock home.Clock
	// Seed must be random at each start.
	Seed   uint64
	Credit Credit
	Log    *slog.Logger
}

// Credit is the book of what each host has done. It must do no I/O.
type Credit interface {
	Add(credits []lease.Credit)
	// Pass adds a check to a host's record, Distrust clears that, and Record reads it.
	Pass(id, name string)
	Distrust(id, name string)
	Record(id string) int
}

// Dispatcher is the state of one broker. It is not safe for concurrent use.
type Dispatcher struct {
	config Config
	random *rand.Rand
	home   *home.Table
	values *jobkind.ValueCache

	hosts   ordered.Map[string, *Host]
	lenders ordered.Map[string, *Lender]
	clients ordered.Set[*Client]
	parents []*Parent
	// paused counts the paused ones among the hosts, by cause.
	paused    map[wire.Pause]int
	histories ordered.Map[string, *history]
	// verdicts are those that have been acted on.
	verdicts membership.Verdicts
	about    membership.About

	// running has the broker's own jobs and those that it relays, oldest first.
	running []*job
	byID    map[wire.JobID]*job
	relayed int
	recent  []endedJob
	// changedCircles are those whose members are to hear of each other at the next Flush.
	changedCircles ordered.Set[*circle]

	slots placement.Table
	// usable counts the slots that the broker's own jobs can have, and lent those that it offers to its parents.
	usable, lent placement.Census
	// lendersJoined counts all that ever have, so that a job can tell when there is a new one.
	lendersJoined int
	mustDivide    bool

	// wake is the earliest time, or zero, at which some job wants a flush.
	wake    time.Duration
	effects Effects
}

// New returns a dispatcher with no members and no jobs.
func New(config Config) *Dispatcher {
	random := rand.New(rand.NewPCG(config.Seed, 0))
	table := home.New(home.Config{
		Clock:  config.Clock,
		Rand:   random,
		Log:    config.Log,
		Grace:  config.Grace,
		Keep:   config.Keep,
		Quota:  config.Quota,
		Earned: config.Credit.Add,
	})
	return &Dispatcher{
		config: config,
		random: random,
		home:   table,
		values: jobkind.NewValueCache(config.ResourceMemory),
		byID:   map[wire.JobID]*job{},
		paused: map[wire.Pause]int{},
	}
}

// Home has the broker's own jobs. A call that changes it counts as an event.
func (d *Dispatcher) Home() *home.Table { return d.home }

// Recover takes up the jobs in the journal. It is for a new dispatcher, and is the only call that reads the disk.
func (d *Dispatcher) Recover(disk home.Disk, hasGuest func(wire.Hash) bool) error {
	return d.home.Recover(disk, hasGuest, func(stored *home.Job) error { return d.recoverJob(stored, disk) })
}

// Flush divides the slots anew if that is due, and returns what the owner must do.
func (d *Dispatcher) Flush() Effects {
	for d.mustDivide {
		d.mustDivide = false
		d.divide()
	}
	d.announceCircles()
	effects := d.effects
	d.effects = Effects{}
	effects.Save = d.home.WantsSave()
	effects.Wake = d.wake
	return effects
}

// Tick does the periodic work. It costs the running jobs and what has changed, and never reads every host.
func (d *Dispatcher) Tick() {
	d.wake = 0
	for _, j := range slices.Clone(d.running) {
		j.tick()
	}
	d.explainUnsavedEnds()
	d.home.Tick()
	d.sendCensus()
	d.values.Trim(d.now())
	d.mustDivide = true
}

// Alarm is to be called at Effects.Wake. An early call does no harm.
func (d *Dispatcher) Alarm() {
	d.wake = 0
	for _, j := range slices.Clone(d.running) {
		if j.wake != 0 && j.wake <= d.now() {
			j.Flush()
		} else {
			d.wakeAt(j.wake)
		}
	}
}

func (d *Dispatcher) wakeAt(at time.Duration) {
	if at != 0 && (d.wake == 0 || at < d.wake) {
		d.wake = at
	}
}

// Loaded takes in the outcome of one of Effects.Reads.
func (d *Dispatcher) Loaded(read jobkind.Read, stored []byte, err error) {
	if j := cmp.Or(d.byID[read.Job], d.stoppedJob(read.Job)); j != nil {
		read.Done(stored, err)
		j.Flush()
	}
}

// Enforce drops the jobs of revoked clients, and tells the other jobs who has been barred.
func (d *Dispatcher) Enforce(verdicts membership.Verdicts) {
	var barred []string
	for _, v := range verdicts {
		if !v.Lifted && !d.verdicts.Covers(v) {
			barred = append(barred, v.Member)
		}
	}
	d.verdicts = verdicts
	for _, j := range d.home.Jobs() {
		if verdicts.Stands(j.Start.Owner, false) {
			d.home.Forget(j, home.Cancelled)
		} else if stopped := d.stoppedJob(j.ID); stopped != nil {
			stopped.flushAt(jobkind.Moment{Barred: barred})
		}
	}
	for _, j := range slices.Clone(d.running) {
		j.flushAt(jobkind.Moment{Barred: barred})
	}
}

func (d *Dispatcher) now() time.Duration { return d.config.Clock.Now() }

func refuse(reason string, final bool, format string, args ...any) *wire.Refusal {
	return &wire.Refusal{Reason: reason, Final: final, Message: fmt.Sprintf(format, args...)}
}
