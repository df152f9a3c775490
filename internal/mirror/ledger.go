package mirror

import (
	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// hearDelivery brings the mirror up to d in the same step in which d's results are received.
func (j *Job) hearDelivery(d *wire.Delivery, step *Step) {
	fresh := d.Seq == j.open.Received+1
	if fresh {
		j.open.Received = d.Seq
	}
	switch {
	case d.Mark.Stays: // the home has values or outputs that no ledger holds
		j.ledger = nil
		j.snapshot = nil
	case d.Page != nil:
		j.snapshot = append(j.snapshot, d.Page.Nodes...)
		if !d.Page.Last {
			return
		}
		j.restoreSnapshot()
	case d.Follows:
		j.replay(d.Changes)
	case fresh: // results without their changes, which the mirror would compute again
		j.ledger = nil
	default: // a repeat, whose mark is out of date too
		return
	}
	j.mark = d.Mark
	j.feeder.release(d.Mark.Fed)
	if fresh {
		step.Fresh, step.Err = j.withoutRepeats(d)
		j.endedInFailure = d.End != nil && d.End.Fatal != nil
	}
}

func (j *Job) newLedger() *deque.Level { return deque.NewHome(j.open.Spec.Policy, j.seeds.Uint64()) }

func (j *Job) restoreSnapshot() {
	j.ledger = j.newLedger()
	if err := j.ledger.Restore(j.snapshot); err != nil {
		j.ledger = nil
	}
	j.snapshot = nil
}

// replay drops the mirror if a change doesn't fit, as when the home's release keeps its ledger differently.
func (j *Job) replay(changes []lease.Change) {
	if j.ledger == nil {
		return
	}
	for _, change := range changes {
		if err := j.ledger.Replay(change); err != nil {
			j.ledger = nil
			return
		}
	}
}
