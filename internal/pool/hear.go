package pool

import (
	"errors"
	"fmt"

	"github.com/javelin/javelin/internal/kept"
	"github.com/javelin/javelin/internal/mirror"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/guest"
)

// ErrHopeless marks an error after which no run could go on with the pool's job.
var ErrHopeless = errors.New("a host returned a result that can't be decoded")

var errEndedShort = errors.New("the job ended with items unfinished")

// recall is the state of reading other jobs' results.
type recall struct {
	reader kept.Reader
	// complete are the heads of the jobs that had ended.
	complete []*wire.Head
}

func (p *Pool) beginRecall() *wire.Recall {
	p.recall = recall{}
	if !p.shelf.recalled {
		return &wire.Recall{}
	}
	// Only the job that this one goes on with, or replaces, can have results that matter and have come since.
	return &wire.Recall{OwnOrdinal: true, Have: p.shelf.complete[p.config.Open.Name.Ordinal]}
}

// Hear is as for a mirror.Job, but the pool takes the results itself. A Fresh delivery is only for show, and for its End.
func (p *Pool) Hear(msg wire.ToClient) mirror.Step {
	step := p.Job.Hear(msg)
	switch {
	case wire.RefusedFor(step.Err, wire.ReasonLost):
		p.tryStartingOver(&step, step.Err)
	case step.Err != nil:
	case step.Opened != nil:
		p.hearOpened(&step)
	case msg.Progress != nil:
		p.hearProgress()
	case msg.Kept != nil && !p.ready:
		p.hearKept(msg.Kept)
	case msg.Ready && !p.ready:
		p.becomeReady()
	case msg.Early != nil && !p.isNamed():
		_ = p.takeOutcomes(msg.Early) // any damage comes again in a delivery
	case step.Fresh != nil:
		p.hearDelivery(&step)
	}
	if step.Err == nil && p.isNamed() {
		step.Err = p.shelf.Err()
	}
	return step
}

func (p *Pool) tryStartingOver(step *mirror.Step, cause error) {
	step.Fresh = nil
	step.Err = p.startOver(cause)
	step.Reconnect = step.Err == nil
}

func (p *Pool) hearOpened(step *mirror.Step) {
	if earlier := step.Opened.Earlier; earlier != nil {
		p.next = int(earlier.Items)
	}
	if !p.isNamed() {
		return
	}
	if p.shelf.home == "" {
		p.shelf.home = p.broker
	}
	u := &p.unsent
	isUnderWay := u.bringFrom < u.bringTo
	if step.Moved || u.bringAll || p.shelf.home != p.broker && !isUnderWay {
		u.bringAll = false
		u.bringFrom = 0
		u.bringTo = p.shelf.End()
	}
}

func (p *Pool) hearKept(k *wire.Kept) {
	r := &p.recall
	if head := k.Head; head != nil {
		r.reader = kept.Reader{Grade: kept.GradeOf(head.Verify), Doubted: head.Doubted, OnResult: p.shelf.Keep}
		if head.Ended {
			r.complete = append(r.complete, head)
		}
	}
	if k.Delivery != nil {
		_ = r.reader.Read(k.Delivery) // what can't be read is computed again
	}
}

// becomeReady takes over the job's unfinished items, and finds each item so far its way.
func (p *Pool) becomeReady() {
	p.ready = true
	p.shelf.recalled = true
	for _, head := range p.recall.complete {
		p.shelf.complete[head.Name.Ordinal] = append(p.shelf.complete[head.Name.Ordinal], head.Job)
	}
	for _, listed := range p.own.Unfinished() {
		stray := &Item{Label: listed.Label, Index: listed.Index, state: cancelled, isStray: true}
		stray.key = listed.Key
		stray.position = listed.Position
		p.open.Put(listed.Position, stray)
		p.strays[listed.Key] = listed.Position
	}
	p.recall = recall{}
	p.own = kept.Reader{}

	for _, item := range p.undecided {
		if item.state == undecided {
			p.decide(item, p.shelf.Find(item.key))
		}
	}
	p.undecided = nil
}

func (p *Pool) hearDelivery(step *mirror.Step) {
	d := step.Fresh
	if d.Mark.Doubt != "" && p.isNamed() {
		p.shelf.Doubt()
	}
	var err error
	if p.ready {
		err = p.takeOutcomes(d)
	} else {
		err = p.own.Read(d)
	}
	switch {
	case err != nil:
		step.Err = fmt.Errorf("%w; run the program again, with verification if that repeats", ErrHopeless)
	case d.End != nil && d.End.Fatal == nil && p.counts.Unfinished > 0:
		p.tryStartingOver(step, errEndedShort)
	case d.End == nil && !p.ready:
		step.Fresh = nil // it is an earlier run's
	}
}

func (p *Pool) takeOutcomes(d *wire.Delivery) error {
	return kept.Outcomes{
		Output:    func(output guest.Output) { p.takeOutput(output, &d.Mark) },
		Failure:   p.takeFailure,
		Withdrawn: p.takeWithdrawal,
	}.Read(d)
}

// close takes a position off the open ones, and returns its item. That is nil if it has had an outcome before.
func (p *Pool) close(position int) *Item {
	item, found := p.open.Take(position)
	if found && item.isStray && p.strays[item.key] == position {
		delete(p.strays, item.key)
	}
	return item
}

func (p *Pool) takeOutput(output guest.Output, mark *wire.Mark) {
	item := p.close(output.Position)
	if item == nil {
		return
	}
	p.fruitless = 0
	order := p.now()
	if p.isNamed() {
		result := kept.ResultOf(item.key, item.label(), output, p.grade, mark)
		if item.isStray {
			p.shelf.Keep(result)
		} else {
			p.shelf.Log(result)
		}
	}
	if !item.IsOver() {
		item.Result = output.Result
		p.finish(item, order)
	}
}

func (p *Pool) takeFailure(failure lease.Failure) {
	item := p.close(failure.Index)
	if item == nil || item.IsOver() {
		return
	}
	p.fruitless = 0
	failure.Index = item.Index
	item.Failure = &failure
	p.finish(item, p.now())
}

// takeWithdrawal sends an item again if it had joined one that was on its way out.
func (p *Pool) takeWithdrawal(position int) {
	item := p.close(position)
	if item != nil && !item.IsOver() {
		p.enqueue(item)
	}
}
