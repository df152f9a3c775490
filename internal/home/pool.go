package home

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/javelin/javelin/internal/jobkind"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// A pool's home stores its client's notes in line with the results, and never reads them: pairing results with keys,
// and looking keys up, is left to whoever reads the job (see package kept). So the home's memory doesn't grow with it.

// earlySize bounds the results of one step that go to the client ahead of the disk, and so travel twice.
const earlySize = 4 << 10

func (j *Job) isPool() bool { return j.Start.Spec.Pool }

// isHasty is true of a pool whose client needn't wait for the disk. The client takes each item's first outcome,
// and holds its feeds until they are stored, so a crash loses it nothing. Nobody else will ask for the results.
func (j *Job) isHasty() bool { return j.isPool() && j.Name == nil && !j.Mark.Stays }

// isWellAhead is true of a pool with so much left to do that its news can wait for a fuller commit, or the next tick.
func (j *Job) isWellAhead() bool {
	unsavedLeaves := j.Mark.Leaves - min(j.saved.Mark.Leaves, j.Mark.Leaves)
	return j.isPool() && j.Mark.Open >= limit.OpenItems/32 && unsavedLeaves < j.Mark.Open/8
}

// takePoolFeed counts a feed's items, and holds its notes for the next record.
func (j *Job) takePoolFeed(feed *wire.Feed) {
	j.Mark.Items += uint64(feed.Items)
	j.Mark.Open += uint64(feed.Items)
	j.Mark.Reused += uint64(feed.Reused)
	if j.Name == nil {
		return
	}
	j.HasResults = j.HasResults || feed.HasResults
	if len(feed.Notes) > 0 {
		j.unrecordedNotes = append(j.unrecordedNotes, feed.Notes)
	}
	if len(feed.Uses) > 0 {
		j.Uses.add(len(feed.Uses))
		j.unsaved.uses = append(j.unsaved.uses, feed.Uses)
		j.chargeUnsaved(len(feed.Uses))
	}
}

// AllItems counts a Map's or a pool's, as far as they are known. Those that a pool was stopped with stay in the count.
func (j *Job) AllItems() uint64 {
	if !j.isPool() {
		return j.Items
	}
	return max(j.Items, j.Mark.Reused+j.Mark.Leaves+j.Mark.Open)
}

// countItems brings a pool's progress up to a step.
func (j *Job) countItems(step *jobkind.Record) {
	m := &j.Mark
	m.Open -= min(m.Open, step.Yield.Leaves+uint64(len(step.Yield.Withdrawn)))
	m.Share = 0
	// A client that is this far ahead is holding more back, and nobody knows how many.
	isEndless := !m.Sealed && m.Open >= limit.OpenItems/2
	if m.Leaves > 0 && !isEndless {
		m.Share = float64(m.Leaves) / float64(m.Leaves+m.Open)
	}
}

// recordNotes follows the step's changes, so that no record has a feed's number ahead of its roots.
func (j *Job) recordNotes() {
	for _, notes := range j.unrecordedNotes {
		record := j.record(len(notes))
		j.number(record)
		record.Notes = append(record.Notes, notes...)
		j.Stored += int64(len(notes))
	}
	j.unrecordedNotes = nil
}

// recordWithdrawn adds the items that a step took out to the record of its changes.
func (j *Job) recordWithdrawn(record *wire.Delivery, positions []int) {
	if len(positions) == 0 {
		return
	}
	before := len(record.Withdrawn)
	for _, position := range positions {
		record.Withdrawn = binary.AppendUvarint(record.Withdrawn, uint64(position))
	}
	j.number(record)
	j.Stored += int64(len(record.Withdrawn) - before)
}

// sendEarly reports whether it has sent the client a step's results ahead of the disk.
func (j *Job) sendEarly(step *jobkind.Record) bool {
	size := step.Yield.Streamed()
	if !j.isHasty() || j.stream == nil || size == 0 || size > earlySize {
		return false
	}
	early := &wire.Delivery{Outputs: step.Yield.Outputs, Failures: step.Yield.Failures}
	return j.stream.link.Offer(wire.ToClient{Early: early}, deliveryCost+size, limit.Printed)
}

// takeOverPool attaches a new Open to a pool that has unfinished items. Its client numbers its feeds and items on
// from the job's, and is told which items are running. So it must wait until the old client's last word is stored.
func (j *Job) takeOverPool(r *Request) Greeting {
	if j.takenBy != r.ID {
		if slices.Contains(j.Ousted, r.Client.Run) {
			return Greeting{Refusal: refuse("attached", takenOver)}
		}
		j.takenBy = r.ID
		j.passTo(r.Client.Run)
		j.Items = uint64(max(r.Leaves, 0))
		j.Mark.Sealed = false
		j.Mark.Leaves = 0
		j.Mark.Failed = 0
		j.Mark.Reused = 0
		j.number(j.record(0))
		j.Runner.WithdrawWaiting()
		j.takenAt = j.Seq
		j.saveSoon()
	}
	if j.saved.Seq < j.takenAt {
		return Greeting{Wait: j.whyHandingOver()}
	}
	return Greeting{Job: j, After: j.Missing, Opened: wire.Opened{Earlier: new(j.saved.Mark), Missing: j.Missing}}
}

func (j *Job) whyHandingOver() string {
	return cmp.Or(j.diskTrouble, "the broker is storing the earlier run's last results")
}

// inheritedClass keeps a pool that wants one class of host to that of the results which it may reuse.
func (s *series) inheritedClass(scope string) wire.Class {
	for _, j := range s.all() {
		if j.Name.Scope == scope && j.HasResults {
			return j.Mark.Class
		}
	}
	return ""
}
