package campaign

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/javelin/javelin/internal/kept"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// Failure is that of a piece in its job's latest run or, with no Piece, of the job.
type Failure struct {
	Job int
	// Its Index is the item's in the run that sent it.
	lease.Failure
	// Label is what is kept of the item, if anything is.
	Label []byte
}

// Running is a slot that is at work on one of a job's items.
type Running struct {
	Job  int
	Host string
	// The slot is on one of so many items, of which Index and Item are the first's. Item is nil if it isn't kept.
	Count, Index int
	Item         []byte
	Seconds      int64
}

// Items are those of a name's current jobs that a researcher would ask about.
type Items struct {
	Fields   []string
	Failures []Failure
	Running  []Running
}

// Items reads them. With an error it still returns what it could read.
func (c *Campaign) Items(ctx context.Context) (*Items, error) {
	items := &Items{}
	readers := map[*wire.Head]*kept.Reader{}
	err := c.read(ctx, wire.Read{Deliveries: true, Current: true}, func(head *wire.Head) jobReader {
		items.Fields = append(items.Fields, head.Name.Fields...)
		reader := &kept.Reader{}
		if len(head.Running) > 0 {
			readers[head] = reader
		}
		return func(msg *wire.Kept) error { return items.take(head, reader, msg.Delivery) }
	})
	for head, reader := range readers {
		items.addRunning(head, reader.Unfinished())
	}
	slices.SortStableFunc(items.Failures, func(a, b Failure) int {
		return cmp.Or(cmp.Compare(a.Job, b.Job), cmp.Compare(a.Index, b.Index))
	})
	slices.SortStableFunc(items.Running, func(a, b Running) int {
		return cmp.Or(cmp.Compare(a.Job, b.Job), cmp.Compare(a.Index, b.Index))
	})
	return items, err
}

func (items *Items) take(head *wire.Head, reader *kept.Reader, d *wire.Delivery) error {
	if d == nil {
		return nil
	}
	add := func(f lease.Failure) {
		items.Failures = append(items.Failures, Failure{Job: head.Name.Ordinal + 1, Failure: f})
	}
	if d.End != nil && d.End.Fatal != nil {
		add(*d.End.Fatal)
	}
	if !isPool(head) {
		return kept.Outcomes{Failure: add}.Read(&wire.Delivery{Failures: d.Failures})
	}
	reader.OnFailure = func(item kept.Item, f lease.Failure) {
		// An item that failed in an earlier run has been tried again since, or is no longer wanted.
		if d.Seq > head.RunFrom {
			f.Index = shownIndex(head, item.Index)
			add(f)
			items.Failures[len(items.Failures)-1].Label = item.Label
		}
	}
	return reader.Read(d)
}

// addRunning leaves out the items that have finished since their hosts last told of them.
func (items *Items) addRunning(head *wire.Head, unfinished []kept.Item) {
	for _, slot := range head.Running {
		running := Running{
			Job:     head.Name.Ordinal + 1,
			Host:    slot.Host,
			Count:   slot.Items.Count,
			Index:   slot.Items.First,
			Seconds: slot.Seconds,
		}
		if isPool(head) {
			among := within(unfinished, slot.Items)
			if len(among) == 0 {
				continue
			}
			running.Count = len(among)
			running.Index = shownIndex(head, among[0].Index)
			running.Item = among[0].Label
		}
		if head.Name.Commands != nil {
			running.Item = commandOf(running.Item)
		}
		items.Running = append(items.Running, running)
	}
}

// within returns those of some items, which are in order, that are in a span.
func within(items []kept.Item, span spec.Span) []kept.Item {
	first := sort.Search(len(items), func(i int) bool { return items[i].Position >= span.First })
	items = items[first:]
	return items[:sort.Search(len(items), func(i int) bool { return !span.Has(items[i].Position) })]
}
