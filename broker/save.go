package broker

import (
	"context"
	"errors"
	"maps"
	"slices"
	"syscall"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/javelin/javelin/internal/jobkind/exchange"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/journal"
)

// The kinds of a job's values in the journal.
const (
	kindCharter = 'c'
	kindState   = 's'
	kindLedger  = 'l' // a wire.Delivery with a Page or Changes
	kindValue   = 'v' // a cellValue, under its cell's number
	kindRanks   = 'g' // an exchange.Checkpoint
	kindResults = 'r' // a wire.Delivery with results or the End
)

const (
	// The log is replaced by a snapshot once it is this much larger than twice the ledger.
	logSlack   = 1 << 20
	retryEvery = 500 * time.Millisecond
)

// save is one job's part of a commit. Nothing in it changes once it is cut.
type save struct {
	job        *job
	charter    *charter
	state      state
	ledger     []wire.Delivery // the last entries up to state.LogTo
	records    []*wire.Delivery
	values     map[lease.Cell]cellValue
	checkpoint *exchange.Checkpoint
	collected  uint64
	size       int
	acks       []func()
	credits    []lease.Credit
}

// touch has the job saved soon.
func (b *Broker) touch(j *job) {
	if b.touched[j] = true; !j.home.canWait() {
		b.saveNow()
	}
}

func (h *home) neverSaved() bool { return h.saved.Touched == 0 && h.saving == nil }

// canWait is true of a new job while nobody waits for its commit, so that one that
// is over before the next tick never meets the disk. Its client has all of it.
func (h *home) canWait() bool {
	awaited := h.Seq > 0 && !h.endedEarly || h.Mark.Fed > 0 && !h.Mark.Sealed || h.unsaved > recordSize
	return h.neverSaved() && h.Name == nil && !h.Mark.Stays && !awaited
}

func (b *Broker) saveNow() {
	select {
	case b.wakeSaver <- struct{}{}:
	default:
	}
}

// cut takes what a job has yet to save.
func (j *job) cut() *save {
	h := j.home
	s := &save{job: j, records: h.records, values: h.written, acks: h.acks, size: h.unsaved, collected: h.collected}
	s.checkpoint, h.checkpoint = h.checkpoint, nil
	s.credits, h.earned.Credits = h.earned.Credits, nil
	if h.newCharter {
		s.charter = new(h.charter)
		s.charter.Start, s.charter.Guests = j.start, j.guestList()
	}
	if h.logSize += s.size; j.ended {
		h.LogFrom = h.LogTo
	} else if h.newSnapshot || h.logSize > 2*j.level.Stats().Size+logSlack {
		h.LogFrom, h.logSize = h.LogTo, 0
		for _, page := range wire.Pages(j.level.Snapshot()) {
			s.ledger = append(s.ledger, wire.Delivery{Page: &page})
		}
	} else {
		s.ledger = changesOf(s.records)
	}
	h.LogTo, h.Touched = h.LogTo+uint64(len(s.ledger)), time.Now().Unix()
	h.records, h.written, h.acks, h.newCharter, h.newSnapshot, s.state = nil, nil, nil, false, false, h.state
	return s
}

func changesOf(records []*wire.Delivery) (entries []wire.Delivery) {
	for _, d := range records {
		for changes := range slices.Chunk(d.Changes, 1<<16) {
			entries = append(entries, wire.Delivery{Changes: changes})
		}
	}
	return entries
}

func encode[T any](value T) []byte {
	data, err := cbor.Marshal(value)
	if err != nil {
		panic(err) // these are plain structs
	}
	return data
}

func put[T any](e *journal.Edit, kind byte, seq uint64, value T) {
	e.Put = append(e.Put, journal.Entry{Key: journal.Key{Kind: kind, Seq: seq}, Value: encode(value)})
}

func (s *save) edit() journal.Edit {
	e := journal.Edit{Job: string(s.job.id), Clear: []journal.Key{{Kind: kindLedger, Seq: s.state.LogFrom}, {Kind: kindResults, Seq: s.collected}}}
	if s.charter != nil {
		put(&e, kindCharter, 0, s.charter)
	}
	put(&e, kindState, 0, s.state)
	for i, entry := range s.ledger {
		put(&e, kindLedger, s.state.LogTo-uint64(len(s.ledger)-1-i), entry)
	}
	if s.state.Outcome == cancelled {
		e.Clear = append(e.Clear, allValues)
	}
	if s.checkpoint != nil {
		putCheckpoint(&e, s.checkpoint)
	}
	for _, cell := range slices.Sorted(maps.Keys(s.values)) {
		put(&e, kindValue, uint64(cell), s.values[cell])
	}
	for _, d := range s.records {
		if d.Seq > s.collected {
			put(&e, kindResults, d.Seq, wire.Delivery{Seq: d.Seq, Outputs: d.Outputs, Failures: d.Failures, End: d.End, Mark: d.Mark})
		}
	}
	return e
}

// keepSaving is the journal's one writer. Whatever happens during a commit makes the next one's batch.
func (b *Broker) keepSaving(ctx context.Context) {
	var pending []pendingAnswer
	for ctx.Err() == nil {
		wake, retry := b.wakeSaver, (<-chan time.Time)(nil)
		// Taken before the commit, so that they see all that was written before they were asked for.
		b.locked(func() { pending, b.pending = append(pending, b.pending...), nil })
		if err := b.saveOnce(); err != nil {
			wake, retry = nil, time.After(retryEvery)
		} else {
			for _, p := range pending {
				b.loadValue(p)
			}
			pending = nil
		}
		select {
		case <-ctx.Done():
		case <-wake:
		case <-retry:
		}
	}
	_ = b.saveOnce() // logged there
}

func (b *Broker) saveOnce() error {
	var saves []*save
	var drops []journal.Edit
	b.locked(func() { saves, drops = b.cutAll() })
	if len(saves)+len(drops) == 0 {
		return nil
	}
	edits := slices.Clone(drops)
	for _, s := range saves {
		edits = append(edits, s.edit())
	}
	began := time.Now()
	err := b.journal.Commit(edits)
	b.counts.commits.Observe(time.Since(began).Seconds())
	// On a full disk, removing jobs may be what makes room.
	dropped := err == nil || len(drops) > 0 && b.journal.Commit(drops) == nil
	b.locked(func() {
		if dropped {
			b.dropped = b.dropped[len(drops):]
		}
		b.noteDisk(err)
		for _, s := range saves {
			if err == nil {
				b.saved(s)
			} else {
				b.touched[s.job] = true
			}
		}
	})
	return err
}

func (b *Broker) cutAll() (saves []*save, drops []journal.Edit) {
	for _, id := range b.dropped {
		drops = append(drops, journal.Edit{Job: string(id), Drop: true})
	}
	for j := range b.touched {
		switch h := j.home; {
		case h.forgotten:
		case h.saving != nil:
			saves = append(saves, h.saving)
			continue // what has come since is still to be cut
		default:
			h.saving = j.cut()
			saves = append(saves, h.saving)
		}
		delete(b.touched, j)
	}
	return saves, drops
}

// saved acknowledges and delivers what is now on disk.
func (b *Broker) saved(s *save) {
	j, h := s.job, s.job.home
	h.saving, h.saved, h.unsaved = nil, s.state, h.unsaved-s.size
	for cell, v := range s.values {
		b.values.Put(cellKey{h, cell}, v.Value, b.now())
	}
	b.credit.Add(s.credits)
	for _, ack := range s.acks {
		ack()
	}
	for i := 0; h.stream != nil && i < len(s.records); i++ {
		h.stream.deliver(s.records[i], j.level.Stats().Size)
	}
	if b.flush(j); b.touched[j] {
		b.touch(j)
	}
}

func isDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

func (b *Broker) noteDisk(err error) {
	trouble := ""
	switch {
	case isDiskFull(err):
		trouble = "the broker's disk is full; the job goes on when its operator makes room"
	case err != nil:
		trouble = "the broker can't write its journal; the job goes on when its operator has mended that"
	}
	if trouble != "" && b.diskTrouble == "" {
		b.config.Log.Error("can't write the journal; jobs wait, and nothing is lost", "cause", err)
	} else if trouble == "" && b.diskTrouble != "" {
		b.config.Log.Info("the journal can be written again")
	}
	b.diskTrouble = trouble
}
