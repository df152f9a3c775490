package home

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/ordered"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// expireEvery is how often all kept jobs are looked at.
const expireEvery = time.Second

// Clock tells the time.
type Clock interface {
	// Now is the time since the broker started. It never goes back.
	Now() time.Duration
	// Date is for times that outlast the broker.
	Date() time.Time
}

// Config is what a Table needs.
type Config struct {
	Clock Clock
	// Rand must be seeded at random at each start.
	Rand *rand.Rand
	Log  *slog.Logger
	// Grace is how long a job outlasts its client's connection.
	Grace time.Duration
	// Keep is how long a named job outlasts its client and its last progress.
	Keep  time.Duration
	Quota Quota
	// Earned takes hosts' credit, once the work that it is for counts.
	Earned func([]lease.Credit)
}

// Table has all of one broker's own jobs, running or kept. It is not safe for concurrent use.
type Table struct {
	config Config

	jobs       ordered.Map[wire.JobID, *Job]
	running    int
	series     map[seriesKey]*series
	accounts   map[string]*account // by researcher
	claims     claims
	tombstones tombstones
	// damaged are the jobs that are in the journal, and can't be read.
	damaged   ordered.Set[wire.JobID]
	expiredAt time.Duration

	saver saver
}

// New returns an empty table.
func New(config Config) *Table {
	return &Table{
		config:   config,
		series:   map[seriesKey]*series{},
		accounts: map[string]*account{},
		claims:   claims{counts: map[string]int{}, outputsUntil: map[string]time.Duration{}},
	}
}

// Job returns a running or kept job, or nil.
func (t *Table) Job(id wire.JobID) *Job { return t.jobs.Get(id) }

// Jobs returns the running and kept jobs, in a list that is the caller's.
func (t *Table) Jobs() []*Job { return slices.Clone(t.jobs.Values()) }

// Len counts the running and kept jobs.
func (t *Table) Len() int { return t.jobs.Len() }

// Tick lets go of what has expired, and has all that is unsaved saved.
func (t *Table) Tick() {
	if now := t.now(); now-t.expiredAt >= min(expireEvery, t.config.Grace/4) {
		t.expiredAt = now
		t.expire()
	}
	if t.saver.touched.Len()+t.saver.removals.Len() > 0 {
		t.saver.wanted = true
	}
}

func (t *Table) expire() {
	// All of a name's jobs count before any is judged, or an old one would expire ahead of a new one.
	for _, j := range t.jobs.Values() {
		if s := t.seriesOf(j.Start.Owner, j.Name); s != nil {
			t.noteActivity(s, j)
		}
	}
	for _, j := range t.Jobs() {
		if t.hasExpired(j) {
			t.config.Log.Info("a job expired", "job", j.ID, "client", j.Client)
			t.Forget(j, Expired)
		}
	}
	t.expireTombstones()
	// By then any client that could bring a damaged job back has had its chance.
	if t.now() > t.config.Keep {
		for _, id := range t.damaged.Take() {
			t.remove(id, nil)
		}
	}
}

// add enters a new or recovered job.
func (t *Table) add(j *Job) {
	j.table = t
	t.jobs.Put(j.ID, j)
	t.claims.add(j.Holder)

	j.account = t.accountOf(j.Start.Researcher)
	j.account.stored++
	if j.isRunning() {
		j.countRunning(1)
	}
	j.charge()
	if j.Name != nil {
		t.enterName(j, j.Start.Run)
	}
}

// Forget removes a job from memory and from the disk. The outcome counts only if the job was still running.
func (t *Table) Forget(j *Job, outcome string) {
	t.takeOut(j, outcome)
	if j.onDisk {
		t.remove(j.ID, nil)
	}
}

// takeOut removes a job from memory alone.
func (t *Table) takeOut(j *Job, outcome string) {
	j.removed = true
	if !j.Ended() {
		j.noteEndTime()
		j.Outcome = outcome
		j.stop()
	}
	j.endIsSafe()
	if j.stream != nil {
		j.stream.link.Close()
		j.stream = nil
	}

	t.jobs.Delete(j.ID)
	t.removeName(j)
	t.releaseClaim(j.Holder, j.Name != nil)
	t.saver.touched.Delete(j)
	t.saver.failing.Delete(j)

	j.account.bytes -= j.charged
	j.account.stored--
	if j.account.stored == 0 {
		delete(t.accounts, j.Start.Researcher)
	}
}

// Known returns the owner and epoch of a job that is here, or has left a tombstone.
func (t *Table) Known(id wire.JobID) (owner string, epoch uint32, found bool) {
	if j := t.jobs.Get(id); j != nil {
		return j.Start.Owner, j.Start.Epoch, true
	}
	if stone := t.tombstones.byID[id]; stone != nil {
		return stone.owner, stone.epoch, true
	}
	return "", 0, false
}

// Supersede drops all that is here of a job that has moved on to a higher epoch.
func (t *Table) Supersede(id wire.JobID) {
	if j := t.jobs.Get(id); j != nil {
		t.config.Log.Info("a job has moved to another broker", "job", id)
		t.Forget(j, Moved)
	}
	if stone := t.tombstones.byID[id]; stone != nil {
		t.dropTombstone(stone)
	}
}

func (t *Table) now() time.Duration { return t.config.Clock.Now() }

func (t *Table) date() time.Time { return t.config.Clock.Date() }

// refuse returns a refusal that trying again won't mend.
func refuse(reason, format string, args ...any) *wire.Refusal {
	return &wire.Refusal{Reason: reason, Final: true, Message: fmt.Sprintf(format, args...)}
}
