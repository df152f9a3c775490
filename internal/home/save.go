package home

import (
	"slices"

	"github.com/javelin/javelin/internal/jobkind"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/journal"
)

const (
	// The log of changes is replaced by a snapshot once it is logSlack larger than twice the ledger.
	logSlack = 1 << 20
	// changesPerEntry keeps an entry within what a decoder accepts.
	changesPerEntry = 1 << 16
)

// save is one job's part of a batch. What it stores never changes once it is cut, so it can be encoded with no lock.
type save struct {
	job *Job
	unsaved
	// replaces says that the journal may have an older job under the same ID.
	replaces bool
	// isBeyondRelease1 is as in a journal.Edit.
	isBeyondRelease1 bool
	charter          *charter // nil if it hasn't changed
	state            state
	// ledger has the log's last entries, up to state.LogTo.
	ledger []wire.Delivery

	// isRetry says that the save has failed before, and err is the outcome of the latest try.
	isRetry bool
	err     error
}

// saveSoon has the job saved at once or, if nobody waits for that, with the next tick.
func (j *Job) saveSoon() {
	j.table.saver.touched.Add(j)
	if !j.canWait() {
		j.table.saver.wanted = true
	}
}

// canWait is true of a new job while nobody waits for its commit, so that one which is over
// before the next tick never meets the disk. Its client has all of it.
func (j *Job) canWait() bool {
	hasResults := j.Seq > 0 && !j.endedEarly
	needsRoom := j.Mark.Fed > 0 && !j.Mark.Sealed
	awaited := hasResults || needsRoom || j.backlog > recordSize
	return j.IsNew() && j.Name == nil && !j.Mark.Stays && !awaited
}

// awaitsFirstFeed is true of a job that isn't worth storing yet. See recordFeed for why that matters.
func (j *Job) awaitsFirstFeed() bool {
	return j.IsNew() && j.Mark.Fed == 0 && j.Seq == 0 && j.isRunning()
}

// cut takes all that the job has yet to save.
func (j *Job) cut() *save {
	s := &save{job: j, unsaved: j.unsaved, replaces: j.onDisk && !j.everCut}
	j.unsaved = unsaved{}
	j.everCut = true
	j.onDisk = true
	if s.unsaved.charter {
		s.charter = new(j.charter)
	}

	j.cutText(s)
	s.isBeyondRelease1 = j.Name != nil && (j.isPool() || j.Left)

	j.logSize += s.size
	switch {
	case j.Ended():
		j.LogFrom = j.LogTo
	case s.snapshot || j.logSize > 2*j.Ledger.Stats().Size+logSlack:
		j.LogFrom = j.LogTo
		j.logSize = 0
		for _, page := range wire.Pages(j.Ledger.Snapshot()) {
			s.ledger = append(s.ledger, wire.Delivery{Page: &page})
		}
	default:
		s.ledger = changesOf(s.records)
	}
	j.LogTo += uint64(len(s.ledger))
	j.Touched = j.table.date().Unix()
	s.state = j.state
	return s
}

func changesOf(records []*wire.Delivery) (entries []wire.Delivery) {
	for _, record := range records {
		for changes := range slices.Chunk(record.Changes, changesPerEntry) {
			entries = append(entries, wire.Delivery{Changes: changes})
		}
	}
	return entries
}

// edit encodes the save.
func (s *save) edit() journal.Edit {
	edit := journal.Edit{
		Job:   string(s.job.ID),
		Drop:  s.replaces,
		Clear: []journal.Key{{Kind: kindLedger, Seq: s.state.LogFrom}, {Kind: kindResults, Seq: s.state.Collected}},

		IsBeyondRelease1: s.isBeyondRelease1,
	}
	if s.charter != nil {
		put(&edit, kindCharter, 0, s.charter)
	}
	put(&edit, kindState, 0, s.state)
	first := s.state.LogTo - uint64(len(s.ledger)) + 1
	for i, entry := range s.ledger {
		put(&edit, kindLedger, first+uint64(i), entry)
	}
	for _, entry := range s.entries.Values() {
		edit.Put = append(edit.Put, journal.Entry{Key: entry.Key, Value: jobkind.Encode(entry.Value)})
	}
	storeSideLog(&edit, kindUses, s.state.Uses, s.uses)
	if len(s.text) > 0 {
		storeSideLog(&edit, kindPrinted, s.state.Printed, [][]wire.Printed{s.text})
	}
	for _, d := range s.records {
		if d.Seq > s.state.Collected {
			results := *d
			results.Changes = nil
			put(&edit, kindResults, d.Seq, results)
		}
	}
	return edit
}

// finishSave acknowledges and delivers what is now on disk.
func (j *Job) finishSave(s *save) {
	j.saving = nil
	j.saved = s.state
	j.everSaved = true
	j.backlog -= s.size
	j.table.config.Earned(s.earned.Credits)
	if !j.Ended() {
		for _, do := range s.afterSave {
			do()
		}
	}
	if j.stream != nil {
		for _, record := range s.records {
			j.stream.deliver(record, j.ledgerSize)
		}
	}
	if j.saved.Outcome != "" {
		j.endIsSafe()
	}
}
