package campaign

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/javelin/javelin/internal/kept"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/internal/ui/values"
)

// The bounds of an Overview, which a server holds in memory.
const (
	maxItems    = 10_000
	maxFailures = 1000
	// maxText is in bytes, of which each Text is charged textOverhead beyond its own.
	maxText      = 256 << 10
	textOverhead = 64
	// These cut an item's description, and a failure's cause and standard error.
	maxDescription = 200
	maxCause       = 1000
)

// ItemState is how far an item has come. Its values are public.
type ItemState string

// The states. An item is withdrawn when its program cancels it, or leaves before it has started.
const (
	ItemWaiting   ItemState = "waiting"
	ItemRunning   ItemState = "running"
	ItemDone      ItemState = "done"
	ItemFailed    ItemState = "failed"
	ItemWithdrawn ItemState = "withdrawn"
)

// Item is one of a pool's. Its JSON is public.
type Item struct {
	Index       int       `json:"index"`
	Description string    `json:"item"`
	State       ItemState `json:"state"`
	// Host and Seconds are known of an item that runs, and of a command that is done. A failed item has a Host.
	Host    string  `json:"host,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
}

// Overview is what is kept of one job, within bounds whatever the job's size.
type Overview struct {
	// Items are the first ones of a pool, and all that run, by index. Unlisted counts the others.
	Items    []Item
	Unlisted int
	// Failures are the first of the job's latest run, and that of the job itself.
	Failures []Failure
	// Texts are the last that the job has printed. TextCut says that there was more.
	Texts   []Text
	TextCut bool
}

// overviewer reads the messages of one job.
type overviewer struct {
	Overview
	head     *wire.Head
	printer  *values.Printer
	log      Log
	textSize int
	// items are the listed ones, and slots those at work, by the position of the first item that they may be on.
	items map[int]*Item
	slots map[int]wire.AtWork
}

func newOverviewer() *overviewer {
	return &overviewer{items: map[int]*Item{}, slots: map[int]wire.AtWork{}, log: Log{indexes: map[wire.JobID]*indexes{}}}
}

// Overview reads one of the campaign's jobs.
func (c *Campaign) Overview(ctx context.Context, id wire.JobID) (*Overview, error) {
	o := newOverviewer()
	err := c.read(ctx, wire.Read{Deliveries: true, Printed: true, Current: true}, func(head *wire.Head) jobReader {
		if head.Job != id {
			return func(*wire.Kept) error { return nil }
		}
		o.begin(head)
		return o.take
	})
	o.finish()
	return &o.Overview, err
}

func (o *overviewer) begin(head *wire.Head) {
	o.head = head
	o.printer = values.NewPrinter(head.Name.Fields)
	o.TextCut = head.TextLost
	o.log.indexes[head.Job] = &indexes{}
	for _, slot := range head.Running {
		o.slots[slot.Items.First] = slot
	}
}

func (o *overviewer) take(msg *wire.Kept) error {
	for _, printed := range msg.Printed {
		o.addText(o.log.textOf(o.head, &printed))
	}
	d := msg.Delivery
	if d == nil {
		return nil
	}
	if d.End != nil && d.End.Fatal != nil {
		o.addFailure(*d.End.Fatal, NoIndex)
	}
	outcomes := kept.Outcomes{Output: o.noteOutput, Withdrawn: o.noteWithdrawn}
	outcomes.Failure = func(f lease.Failure) { o.noteFailure(f, d.Seq > o.head.RunFrom) }
	if !isPool(o.head) {
		return outcomes.Read(&wire.Delivery{Failures: d.Failures})
	}
	notes := kept.Reader{OnItem: o.noteItem}
	return cmp.Or(notes.Read(&wire.Delivery{Notes: d.Notes}), outcomes.Read(d))
}

func (o *overviewer) noteItem(item kept.Item) {
	o.log.indexes[o.head.Job].add(item)
	if _, runs := o.slots[item.Position]; !runs && len(o.items) >= maxItems {
		o.Unlisted++
		return
	}
	listed := &Item{Index: shownIndex(o.head, item.Index), State: ItemWaiting}
	switch {
	case o.head.Name.Commands != nil:
		t, _ := readHead(item.Label) // one that is damaged has no command
		listed.Description = plain.Line(t.head.Command, maxDescription)
	case len(item.Label) > 0:
		listed.Description = plain.Line(string(o.printer.AppendJSON(nil, item.Label)), maxDescription)
	}
	o.items[item.Position] = listed
}

func (o *overviewer) noteOutput(output guest.Output) {
	item := o.items[output.Position]
	if item == nil {
		return
	}
	item.State = ItemDone
	if o.head.Name.Commands != nil {
		result, _ := resultOfTask(output.Result) // one that is damaged has neither host nor time
		item.Host = plain.Line(result.Host, 80)
		item.Seconds = result.Time.Seconds()
	}
}

func (o *overviewer) noteWithdrawn(position int) {
	if item := o.items[position]; item != nil {
		item.State = ItemWithdrawn
	}
}

func (o *overviewer) noteFailure(f lease.Failure, isOfLatestRun bool) {
	index := f.Index
	if isPool(o.head) {
		// An item that failed in an earlier run has been tried again since, or is no longer wanted.
		if !isOfLatestRun {
			delete(o.items, f.Index)
			return
		}
		index, _ = o.log.indexes[o.head.Job].rangeOf(spec.Span{First: f.Index, Count: 1})
		index = shownIndex(o.head, index)
	}
	if item := o.items[f.Index]; item != nil {
		item.State = ItemFailed
		item.Host = plain.Line(f.Host, 80)
	}
	if len(o.Failures) < maxFailures {
		o.addFailure(f, index)
	}
}

func (o *overviewer) addFailure(f lease.Failure, index int) {
	o.Failures = append(o.Failures, Failure{Job: o.head.Name.Ordinal + 1, Failure: lease.Failure{
		Piece:  plain.Line(f.Piece, maxDescription),
		Index:  index,
		Host:   plain.Line(f.Host, 80),
		Cause:  plain.Line(f.Why(), maxCause),
		Stderr: plain.Text(f.Stderr[max(len(f.Stderr)-maxCause, 0):]),
	}})
}

func (o *overviewer) addText(text Text) {
	const most = maxText - textOverhead
	o.TextCut = o.TextCut || text.Dropped > 0 || len(text.Text) > most
	if text.Text == "" {
		return
	}
	text.Text = text.Text[max(len(text.Text)-most, 0):]
	o.Texts = append(o.Texts, text)
	o.textSize += textOverhead + len(text.Text)
	for o.textSize > maxText {
		o.textSize -= textOverhead + len(o.Texts[0].Text)
		o.Texts[0] = Text{}
		o.Texts = o.Texts[1:]
		o.TextCut = true
	}
}

func (o *overviewer) finish() {
	for _, slot := range o.slots {
		o.markRunning(slot)
	}
	// An item that was withdrawn, and that a later run has sent again, is listed only as it now is.
	isWanted := map[int]bool{}
	for _, item := range o.items {
		isWanted[item.Index] = isWanted[item.Index] || item.State != ItemWithdrawn
	}
	for _, position := range slices.Sorted(maps.Keys(o.items)) {
		if item := o.items[position]; item.State != ItemWithdrawn || !isWanted[item.Index] {
			o.Items = append(o.Items, *item)
		}
	}
	slices.SortStableFunc(o.Items, func(a, b Item) int { return cmp.Compare(a.Index, b.Index) })
	slices.SortStableFunc(o.Failures, func(a, b Failure) int { return cmp.Compare(a.Index, b.Index) })
}

// markRunning takes a slot to be on the first of its items that has no outcome yet.
func (o *overviewer) markRunning(slot wire.AtWork) {
	for position := slot.Items.First; slot.Items.Has(position) && o.items[position] != nil; position++ {
		if item := o.items[position]; item.State == ItemWaiting {
			item.State = ItemRunning
			item.Host = slot.Host
			item.Seconds = float64(slot.Seconds)
			return
		}
	}
}
