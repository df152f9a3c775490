package home

import (
	"errors"
	"slices"

	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/journal"
)

// Reading is what the disk has of one named job at some moment.
type Reading struct {
	Head wire.Head
	// Holder is that of the job's outputs.
	Holder string
	// after is where each part starts.
	after wire.Bookmark
}

func (j *Job) reading(after wire.Bookmark) Reading {
	saved := &j.saved
	return Reading{
		Head: wire.Head{
			Job:      j.ID,
			Name:     *j.Name,
			Mode:     j.Start.Spec.Job.Mode,
			Ranks:    j.Start.Spec.Job.Ranks > 0,
			Verify:   j.Start.Spec.Verify,
			Doubted:  j.Mark.Doubt != "",
			Run:      j.Start.Run,
			RunBegan: j.RunBegan,
			RunFrom:  j.RunFrom,
			Runs:     !j.Left && saved.Outcome == "",
			Ended:    saved.Outcome != "",
			End:      wire.Bookmark{Deliveries: saved.Seq, Uses: saved.Uses.To, Printed: saved.Printed.To},
			TextLost: saved.Printed.From > after.Printed,
		},
		Holder: j.Holder,
		after: wire.Bookmark{
			Deliveries: max(after.Deliveries, j.Missing),
			Uses:       max(after.Uses, j.Uses.From),
			Printed:    max(after.Printed, saved.Printed.From),
		},
	}
}

// Readings returns those of all the jobs of one name, oldest first, to that name's owner or an operator.
func (t *Table) Readings(read *wire.Read, by string, isOperator bool) ([]Reading, *wire.Refusal) {
	j := t.jobs.Get(read.Job)
	switch {
	case j == nil:
		return nil, refuse(wire.ReasonLost, "the broker no longer has job %s", plain.Line(string(read.Job), maxIDLength))
	case j.Start.Owner != by && !isOperator:
		return nil, refuse("owner", "job %s is another client's; only its owner or the operator can read it", j.ID)
	case j.Name == nil:
		return nil, refuse("unnamed", "job %s has no name, so nothing of it is kept; run its program with -job NAME", j.ID)
	}
	var readings []Reading
	for _, one := range t.seriesOf(j.Start.Owner, j.Name).all() {
		if !read.Current || one.IsListed() {
			readings = append(readings, one.reading(read.After[one.ID]))
		}
	}
	return readings, nil
}

// recall returns the readings of the other jobs whose results a named pool may reuse, oldest first.
func (j *Job) recall(recall *wire.Recall) (readings []Reading) {
	s := j.table.seriesOf(j.Start.Owner, j.Name)
	if s == nil {
		return nil
	}
	var others []*Job
	if recall.OwnOrdinal {
		others = s.at(j.Name.Ordinal)
	} else {
		others = s.all()
	}
	for _, other := range others {
		isOfUse := other.isPool() && other.Name.Scope == j.Name.Scope && other.HasResults
		if other != j && isOfUse && !slices.Contains(recall.Have, other.ID) {
			readings = append(readings, other.reading(wire.Bookmark{}))
		}
	}
	return readings
}

// Send passes on the head, and then the parts that are asked for. It needs no lock.
// It leaves out what has been dropped meanwhile.
func (r *Reading) Send(disk Disk, parts *wire.Read, send func(*wire.Kept) error) error {
	if err := send(&wire.Kept{Head: &r.Head}); err != nil {
		return err
	}
	end := r.Head.End
	if parts.Deliveries {
		wrap := func(d wire.Delivery) error { return send(&wire.Kept{Delivery: &d}) }
		if err := sendPart(disk, r.Head.Job, kindResults, r.after.Deliveries, end.Deliveries, wrap); err != nil {
			return err
		}
	}
	if parts.Uses {
		wrap := func(uses []byte) error { return send(&wire.Kept{Uses: uses}) }
		if err := sendPart(disk, r.Head.Job, kindUses, r.after.Uses, end.Uses, wrap); err != nil {
			return err
		}
	}
	if parts.Printed {
		wrap := func(text []wire.Printed) error { return send(&wire.Kept{Printed: text}) }
		return sendPart(disk, r.Head.Job, kindPrinted, r.after.Printed, end.Printed, wrap)
	}
	return nil
}

// ErrUnreadable marks a failure of the journal, as against one of the reader's connection.
var ErrUnreadable = errors.New("the broker can't read the job from its journal")

func sendPart[T any](disk Disk, id wire.JobID, kind byte, after, last uint64, send func(T) error) error {
	for seq := after; seq < last; seq++ {
		entry, err := load[T](disk, id, kind, seq+1)
		if errors.Is(err, journal.ErrMissing) {
			continue
		}
		if err != nil {
			return errors.Join(ErrUnreadable, err)
		}
		if err := send(entry); err != nil {
			return err
		}
	}
	return nil
}

// Send passes on all that goes before what the job has queued on its link. It needs no lock.
// Results that a pool can't recall are computed again, so the error for those only goes to unreadable.
func (g *Greeting) Send(disk Disk, send func(*wire.ToClient) error, unreadable func(error)) error {
	if err := send(&wire.ToClient{Opened: &g.Opened}); err != nil {
		return err
	}
	for _, reading := range g.recalled {
		err := reading.Send(disk, &wire.Read{Deliveries: true}, func(k *wire.Kept) error { return send(&wire.ToClient{Kept: k}) })
		if errors.Is(err, ErrUnreadable) {
			unreadable(err)
		} else if err != nil {
			return err
		}
	}
	for seq := g.After + 1; seq <= g.Last; seq++ {
		delivery, err := load[wire.Delivery](disk, g.Opened.ID, kindResults, seq)
		if err != nil {
			unreadable(err)
			refusal := refuse("disk", "the broker can't read the job's results from its journal; "+
				"remove the job with `javelin cancel`, and start it again")
			return errors.Join(err, send(&wire.ToClient{Refusal: refusal}))
		}
		if err := send(&wire.ToClient{Delivery: &delivery, Stored: true}); err != nil {
			return err
		}
	}
	if g.isPool {
		return send(&wire.ToClient{Ready: true})
	}
	return nil
}
