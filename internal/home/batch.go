package home

import (
	"cmp"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/ordered"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/journal"
)

// retryEvery is how often what the disk has refused is tried again.
const retryEvery = 500 * time.Millisecond

// saver has what the journal has yet to hear of.
type saver struct {
	touched  ordered.Set[*Job]
	removals ordered.Map[wire.JobID, *removal]
	// wanted says that somebody waits for the next batch.
	wanted bool

	// failing are the jobs whose last saves failed, and removalsFail says that the last removals did.
	failing      ordered.Set[*Job]
	removalsFail bool
	retryAt      time.Duration
	// loggedFailure says that the operator has been told of trouble, and not yet of its end.
	loggedFailure bool
}

// removal drops a job from the journal, and leaves its tombstone if it has one.
type removal struct {
	id        wire.JobID
	tombstone *tombstone
	// dropped says that the job is gone, and only its tombstone has yet to find room.
	dropped bool
	// waiting are those who have cancelled the job, and are yet to be answered.
	waiting []func(*wire.Refusal)
}

func (t *Table) remove(id wire.JobID, stone *tombstone) {
	r := &removal{id: id, tombstone: stone}
	if earlier := t.saver.removals.Get(id); earlier != nil {
		r.waiting = earlier.waiting
		earlier.waiting = nil
	}
	t.saver.removals.Put(id, r)
	t.saver.wanted = true
}

func (r *removal) answer(refusal *wire.Refusal) {
	for _, done := range r.waiting {
		done(refusal)
	}
	r.waiting = nil
}

// takeOverStored leaves what the journal has under a new job's ID to that job's first save,
// so that the one replaces the other in a single commit.
func (t *Table) takeOverStored(j, older *Job) {
	pending := t.saver.removals.Get(j.ID)
	j.onDisk = older != nil && older.onDisk || pending != nil || t.damaged.Has(j.ID)
	t.damaged.Delete(j.ID)
	if pending != nil {
		pending.answer(nil)
		t.saver.removals.Delete(j.ID)
	}
}

// WantsSave is true once after each event that somebody waits to see on disk.
func (t *Table) WantsSave() bool {
	wanted := t.saver.wanted
	t.saver.wanted = false
	return wanted
}

// DiskFails reports whether anything waits for a journal that can't be written.
func (t *Table) DiskFails() bool { return t.saver.failing.Len() > 0 || t.saver.removalsFail }

// UnsavedEnds yields the link and the progress of each job whose client waits for an End that the disk has refused.
func (t *Table) UnsavedEnds(yield func(ClientLink, wire.Progress) bool) {
	for _, j := range t.saver.failing.Keys() {
		if j.finalProgress == nil || j.stream == nil || j.stream.sentEnd {
			continue
		}
		progress := *j.finalProgress
		progress.Waiting = j.diskTrouble
		// The job needs nothing more from its client.
		progress.Lacking = nil
		progress.Missing = nil
		if !yield(j.stream.link, progress) {
			return
		}
	}
}

// Batch is all that goes to the journal at one time.
type Batch struct {
	removals []*removal
	saves    []*save
	// dropErr and tombstoneErr are the outcomes of the two halves of the removals.
	dropErr, tombstoneErr error
}

// Cut returns the next batch, or nil if there is nothing to write. Every job's latest events must have been
// recorded. The batch must be committed and passed to Saved before the next is cut.
func (t *Table) Cut() *Batch {
	batch := &Batch{removals: slices.Clone(t.saver.removals.Values())}
	mayRetry := t.now() >= t.saver.retryAt
	for _, j := range t.saver.touched.Take() {
		switch {
		case j.awaitsFirstFeed():
		case j.saving == nil:
			j.saving = j.cut()
			batch.saves = append(batch.saves, j.saving)
		default:
			t.saver.touched.Add(j) // what has come since the failed save is still to be cut
			if mayRetry {
				batch.saves = append(batch.saves, j.saving)
			}
		}
	}
	if len(batch.removals)+len(batch.saves) == 0 {
		return nil
	}
	return batch
}

// Commit writes the batch, and needs no lock. As a rule that takes one commit. If that fails, each part gets a
// commit of its own, so that no job is held up by another's. The removals go first, since they make room.
func (b *Batch) Commit(disk Disk) {
	retries := slices.ContainsFunc(b.saves, func(s *save) bool { return s.isRetry })
	removals := b.removalEdits(true)
	var saves []journal.Edit
	for _, s := range b.saves {
		saves = append(saves, s.edit())
		s.err = nil
	}
	if !retries && disk.Commit(slices.Concat(removals, saves)) == nil {
		return
	}

	if len(removals) > 0 {
		b.dropErr = disk.Commit(b.removalEdits(false))
		b.tombstoneErr = disk.Commit(removals)
	}
	for i, s := range b.saves {
		s.err = disk.Commit(saves[i : i+1])
	}
}

func (b *Batch) removalEdits(withTombstones bool) (edits []journal.Edit) {
	for _, r := range b.removals {
		edit := journal.Edit{Job: string(r.id), Drop: true}
		if withTombstones && r.tombstone != nil {
			r.tombstone.store(&edit)
		}
		edits = append(edits, edit)
	}
	return edits
}

// Saved takes in the outcome of a batch.
func (t *Table) Saved(b *Batch) {
	firstErr := t.finishRemovals(b)
	for _, s := range b.saves {
		j := s.job
		switch {
		case j.removed:
			if s.err == nil {
				t.config.Earned(s.earned.Credits)
			}
		case s.err != nil:
			firstErr = cmp.Or(firstErr, s.err)
			t.saveFailed(s)
		default:
			j.diskTrouble = ""
			t.saver.failing.Delete(j)
			t.saver.wanted = t.saver.wanted || s.isRetry
			j.finishSave(s)
		}
		if !j.Ended() {
			j.Runner.Flush()
		}
	}
	t.logDisk(firstErr)
}

// finishRemovals answers those who cancelled, and returns the error if anything is left to try again.
func (t *Table) finishRemovals(b *Batch) (err error) {
	for _, r := range b.removals {
		complete := b.tombstoneErr == nil || r.tombstone == nil && b.dropErr == nil
		r.dropped = r.dropped || complete || b.dropErr == nil
		var refusal *wire.Refusal
		if !r.dropped {
			refusal = &wire.Refusal{Reason: "disk", Message: "the job is stopped, but the broker can't write its " +
				"journal, so a restart would bring the job back; its operator must mend that"}
		}
		r.answer(refusal)

		if !complete {
			err = b.tombstoneErr
		} else if t.saver.removals.Get(r.id) == r {
			t.saver.removals.Delete(r.id)
		}
	}
	t.saver.removalsFail = err != nil
	return err
}

func (t *Table) saveFailed(s *save) {
	s.isRetry = true
	s.job.diskTrouble = "the broker can't write its journal; the job goes on when its operator has mended that"
	if journal.IsFull(s.err) {
		s.job.diskTrouble = "the broker's disk is full; the job goes on when its operator makes room"
	}
	t.saver.failing.Add(s.job)
	t.saver.touched.Add(s.job)
	t.saver.retryAt = t.now() + retryEvery
}

// whyUnsaved tells a client why it must wait for its job's next save.
func (j *Job) whyUnsaved() string { return cmp.Or(j.diskTrouble, "the broker is starting") }

func (t *Table) logDisk(err error) {
	switch {
	case err != nil && !t.saver.loggedFailure:
		t.config.Log.Error("can't write the journal; jobs wait, and nothing is lost", "cause", err)
		t.saver.loggedFailure = true
	case t.saver.loggedFailure && !t.DiskFails():
		t.config.Log.Info("the journal can be written again")
		t.saver.loggedFailure = false
	}
}
