// Package history is a broker's record of the jobs that have ended, which outlasts their results and the broker's restarts.
package history

import (
	"slices"

	"github.com/javelin/javelin/internal/protocol/activity"
	"github.com/javelin/javelin/internal/protocol/wire"
)

const (
	// MaxJobs bounds a book. Past it the oldest job goes.
	MaxJobs = 2000
	// MaxInSeries bounds the jobs of one client's program and name, so that a flood of tiny jobs pushes out only its own.
	MaxInSeries = 200
	// MaxDetail bounds the bytes of all timelines, lists of failures and text. Past it the oldest jobs keep only their status.
	MaxDetail = 32 << 20
)

// Record is one ended job. It never changes once a book has it.
type Record struct {
	wire.JobDetail
	// Timeline is nil once it has made room for those of later jobs.
	Timeline *activity.View `json:"timeline,omitempty"`
}

// detailSize is about the memory that the record takes beyond its status.
func (r *Record) detailSize() (size int) {
	const overhead, stepSize = 64, 8
	for _, f := range r.Failures {
		size += overhead + len(f.Piece) + len(f.Host) + len(f.Cause)
	}
	for _, text := range r.Text {
		size += overhead + len(text.Host) + len(text.Text)
	}
	if r.Timeline != nil {
		for _, row := range r.Timeline.Rows {
			size += overhead + len(row.Host) + len(row.Work) + stepSize*(len(row.Steals)+len(row.Deaths))
		}
	}
	return size
}

type series struct{ owner, program, name string }

type entry struct {
	record     *Record
	serial     uint64
	series     series
	detailSize int
}

// Book holds the latest records. It is passive, and not safe for concurrent use. The zero value is empty.
type Book struct {
	entries    []*entry // oldest first
	byID       map[string]*entry
	bySeries   map[series][]*entry // oldest first
	serial     uint64
	detailSize int
}

// Add enters a record, in place of any with the same ID.
func (b *Book) Add(r *Record) {
	if b.byID == nil {
		b.byID = map[string]*entry{}
		b.bySeries = map[series][]*entry{}
	}
	if earlier := b.byID[r.Status.ID]; earlier != nil {
		b.remove(earlier)
	}
	b.serial++
	e := &entry{r, b.serial, series{r.Status.Owner, r.Status.Program, r.Status.Name}, r.detailSize()}
	b.entries = append(b.entries, e)
	b.byID[r.Status.ID] = e
	b.bySeries[e.series] = append(b.bySeries[e.series], e)
	b.detailSize += e.detailSize

	if siblings := b.bySeries[e.series]; len(siblings) > MaxInSeries {
		b.remove(siblings[0])
	}
	if len(b.entries) > MaxJobs {
		b.remove(b.entries[0])
	}
	b.trimDetail()
}

func (b *Book) remove(e *entry) {
	b.entries = without(b.entries, e)
	b.bySeries[e.series] = without(b.bySeries[e.series], e)
	if len(b.bySeries[e.series]) == 0 {
		delete(b.bySeries, e.series)
	}
	delete(b.byID, e.record.Status.ID)
	b.detailSize -= e.detailSize
}

func without(entries []*entry, e *entry) []*entry {
	i := slices.Index(entries, e)
	return slices.Delete(entries, i, i+1)
}

func (b *Book) trimDetail() {
	for i := 0; b.detailSize > MaxDetail; i++ {
		e := b.entries[i]
		if e.detailSize == 0 {
			continue
		}
		hadText := len(e.record.Text) > 0
		e.record = &Record{JobDetail: wire.JobDetail{Status: e.record.Status, TextCut: hadText}}
		b.detailSize -= e.detailSize
		e.detailSize = 0
	}
}

// Find returns a job's record, or nil.
func (b *Book) Find(id string) *Record {
	if e := b.byID[id]; e != nil {
		return e.record
	}
	return nil
}

// Serial counts all the records that the book has taken.
func (b *Book) Serial() uint64 { return b.serial }

// Since returns the records that came after the book had this Serial, the oldest first.
func (b *Book) Since(serial uint64) (records []*Record) {
	for _, e := range b.entries {
		if e.serial > serial {
			records = append(records, e.record)
		}
	}
	return records
}
