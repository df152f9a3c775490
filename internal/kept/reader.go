package kept

import (
	"slices"

	"github.com/javelin/javelin/internal/ordered"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/guest"
)

// Outcomes takes those of a delivery's items.
type Outcomes struct {
	Output    func(guest.Output)
	Failure   func(lease.Failure)
	Withdrawn func(position int)
}

// Read passes on each outcome. It stops at any damage, which only a dishonest host causes.
func (o Outcomes) Read(d *wire.Delivery) error {
	for rest := d.Outputs; len(rest) > 0; {
		output, after, err := guest.NextOutput(rest)
		if err != nil {
			return ErrDamaged
		}
		o.Output(output)
		rest = after
	}
	for rest := d.Failures; len(rest) > 0; {
		failure, after, err := frame.Next[lease.Failure](rest)
		if err != nil {
			return ErrDamaged
		}
		o.Failure(failure)
		rest = after
	}
	s := scanner{data: d.Withdrawn}
	for s.more() {
		position := s.number()
		if !s.damaged {
			o.Withdrawn(position)
		}
	}
	return s.err()
}

// ResultOf pairs an output with its item, in a job whose results have this grade.
func ResultOf(key Key, label []byte, output guest.Output, grade Grade, mark *wire.Mark) Result {
	if output.CutShort {
		grade = CutShort
	}
	return Result{Key: key, Grade: grade, Tied: mark.Stays, Label: label, Value: output.Result}
}

// Reader goes through the stored deliveries of one pool, in order. Any of its functions may be nil.
type Reader struct {
	// Grade is that of the job's results, and Doubted says that its spot checks have proved unreliable.
	Grade   Grade
	Doubted bool

	OnItem    func(Item)
	OnResult  func(Result)
	OnFailure func(Item, lease.Failure)

	open ordered.Window[Item]
}

// Read takes the next delivery. After an error it can go on with the one after that.
func (r *Reader) Read(d *wire.Delivery) error {
	if err := r.readNotes(d.Notes); err != nil {
		return err
	}
	return Outcomes{
		Output: func(output guest.Output) {
			item, found := r.open.Take(output.Position)
			if found {
				r.pass(ResultOf(item.Key, item.Label, output, r.Grade, &d.Mark))
			}
		},
		Failure: func(failure lease.Failure) {
			item, found := r.open.Take(failure.Index)
			if found && r.OnFailure != nil {
				r.OnFailure(item, failure)
			}
		},
		Withdrawn: func(position int) { r.open.Take(position) },
	}.Read(d)
}

func (r *Reader) readNotes(notes []byte) error {
	s := scanner{data: notes}
	for s.more() {
		switch s.byte() {
		case itemTag:
			item := s.item()
			if !s.damaged {
				r.list(item)
			}
		case resultTag:
			result := s.result()
			if !s.damaged {
				r.pass(result)
			}
		default:
			s.fail()
		}
	}
	return s.err()
}

func (r *Reader) list(item Item) {
	r.open.Put(item.Position, item)
	if r.OnItem != nil {
		r.OnItem(item)
	}
}

func (r *Reader) pass(result Result) {
	if r.Doubted {
		result.Grade = result.Grade.doubted()
	}
	if r.OnResult != nil {
		r.OnResult(result)
	}
}

// Unfinished lists the items that have had no outcome, by position.
func (r *Reader) Unfinished() []Item {
	return slices.Collect(r.open.Values())
}
