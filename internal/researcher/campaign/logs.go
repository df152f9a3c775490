package campaign

import (
	"context"
	"sort"

	"github.com/javelin/javelin/internal/kept"
	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// Text is something that a piece printed.
type Text struct {
	Job  int
	Host string
	// One of the items from First to Last printed it. Both are NoIndex if that isn't known.
	First, Last int
	Text        string
	// Dropped counts the bytes before it that were lost. Lost says that earlier text is no longer kept.
	Dropped uint64
	Lost    bool
}

// Log reads what a name's pieces have printed, each time from where it last stopped. Its zero value starts at the beginning.
type Log struct {
	after   map[wire.JobID]wire.Bookmark
	indexes map[wire.JobID]*indexes
}

// indexes has the index of each of a pool's items, in runs that are in the order of their positions.
type indexes []indexRun

type indexRun struct {
	spec.Span
	firstIndex int
}

// add ignores an item that it has, as when a reading that broke off is made again.
func (x *indexes) add(item kept.Item) {
	if n := len(*x); n > 0 {
		last := &(*x)[n-1]
		if item.Position < last.First+last.Count {
			return
		}
		if item.Position == last.First+last.Count && item.Index == last.firstIndex+last.Count {
			last.Count++
			return
		}
	}
	*x = append(*x, indexRun{spec.Span{First: item.Position, Count: 1}, item.Index})
}

// rangeOf returns the lowest and the highest index of the items in a span.
func (x indexes) rangeOf(span spec.Span) (lowest, highest int) {
	lowest, highest = NoIndex, NoIndex
	end := span.First + span.Count
	first := sort.Search(len(x), func(i int) bool { return x[i].First+x[i].Count > span.First })
	for _, run := range x[first:] {
		if run.First >= end || span.Count <= 0 {
			break
		}
		low := run.firstIndex + max(span.First-run.First, 0)
		if lowest == NoIndex || low < lowest {
			lowest = low
		}
		highest = max(highest, run.firstIndex+min(end-run.First, run.Count)-1)
	}
	return lowest, highest
}

// Next returns the text that has come since the last call, and whether any job still runs.
func (l *Log) Next(ctx context.Context, c *Campaign) (texts []Text, runs bool, err error) {
	if l.after == nil {
		l.after = map[wire.JobID]wire.Bookmark{}
		l.indexes = map[wire.JobID]*indexes{}
	}
	ends := map[wire.JobID]wire.Bookmark{}
	err = c.read(ctx, wire.Read{Deliveries: true, Printed: true, After: l.after}, func(head *wire.Head) jobReader {
		runs = runs || head.Runs
		ends[head.Job] = head.End
		if head.TextLost {
			texts = append(texts, Text{Job: head.Name.Ordinal + 1, First: NoIndex, Last: NoIndex, Lost: true})
		}
		return func(msg *wire.Kept) error {
			for _, printed := range msg.Printed {
				texts = append(texts, l.textOf(head, &printed))
			}
			return l.noteIndexes(head, msg.Delivery)
		}
	})
	if err == nil {
		l.after = ends
	}
	return texts, runs, err
}

func (l *Log) noteIndexes(head *wire.Head, d *wire.Delivery) error {
	if d == nil || len(d.Notes) == 0 {
		return nil
	}
	if l.indexes[head.Job] == nil {
		l.indexes[head.Job] = &indexes{}
	}
	reader := kept.Reader{OnItem: l.indexes[head.Job].add}
	return reader.Read(&wire.Delivery{Notes: d.Notes})
}

func (l *Log) textOf(head *wire.Head, printed *wire.Printed) Text {
	text := Text{
		Job:     head.Name.Ordinal + 1,
		Host:    printed.Host,
		First:   NoIndex,
		Last:    NoIndex,
		Text:    string(printed.Text),
		Dropped: printed.Dropped,
	}
	switch items := printed.Items; {
	case items.Count <= 0:
	case !isPool(head):
		text.First, text.Last = items.First, items.First+items.Count-1
	case l.indexes[head.Job] != nil:
		first, last := l.indexes[head.Job].rangeOf(items)
		text.First, text.Last = shownIndex(head, first), shownIndex(head, last)
	}
	return text
}
