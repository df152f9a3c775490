package pool

import (
	"cmp"
	"slices"

	"github.com/javelin/javelin/internal/kept"
	"github.com/javelin/javelin/internal/protocol/lease"
)

// itemCost is charged for each item, beyond its bytes.
const itemCost = 256

type itemState uint8

const (
	// undecided waits to hear what is kept.
	undecided itemState = iota
	queued
	sent
	// finished has its outcome, and collected has been handed out too.
	finished
	collected
	cancelled
)

// Item is one that the program has submitted. The pool's owner sets the fields up to Owner, and reads the rest.
type Item struct {
	Data     []byte
	Priority int
	// Identity and Label, unless nil, stand for the Data in the item's key, and in what is kept of it.
	Identity, Label []byte
	// Owner is for the pool's owner.
	Owner any

	// Index counts the items that were submitted before this one.
	Index int
	// An item that is over has a Result or a Failure, unless it was cancelled or abandoned.
	Result  []byte
	Failure *lease.Failure
	// IsReused says that the Result was kept from an earlier run.
	IsReused bool

	key      kept.Key
	position int
	state    itemState
	// isStray marks an earlier run's item that this one hasn't asked for. It counts as cancelled.
	isStray bool
}

// IsOver reports whether the item has finished, or is cancelled.
func (i *Item) IsOver() bool { return i.state >= finished }

// IsQueued reports whether the item has yet to be sent.
func (i *Item) IsQueued() bool { return i.state == queued }

// IsCancelled reports whether the item was cancelled before it had finished.
func (i *Item) IsCancelled() bool { return i.state == cancelled }

// Submit adds an item. The pool must not be sealed.
func (p *Pool) Submit(item *Item) {
	p.admit(item)
	if !p.isNamed() {
		p.enqueue(item)
		return
	}
	var place kept.Place
	item.key, place = p.shelf.Claim(item.identity())
	use := kept.Use{Ordinal: p.config.Open.Name.Ordinal, Index: item.Index, Grade: p.grade, Key: item.key}
	p.shelf.LogUse(use)
	p.unsent.uses = use.Append(p.unsent.uses)
	if p.ready {
		p.decide(item, place)
	} else {
		p.undecided = append(p.undecided, item)
	}
}

func (i *Item) identity() []byte {
	if i.Identity != nil {
		return i.Identity
	}
	return i.Data
}

// HasKept reports whether the first item with this identity would take a kept result.
func (p *Pool) HasKept(identity []byte) bool {
	return p.isNamed() && p.ready && p.shelf.Serves(p.shelf.Peek(identity), p.grade)
}

// Refuse adds an item that is finished at once: it has its Failure already, or has come after the job's end.
func (p *Pool) Refuse(item *Item) {
	p.admit(item)
	if item.Failure != nil {
		item.Failure.Index = item.Index
	}
	p.finish(item, p.now())
}

// Abandon finishes all unfinished items with no outcome, for a pool whose job is over.
func (p *Pool) Abandon() {
	for _, item := range p.unfinished() {
		p.finish(item, p.now())
	}
}

func (p *Pool) admit(item *Item) {
	item.Index = p.counts.Submitted
	p.counts.Submitted++
	p.counts.Unfinished++
	p.counts.UnfinishedSize += itemCost + len(item.Data)
}

// decide finds a named pool's item its result, or a way to one. place is that of its key.
func (p *Pool) decide(item *Item, place kept.Place) {
	if p.shelf.Serves(place, p.grade) {
		if result, loaded := p.shelf.Load(place); loaded {
			item.Result = result.Value
			item.IsReused = true
			p.counts.Reused++
			p.unsent.reused++
			p.finish(item, place.Offset)
			return
		}
	}
	position, isRunning := p.strays[item.key]
	if !isRunning {
		p.enqueue(item)
		return
	}
	delete(p.strays, item.key)
	item.state = sent
	item.position = position
	p.open.Put(position, item)
}

// now is the order of an item that finishes at this moment. It comes after all that are kept so far.
func (p *Pool) now() int64 {
	if p.isNamed() {
		return p.shelf.End()
	}
	p.finishes++
	return p.finishes
}

// finish is for an unfinished item that has just been given its outcome.
func (p *Pool) finish(item *Item, order int64) {
	p.end(item, finished)
	item.Data = nil
	item.Label = nil
	p.counts.UncollectedSize += itemCost + len(item.Result)
	p.finished.add(finishedItem{order, item})
}

func (p *Pool) end(item *Item, how itemState) {
	item.state = how
	p.counts.Unfinished--
	p.counts.UnfinishedSize -= itemCost + len(item.Data)
	p.config.OnOver(item)
}

// Cancel stops an item, unless it is over.
func (p *Pool) Cancel(item *Item) {
	if item.IsOver() {
		return
	}
	if item.state == sent {
		p.unsent.cancels = append(p.unsent.cancels, item.position)
	}
	p.end(item, cancelled)
}

// Next hands out the finished item that is first in order, or returns nil.
func (p *Pool) Next() *Item {
	item := p.finished.take()
	if item != nil {
		p.handOut(item)
	}
	return item
}

// Collect hands out one item, if it is finished, so that Next doesn't.
func (p *Pool) Collect(item *Item) {
	if item.state == finished {
		p.handOut(item)
		p.finished.noteCollected()
	}
}

func (p *Pool) handOut(item *Item) {
	item.state = collected
	p.counts.UncollectedSize -= itemCost + len(item.Result)
}

// unfinished lists the items that aren't over, in the order of submitting.
func (p *Pool) unfinished() (items []*Item) {
	items = slices.Concat(p.undecided, p.unsent.items)
	items = slices.AppendSeq(items, p.open.Values())
	items = slices.DeleteFunc(items, (*Item).IsOver)
	slices.SortFunc(items, func(a, b *Item) int { return cmp.Compare(a.Index, b.Index) })
	return items
}
