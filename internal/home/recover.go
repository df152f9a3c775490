package home

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/backoff"
)

// ReservedFor is how long after a restart pieces wait for their holders, who may have gone on with them.
const ReservedFor = backoff.Longest + 2*time.Second

// Recover fills a new table from the journal. It calls run for each job that hasn't ended, which must set the job's
// Runner or fail. A damaged job is left on disk, and doesn't stop the others.
func (t *Table) Recover(disk Disk, hasGuest func(wire.Hash) bool, run func(*Job) error) error {
	ids, err := disk.Jobs()
	if err != nil {
		return err
	}
	var stones []*tombstone
	var jobs []*Job
	for _, id := range ids {
		j, err := t.read(disk, wire.JobID(id))
		if err == nil && !j.Ended() {
			// A guest that has gone missing comes again with the client.
			j.Guests = slices.DeleteFunc(j.Guests, func(g wire.Guest) bool { return !hasGuest(g.Hash) })
			err = run(j)
		}
		switch {
		case err != nil:
			t.config.Log.Error("a job in the journal is damaged; its client can bring it back, or must start it again",
				"job", id, "cause", err)
			t.damaged.Add(wire.JobID(id))
		case j.Outcome == Cancelled:
			stones = append(stones, &tombstone{j.ID, j.Start.Owner, j.Start.Epoch, time.Unix(j.Touched, 0)})
		default:
			jobs = append(jobs, j)
		}
	}
	// If the disk failed while one job took another's place, it has both. Then the later run's wins again.
	slices.SortStableFunc(jobs, func(a, b *Job) int { return cmp.Compare(a.RunBegan, b.RunBegan) })
	for _, j := range jobs {
		t.addRecovered(j)
	}
	slices.SortStableFunc(stones, func(a, b *tombstone) int { return a.since.Compare(b.since) })
	for _, stone := range stones {
		t.addTombstone(stone)
	}
	return nil
}

func (t *Table) addRecovered(j *Job) {
	t.add(j)
	j.measured = j.charged
	if j.Ended() {
		j.endedBeforeStart = true
		return // its last life goes on, since nothing more happens in it
	}
	if j.IsStopped() {
		j.Runner.Suspend()
	}
	j.beginLife()
	j.unsaved.snapshot = true // the log's size is not known
	j.saveSoon()
	t.config.Log.Info("job recovered", "job", j.ID, "leaves", j.Mark.Leaves)
}

func (t *Table) read(disk Disk, id wire.JobID) (j *Job, err error) {
	j = &Job{ID: id, table: t, everCut: true, everSaved: true, onDisk: true}
	j.charter, err = load[charter](disk, id, kindCharter, 0)
	if err != nil {
		return nil, err
	}
	j.state, err = load[state](disk, id, kindState, 0)
	if err != nil {
		return nil, err
	}
	// Release 1 didn't note this.
	j.HasResults = j.HasResults || j.Mark.Leaves > j.Mark.Failed
	j.saved = j.state

	name := ""
	if j.Name != nil {
		name = j.Name.Name
	}
	j.Holder = HolderOf(Client{ID: j.Start.Owner, Researcher: j.Start.Researcher, Run: j.Start.Run}, name)
	if j.Ended() {
		return j, nil
	}
	j.Ledger = deque.NewHome(j.Start.Spec.Policy, t.config.Rand.Uint64())
	return j, j.replayLog(disk)
}

func (j *Job) replayLog(disk Disk) error {
	var snapshot []lease.Node
	for seq := j.LogFrom + 1; seq <= j.LogTo; seq++ {
		entry, err := load[wire.Delivery](disk, j.ID, kindLedger, seq)
		if err != nil {
			return fmt.Errorf("entry %d: %w", seq, err)
		}
		if entry.Page != nil {
			snapshot = append(snapshot, entry.Page.Nodes...)
		}
		if err := j.replayEntry(&entry, snapshot); err != nil {
			return fmt.Errorf("entry %d: %w", seq, err)
		}
	}
	return nil
}

func (j *Job) replayEntry(entry *wire.Delivery, snapshot []lease.Node) error {
	if entry.Page != nil && entry.Page.Last {
		return j.Ledger.Restore(snapshot)
	}
	for _, change := range entry.Changes {
		if err := j.Ledger.Replay(change); err != nil {
			return err
		}
	}
	return nil
}
