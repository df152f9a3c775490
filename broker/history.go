package broker

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/javelin/javelin/internal/dispatch"
	"github.com/javelin/javelin/internal/protocol/activity"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/history"
)

const (
	// recentJobs is how many ended jobs come with a status that asks for the recent ones.
	recentJobs = 10
	// retryHistoryAfter keeps the history from taking, again and again, the room that a full disk has left for the journal.
	retryHistoryAfter = time.Minute
)

// pastJobs is the broker's history.
type pastJobs struct {
	// start is that of all marks in this run of the broker.
	start uint64

	// mu guards the book. It is taken before the broker's own lock, and never held for the disk.
	mu   sync.Mutex
	book *history.Book

	// These are keepHistory's. stored is the book's serial as of the last write.
	file    *history.File
	stored  uint64
	retryAt time.Time
}

func (b *Broker) loadHistory() error {
	book, file, damaged, err := history.Load(b.config.Dir)
	if err != nil {
		return err
	}
	if damaged > 0 {
		b.config.Log.Warn("some of the history of jobs is damaged, and is left out", "jobs", damaged)
	}
	b.past = &pastJobs{start: rand.Uint64() | 1, book: book, file: file, stored: book.Serial()}
	return nil
}

// readHistory brings the book up to date, and calls read with it.
func (b *Broker) readHistory(read func(*history.Book)) {
	b.past.mu.Lock()
	defer b.past.mu.Unlock()
	for record := range ask(b, (*dispatch.Dispatcher).TakeEnded).Records {
		b.past.book.Add(record)
	}
	read(b.past.book)
}

// keepHistory writes once a tick, so that no job's end waits for the history, or costs a write of its own.
func (b *Broker) keepHistory(ctx context.Context) {
	for running := true; running; {
		running = pause(ctx, dispatch.TickEvery)
		if err := b.storeHistory(); err != nil {
			b.config.Log.Warn("can't store the history of jobs; trying again in a minute", "cause", err)
			b.past.retryAt = time.Now().Add(retryHistoryAfter)
		}
	}
}

func (b *Broker) storeHistory() error {
	past := b.past
	write, after := past.file.Append, past.stored
	if past.file.NeedsReplacing() {
		write, after = past.file.Replace, 0
	}
	var records []*history.Record
	var serial uint64
	b.readHistory(func(book *history.Book) {
		serial = book.Serial()
		if serial != past.stored && !b.config.Volatile && time.Now().After(past.retryAt) {
			records = book.Since(after)
		}
	})
	if len(records) == 0 {
		return nil
	}
	if err := write(records); err != nil {
		return err
	}
	past.stored = serial
	return nil
}

// historySince returns the viewer's ended jobs after a mark.
func (b *Broker) historySince(mark wire.HistoryMark, viewer dispatch.Viewer) *wire.History {
	if mark.Start != b.past.start {
		mark.Serial = 0
	}
	found := &wire.History{End: wire.HistoryMark{Start: b.past.start}}
	var records []*history.Record
	b.readHistory(func(book *history.Book) {
		records = book.Since(mark.Serial)
		found.End.Serial = book.Serial()
	})
	for _, r := range records {
		if viewer.MaySee(r.Status.Owner) {
			found.Jobs = append(found.Jobs, r.Status)
		}
	}
	b.label(found.Jobs)
	return found
}

// recentJobs returns the last few that have ended, the newest first.
func (b *Broker) recentJobs() (jobs []wire.JobStatus) {
	var records []*history.Record
	b.readHistory(func(book *history.Book) { records = book.Since(0) })
	for _, r := range slices.Backward(records[max(len(records)-recentJobs, 0):]) {
		jobs = append(jobs, r.Status)
	}
	b.label(jobs)
	return jobs
}

// label adds what may have changed since the jobs ended.
func (b *Broker) label(jobs []wire.JobStatus) {
	address, purposes := b.Address(), b.About().Purposes
	for i := range jobs {
		jobs[i].Broker = address
		jobs[i].Purpose = purposes[jobs[i].Researcher]
	}
}

// describeJob answers a Hello that asks for a job's timeline, its detail or both.
// It asks the core before the history, so that a job which ends meanwhile is in one of them.
func (b *Broker) describeJob(hello wire.Hello, viewer dispatch.Viewer) (w wire.Welcome) {
	if query := hello.Timeline; query != nil {
		w.Timeline = ask(b, func(core *dispatch.Dispatcher) *activity.View { return core.Timeline(*query, viewer) })
		if r := b.pastJob(query.Job, viewer); w.Timeline == nil && r != nil && r.Timeline != nil {
			w.Timeline = someRows(*r.Timeline, query.First, query.Most)
		}
	}
	if hello.Detail != "" {
		w.Detail = ask(b, func(core *dispatch.Dispatcher) *wire.JobDetail { return core.Detail(hello.Detail, viewer) })
		if r := b.pastJob(hello.Detail, viewer); w.Detail == nil && r != nil {
			w.Detail = &r.JobDetail
		}
	}
	return w
}

// pastJob returns nil for a job that isn't in the history, or that the viewer may not see.
func (b *Broker) pastJob(id wire.JobID, viewer dispatch.Viewer) (record *history.Record) {
	b.readHistory(func(book *history.Book) { record = book.Find(string(id)) })
	if record == nil || !viewer.MaySee(record.Status.Owner) {
		return nil
	}
	return record
}

func someRows(view activity.View, first, most int) *activity.View {
	view.Rows = view.Rows[min(max(first, 0), len(view.Rows)):]
	view.Rows = view.Rows[:min(max(most, 0), len(view.Rows))]
	return &view
}
