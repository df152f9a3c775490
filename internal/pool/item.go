package pool

import (
	"cmp"
	"container/heap"
	"maps"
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

// Item is one that the program has submitted. The pool's owner sets the first three fields, and reads the rest.
type Item struct {
	Data     []byte
	Priority int
	// Owner is for the pool's owner.
	Owner any

	// Index counts the items that were submitted before this one.
	Index int
	// An item that is over has a Result or a Failure, unless it was cancelled or abandoned.
	Result  []byte
	Failure *lease.Failure

	state    itemState
	key      kept.Key
	position int
	// isStray marks an earlier run's item that this one hasn't asked for. It counts as cancelled, and its Data is its label.
	isStray bool
	// order sorts the finished items, and heapPlace is the item's place among them.
	order     int64
	heapPlace int
}

// IsOver reports whether the item has finished, or is cancelled.
func (i *Item) IsOver() bool { return i.state >= finished }

// IsCancelled reports whether the item was cancelled before it had finished.
func (i *Item) IsCancelled() bool { return i.state == cancelled }

// finishedItems is a heap, with the item that finished first on top.
type finishedItems []*Item

func (f finishedItems) Len() int { return len(f) }

func (f finishedItems) Less(i, j int) bool {
	return f[i].order < f[j].order || f[i].order == f[j].order && f[i].Index < f[j].Index
}

func (f finishedItems) Swap(i, j int) {
	f[i], f[j] = f[j], f[i]
	f[i].heapPlace = i
	f[j].heapPlace = j
}

func (f *finishedItems) Push(item any) {
	last := item.(*Item)
	last.heapPlace = len(*f)
	*f = append(*f, last)
}

func (f *finishedItems) Pop() any {
	end := len(*f) - 1
	last := (*f)[end]
	(*f)[end] = nil
	*f = (*f)[:end]
	return last
}

// Submit adds an item. The pool must not be sealed.
func (p *Pool) Submit(item *Item) {
	p.admit(item)
	if !p.isNamed() {
		p.enqueue(item)
		return
	}
	var place kept.Place
	item.key, place = p.shelf.Claim(item.Data)
	use := kept.Use{Ordinal: p.config.Open.Name.Ordinal, Index: item.Index, Grade: p.grade, Key: item.key}
	p.shelf.LogUse(use)
	p.unsent.uses = use.Append(p.unsent.uses)
	if p.ready {
		p.decide(item, place)
	} else {
		p.undecided = append(p.undecided, item)
	}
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
	p.open[position] = item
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
	item.order = order
	p.counts.UncollectedSize += itemCost + len(item.Result)
	heap.Push(&p.finished, item)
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
	if len(p.finished) == 0 {
		return nil
	}
	item := p.finished[0]
	p.Collect(item)
	return item
}

// Collect hands out one item, if it is finished, so that Next doesn't.
func (p *Pool) Collect(item *Item) {
	if item.state == finished {
		heap.Remove(&p.finished, item.heapPlace)
		item.state = collected
		p.counts.UncollectedSize -= itemCost + len(item.Result)
	}
}

// unfinished lists the items that aren't over, in the order of submitting.
func (p *Pool) unfinished() (items []*Item) {
	items = slices.Concat(p.undecided, p.unsent.items)
	items = slices.AppendSeq(items, maps.Values(p.open))
	items = slices.DeleteFunc(items, (*Item).IsOver)
	slices.SortFunc(items, func(a, b *Item) int { return cmp.Compare(a.Index, b.Index) })
	return items
}
