package home

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/jobkind"
	"github.com/javelin/javelin/internal/ordered"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/journal"
)

const (
	// MaxJobSize bounds a job's ledger and the results that it holds in memory.
	MaxJobSize = 1 << 30
	// maxValues bounds the named resources of one job.
	maxValues int64 = 64 << 30
	// maxKept bounds the results on disk of a named job, which are all kept.
	maxKept int64 = 16 << 30
	// A job pauses while more than maxWaiting waits for the disk or for its client.
	maxWaiting = 4 << 20
	// An unnamed job also pauses when maxUncollected has piled up on disk in its client's absence.
	maxUncollected = 256 << 20
	// recordSize is the size past which a record takes on no more steps.
	recordSize = 1 << 20
)

// unsaved is all that has happened to a job since its last save was cut.
type unsaved struct {
	// records become the client's deliveries, in order. size is the bytes of all, and lastSize of the last.
	records        []*wire.Delivery
	size, lastSize int
	// entries are the kind's own values. See jobkind.Entry.
	entries ordered.Map[journal.Key, jobkind.Entry]
	// uses and text are a named job's. textDropped counts the printed bytes that found no room.
	uses        [][]byte
	text        []wire.Printed
	textSize    int
	textDropped uint64
	// afterSave is to be called once all this is on disk.
	afterSave []func()
	// earned has just the credits of the records' work.
	earned lease.Yield
	// These say that the save must have the charter, and a snapshot of the ledger in place of its changes.
	charter, snapshot bool
}

// Waiting is the bytes that wait in memory for the disk or for the client.
func (j *Job) Waiting() int {
	if j.stream == nil {
		return j.backlog
	}
	return j.backlog + j.stream.resultBytes
}

// Paused reports whether results are piling up, so that the job should produce no more for now.
func (j *Job) Paused() bool {
	return j.Waiting() > maxWaiting || j.Unattended() && j.Stored > maxUncollected
}

// Record takes in a step of a running job, which may end it. The ledger must not have changed since that step.
func (j *Job) Record(step *jobkind.Record, stats deque.Stats) {
	j.ledgerSize = stats.Size
	j.recordProgress(step)
	j.recordChanges(step)
	j.recordEntries(step)
	j.recordNotes()
	j.recordFeed()
	j.charge()

	switch {
	case step.Yield.Fatal != nil:
		j.End(step.Yield.Fatal)
	case step.Finished || stats.Roots == 0 && j.Mark.Sealed:
		j.End(nil)
	case stats.Size+j.Waiting() > MaxJobSize:
		j.fail("the job's open pieces and waiting results take over %s on the broker; use smaller pieces and results",
			limit.MiB(MaxJobSize))
	case j.Values > maxValues:
		j.fail("the job's named resources take over %s; put large parts in resource.Data", limit.MiB(maxValues))
	case j.Name != nil && j.Stored > maxKept:
		j.fail("a named job's results are all kept, and these take over %s; use smaller results, or several names",
			limit.MiB(maxKept))
	default:
		sentEarly := j.sendEarly(step)
		j.scheduleSave(step, step.Yield.Streamed() > 0 && !sentEarly)
		j.serveClient(stats.Backlog)
	}
}

func (j *Job) recordProgress(step *jobkind.Record) {
	j.Mark.Leaves += step.Yield.Leaves
	if step.Finished {
		j.Mark.Leaves = step.Yield.Leaves // the kind has counted for itself
	}
	j.Mark.Failed += step.Failed
	j.Mark.Share += step.Yield.Share
	if j.isPool() {
		j.countItems(step)
	}
	j.HasResults = j.HasResults || step.Yield.Leaves > step.Failed
	j.Mark.Doubt = cmp.Or(j.Mark.Doubt, step.Doubt)
	j.unsaved.earned.Add(lease.Yield{Credits: step.Yield.Credits})
	j.unsaved.afterSave = append(j.unsaved.afterSave, step.AfterSave...)
	if step.Result != nil {
		j.result = step.Result
	}
}

func (j *Job) recordChanges(step *jobkind.Record) {
	if len(step.Changes) == 0 {
		return
	}
	results := step.Yield.Streamed()
	size := results
	for i := range step.Changes {
		size += step.Changes[i].Size()
	}
	record := j.record(size)
	record.Changes = append(record.Changes, step.Changes...)
	if results > 0 {
		j.number(record)
		record.Outputs = append(record.Outputs, step.Yield.Outputs...)
		record.Failures = append(record.Failures, step.Yield.Failures...)
		j.Stored += int64(results)
	}
	j.recordWithdrawn(record, step.Yield.Withdrawn)
}

func (j *Job) recordEntries(step *jobkind.Record) {
	j.Values = max(j.Values+step.Growth, 0)
	for _, entry := range step.Entries {
		j.unsaved.entries.Put(entry.Key, entry)
		j.record(entry.Size)
	}
}

// recordFeed numbers the record of a feed that a back-up of the job might lack. The client drops a feed once it is
// stored, so a home that has lost one must see that the client is ahead. Every back-up has the job's first save.
func (j *Job) recordFeed() {
	if !j.feedUnrecorded {
		return
	}
	j.feedUnrecorded = false
	if j.everCut || j.carried || j.isPool() {
		j.number(j.record(0))
	}
	if !j.isHasty() && !j.isWellAhead() {
		j.saveSoon()
	}
}

// record returns the record for the next step, which takes size bytes.
func (j *Job) record(size int) *wire.Delivery {
	u := &j.unsaved
	if n := len(u.records); n == 0 || u.lastSize >= recordSize || u.records[n-1].Page != nil {
		u.records = append(u.records, &wire.Delivery{})
		u.lastSize = 0
	}
	u.lastSize += size
	j.chargeUnsaved(size)

	last := u.records[len(u.records)-1]
	last.Mark = j.Mark
	return last
}

func (j *Job) chargeUnsaved(size int) {
	j.unsaved.size += size
	j.backlog += size
}

// number makes a record one that the client must get, exactly once and in its turn.
func (j *Job) number(record *wire.Delivery) {
	if record.Seq == 0 {
		j.Seq++
		record.Seq = j.Seq
	}
}

// scheduleSave lets a step share the next tick's commit if it has only checkpoints. Nobody waits for those,
// and their reporter alone can replay them after a restart. A hasty pool waits only for results that it hasn't had.
func (j *Job) scheduleSave(step *jobkind.Record, resultsWait bool) {
	isNoUpdate := func(c lease.Change) bool { return c.Update == nil }
	awaited := resultsWait || len(step.Entries) > 0 || !j.isHasty() && slices.ContainsFunc(step.Changes, isNoUpdate)
	switch {
	case awaited && !j.isWellAhead() || j.backlog > recordSize:
		j.saveSoon()
	case len(j.unsaved.records)+len(j.unsaved.afterSave) > 0:
		j.table.saver.touched.Add(j)
	}
}

func (j *Job) fail(format string, args ...any) {
	j.End(&lease.Failure{Index: -1, Cause: fmt.Sprintf(format, args...)})
}

// End records a running job's last delivery, which has its result unless fatal is set.
// The job is kept until its client has that.
func (j *Job) End(fatal *lease.Failure) {
	// The End joins the record of the last step, so that no copy of the ledger is ever finished but not ended.
	j.unsaved.lastSize = 0
	last := j.record(len(j.result))
	j.number(last)
	j.noteEndTime()
	last.End = &wire.End{Result: j.result, Fatal: fatal, BeganAt: j.BeganAt(), EndedAt: j.EndedAt}
	j.result = nil
	j.Runner.Conclude(last.End)
	j.finalProgress = new(last.End.Progress)

	j.Outcome = Done
	if fatal != nil {
		j.Outcome = Failed
	}
	// A client that gets this delivery never asks again, and one that doesn't is in step with the disk.
	j.endedEarly = j.Name == nil && !j.Mark.Stays && j.stream != nil && last.Seq == j.saved.Seq+1
	if j.endedEarly {
		j.stream.deliver(last, 0)
		j.table.config.Earned(j.unsaved.earned.Credits)
		j.unsaved.earned.Credits = nil
	}
	j.table.config.Log.Debug("job ended", "job", j.ID, "outcome", j.Outcome)
	j.stop()
	j.saveSoon()
}
