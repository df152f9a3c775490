package broker

import (
	"fmt"
	"slices"
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/jobkind/exchange"
	"github.com/javelin/javelin/internal/jobkind/resources"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/guestcache"
	"github.com/javelin/javelin/internal/ui/progress"
	"github.com/javelin/javelin/internal/ui/timeline"
)

const (
	// maxJobSize bounds a job's ledger and the results that it holds in memory.
	maxJobSize = 1 << 30
	// A job pauses while more than this waits for the disk or for its client.
	maxWaiting = 4 << 20
	// An unnamed job also pauses when this much has piled up on disk in its client's absence.
	maxUncollected = 256 << 20
	// maxKept bounds the results on disk of a named job, which are all kept.
	maxKept = 16 << 30
	// recordSize is the size past which a record takes on no more steps.
	recordSize = 1 << 20
)

// home is the part of a job that only its home has.
//
// Each step of the ledger goes into a record. Records are written to the
// journal, and only then are hosts acknowledged and the client told, but for
// an End that can go early.
type home struct {
	charter
	state
	result []byte
	// away are the children that held pieces before a restart, and haven't come back.
	away map[string]bool

	// fewAtFirst, unless zero, is all the slots that it gets until the next tick, so
	// that a short list doesn't trouble every host.
	fewAtFirst int

	records     []*wire.Delivery // not yet on their way to the disk
	lastSize    int              // of the last record
	unsaved     int              // bytes of all records that aren't on disk
	acks        []func()
	earned      lease.Yield // just the credits of those records
	measured    int64       // its disk, at the last tick
	saved       state
	saving      *save // on its way to the disk, or waiting for another try
	newCharter  bool
	newSnapshot bool
	logSize     int
	collected   uint64 // the last results that an unnamed job's client has confirmed
	endedEarly  bool   // its client was sent the End before the disk had it
	forgotten   bool

	locks       *resources.Locks
	written     map[lease.Cell]cellValue // not yet on their way to the disk
	missing     []guestcache.Hash        // chunks that the client is yet to be asked for
	dataTrouble string

	exchange   *exchange.Exchange   // nil unless it is a running job of ranks
	checkpoint *exchange.Checkpoint // not yet on its way to the disk

	// These are for the dashboard, and start again with the home.
	since    time.Duration
	line     *timeline.Timeline
	meter    progress.Meter
	rate     float64
	left     time.Duration
	failures uint64
	errors   []wire.PieceError

	stream      *stream // nil while the client is away
	awaySince   time.Duration
	pausedTicks int
}

// charter is what is stored of a job and seldom changes.
type charter struct {
	Start  wire.Start   `cbor:"1,keyasint"`
	Client string       `cbor:"3,keyasint"`
	Name   *wire.Name   `cbor:"5,keyasint,omitempty"`
	Guests []wire.Guest `cbor:"6,keyasint,omitempty"`
	Began  int64        `cbor:"7,keyasint"` // Unix time, in nanoseconds
	// Missing counts the first deliveries, which went through an earlier home.
	Missing uint64 `cbor:"8,keyasint,omitempty"`
}

// state is stored with each commit.
type state struct {
	Mark wire.Mark `cbor:"1,keyasint"`
	// Seq is the last delivery with results, and Stored their size.
	Seq    uint64 `cbor:"2,keyasint,omitempty"`
	Stored int64  `cbor:"3,keyasint,omitempty"`
	// The ledger is in the entries after LogFrom, up to LogTo.
	LogFrom uint64 `cbor:"4,keyasint,omitempty"`
	LogTo   uint64 `cbor:"5,keyasint,omitempty"`
	Outcome string `cbor:"6,keyasint,omitempty"` // once it has ended
	Touched int64  `cbor:"7,keyasint"`           // Unix time, in seconds
	// Values is the size of its named resources.
	Values int64 `cbor:"8,keyasint,omitempty"`
}

func (h *home) waiting() int {
	if h.stream == nil {
		return h.unsaved
	}
	return h.unsaved + h.stream.resultBytes
}

func (h *home) paused() bool {
	return h.waiting() > maxWaiting || h.stream == nil && h.Name == nil && h.Stored > maxUncollected
}

// record returns the record for the next step, which takes size bytes.
func (h *home) record(size int) *wire.Delivery {
	if n := len(h.records); n == 0 || h.lastSize >= recordSize || h.records[n-1].Page != nil {
		h.records, h.lastSize = append(h.records, &wire.Delivery{}), 0
	}
	h.lastSize, h.unsaved = h.lastSize+size, h.unsaved+size
	d := h.records[len(h.records)-1]
	d.Mark = h.Mark
	return d
}

func (h *home) number(d *wire.Delivery) {
	if d.Seq == 0 {
		h.Seq++
		d.Seq = h.Seq
	}
}

// advance flushes a home's level, and records what it did.
func (b *Broker) advance(j *job) {
	h := j.home
	if j.jury != nil {
		if b.hearJury(j); j.ended {
			return
		}
	}
	j.level.Pause(h.paused())
	e := j.level.Flush(b.now())
	j.order(e.Orders)
	stats := j.stats()
	h.noteFailures(e.Yield.Failures)
	h.earned.Add(lease.Yield{Credits: e.Yield.Credits})
	b.counts.countWork(j, e.Yield.Leaves, stats)
	h.Mark.Leaves, h.Mark.Share = h.Mark.Leaves+e.Yield.Leaves, h.Mark.Share+e.Yield.Share
	if len(e.Changes) > 0 {
		size := e.Yield.Streamed()
		for i := range e.Changes {
			size += e.Changes[i].Size()
		}
		d := h.record(size)
		d.Changes = append(d.Changes, e.Changes...)
		if e.Yield.Streamed() > 0 {
			h.number(d)
			d.Outputs, d.Failures = append(d.Outputs, e.Yield.Outputs...), append(d.Failures, e.Yield.Failures...)
			h.Stored += int64(e.Yield.Streamed())
		}
	}
	if b.serveAsks(j, e.Yield.Commits); e.Result != nil {
		h.result = e.Result
	}
	switch {
	case e.Yield.Fatal != nil:
		b.end(j, "failed", e.Yield.Fatal)
	case stats.Roots == 0 && h.Mark.Sealed:
		b.end(j, "done", nil)
	case stats.Size+h.waiting() > maxJobSize:
		b.fail(j, "the job's open pieces and waiting results take over %s on the broker; use smaller pieces and results", limit.MiB(maxJobSize))
	case h.Values > maxValues:
		b.fail(j, "the job's named resources take over %s; put large parts in resource.Data", limit.MiB(int64(maxValues)))
	case h.Name != nil && h.Stored > maxKept:
		b.fail(j, "a named job's results are all kept, and these take over %s; use smaller results, or several names", limit.MiB(int64(maxKept)))
	}
	if h.unsaved > recordSize || !onlyCheckpoints(&e) {
		b.touch(j)
	} else if len(h.records)+len(h.acks) > 0 {
		b.touched[j] = true // these share the next tick's commit
	}
	h.offerRoom(stats.Backlog)
}

// onlyCheckpoints is true of a step that nobody waits for, and that its reporter alone can replay after a restart.
func onlyCheckpoints(e *deque.Effects) bool {
	return e.Yield.Streamed() == 0 && !slices.ContainsFunc(e.Changes, func(c lease.Change) bool { return c.Update == nil })
}

func (b *Broker) fail(j *job, format string, args ...any) {
	b.end(j, "failed", &lease.Failure{Index: -1, Cause: fmt.Sprintf(format, args...)})
}

// end records a job's last delivery. The job stays until its client has that.
func (b *Broker) end(j *job, outcome string, fatal *lease.Failure) {
	h := j.home
	if j.dropped > 0 && h.stream != nil {
		h.stream.out.Put(wire.ToClient{Printed: &wire.Printed{Dropped: j.dropped}})
	}
	// In the record of the last step, so that no copy of the ledger is ever finished but not ended.
	h.lastSize = 0
	d := h.record(len(h.result))
	h.number(d)
	d.End = &wire.End{Result: h.result, Fatal: fatal, Progress: b.progressOf(j)}
	if h.result, h.Outcome = nil, outcome; j.start.Spec.Report {
		d.End.Timeline = h.line.View(0, timeline.MaxRows, b.age(j))
	}
	if outcome == "failed" {
		h.noteFailure(*fatal)
	}
	// A client that gets this delivery never asks again, and one that doesn't is in step with the disk.
	if h.endedEarly = h.Name == nil && !h.Mark.Stays && h.stream != nil && d.Seq == h.saved.Seq+1; h.endedEarly {
		h.stream.deliver(d, 0)
		b.credit.Add(h.earned.Credits)
		h.earned.Credits = nil
	}
	b.counts.jobs.WithLabelValues(outcome).Inc()
	b.config.Log.Debug("job ended", "job", j.id, "outcome", outcome)
	b.stop(j)
	b.remember(j, outcome)
	b.touch(j)
}

// forget removes a home's job from memory and disk. The outcome counts only if it was still running.
func (b *Broker) forget(j *job, outcome string) {
	h := j.home
	if !j.ended {
		b.counts.jobs.WithLabelValues(outcome).Inc()
		b.stop(j)
		b.remember(j, outcome)
	}
	if h.stream != nil {
		h.stream.out.Close()
	}
	h.stream, h.forgotten = nil, true
	delete(b.homes, j.id)
	b.removeName(h)
	if !h.neverSaved() {
		b.dropped = append(b.dropped, j.id)
		b.saveNow()
	}
}

// release drops a job that its client is done with. One that came from another
// home leaves a trace, so that its old home doesn't run it again.
func (b *Broker) release(j *job) {
	if j.start.Epoch > 0 {
		b.bury(j)
	} else {
		b.forget(j, cancelled)
	}
}

// tickHome does what is due for a job that this broker is the home of.
func (b *Broker) tickHome(j *job) {
	h, now := j.home, b.now()
	if b.expired(h) {
		b.config.Log.Info("a job expired", "job", j.id, "client", h.Client)
		b.forget(j, "expired")
	}
	if b.holdToQuota(j); j.ended {
		return
	}
	if j.jury != nil {
		for _, host := range j.jury.Idle() {
			b.instruct(j, host, nil)
		}
	}
	if h.fewAtFirst = 0; now > reservedFor {
		for id := range h.away {
			j.level.Detach(id)
		}
		h.away = nil
	}
	if h.pausedTicks++; !h.paused() {
		h.pausedTicks = 0
		b.counts.stalled.Add(float64(h.locks.Expire(now)))
	}
	leaves, share := j.done()
	h.rate, h.left = h.meter.Add(progress.Sample{At: b.age(j), Leaves: leaves, Share: share})
	b.serveRanks(j)
	if b.flush(j); h.stream != nil && !j.ended {
		if h.stream.wantsCopy(now) && !h.Mark.Stays {
			b.copyLedger(j)
		}
		b.sendProgress(j)
	}
}

func (b *Broker) sendProgress(j *job) {
	if h := j.home; h.stream != nil && !j.ended {
		h.stream.out.Offer(wire.ToClient{Progress: new(b.progressOf(j))}, 64, limit.Printed)
		h.missing = nil
	}
}
