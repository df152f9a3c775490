package home

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/journal"
)

// maxTombstones bounds those of one broker. Past it the oldest go.
const maxTombstones = 50_000

// tombstone is all that is left of a cancelled job. It keeps a client that was away, or an earlier home,
// from bringing the job back. It counts against no quota.
type tombstone struct {
	id    wire.JobID
	owner string
	epoch uint32
	since time.Time
}

type tombstones struct {
	byID map[wire.JobID]*tombstone
	// queue has them oldest first, among some that have been dropped since.
	queue []*tombstone
}

func refuseCancelled() *wire.Refusal {
	return refuse(Cancelled, "the job has ended: it was cancelled with `javelin cancel`, or started anew by another run")
}

// Cancel ends a job at the request of its owner or an operator, and removes all that it has stored,
// with the retired jobs whose place it took.
// It calls done once: with nil when no restart can bring the job back, and otherwise with a refusal.
func (t *Table) Cancel(id wire.JobID, by string, isOperator bool, done func(*wire.Refusal)) {
	if j := t.jobs.Get(id); j != nil {
		if j.Start.Owner != by && !isOperator {
			done(refuse("owner", "job %s is another client's; its owner or the operator can cancel it", id))
			return
		}
		t.buryWithRetired(j)
	}
	r := t.saver.removals.Get(id)
	if r == nil || r.dropped {
		done(nil)
		return
	}
	r.waiting = append(r.waiting, done)
}

func (t *Table) buryWithRetired(j *Job) {
	if s := t.seriesOf(j.Start.Owner, j.Name); s != nil {
		for _, retired := range slices.Clone(s.retired[j.Name.Ordinal]) {
			t.bury(retired)
		}
	}
	if !j.removed {
		t.bury(j)
	}
}

// release is for a job that its client is done with. An unnamed one is dropped. If that came from
// another home it leaves a tombstone, so that its old home doesn't run it again.
func (t *Table) release(j *Job, isHopeless bool) {
	if j.Name != nil {
		j.leave(isHopeless)
		return
	}
	if j.Start.Epoch == 0 {
		t.Forget(j, Cancelled)
		return
	}
	j.stream.link.Close()
	j.stream = nil
	t.bury(j)
}

// bury replaces a job by its tombstone. The client is told at once, whatever state the disk is in.
func (t *Table) bury(j *Job) {
	if link := j.Link(); link != nil {
		link.Put(wire.ToClient{Refusal: refuseCancelled()})
	}
	t.takeOut(j, Cancelled)
	stone := &tombstone{id: j.ID, owner: j.Start.Owner, epoch: j.Start.Epoch, since: t.date()}
	t.remove(j.ID, stone)
	t.addTombstone(stone)
}

func (t *Table) addTombstone(stone *tombstone) {
	stones := &t.tombstones
	if stones.byID == nil {
		stones.byID = map[wire.JobID]*tombstone{}
	}
	stones.byID[stone.id] = stone
	stones.queue = append(stones.queue, stone)
	if len(stones.queue) > maxTombstones {
		t.dropOldestTombstone()
	}
}

func (t *Table) expireTombstones() {
	for len(t.tombstones.queue) > 0 && t.hasBeenKept(t.tombstones.queue[0].since, t.now()) {
		t.dropOldestTombstone()
	}
}

func (t *Table) dropOldestTombstone() {
	oldest := t.tombstones.queue[0]
	t.tombstones.queue = t.tombstones.queue[1:]
	t.dropTombstone(oldest)
}

func (t *Table) dropTombstone(stone *tombstone) {
	if t.tombstones.byID[stone.id] == stone {
		delete(t.tombstones.byID, stone.id)
		t.remove(stone.id, nil)
	}
}

// store adds the tombstone to an edit, in the form of a job that has nothing else.
func (stone *tombstone) store(edit *journal.Edit) {
	put(edit, kindCharter, 0, charter{Start: wire.Start{Owner: stone.owner, Epoch: stone.epoch}})
	put(edit, kindState, 0, state{Outcome: Cancelled, Touched: stone.since.Unix()})
}
