package verify

import (
	"slices"
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/slot/guest"
)

// maxDraftSize is the size of the draft's entries past which they aren't held for their full time.
const maxDraftSize = 64 << 20

// draft is a copy of the ledger that also has the claims which may yet be undone.
type draft struct {
	level   *deque.Level
	entries []*entry // the claims that the ledger doesn't have yet, oldest first
	failed  bool     // one of the entries has a fatal failure

	// Sums over the entries.
	size   int
	leaves uint64
	share  float64

	madeBy  map[lease.ID]*entry // for each piece that an entry made, that entry
	batches map[string][]*entry // the open batch of each host that has one, by the host's ID
}

// newDraft returns a draft that equals the ledger.
func newDraft(ledger *deque.Level, seed uint64) draft {
	level := deque.NewHome(deque.Probabilistic, seed)
	_ = level.Restore(ledger.Snapshot()) // a ledger's own snapshot is well formed
	if ledger.IsRanked() {
		level.Rank()
	}
	return draft{level: level, madeBy: map[lease.ID]*entry{}, batches: map[string][]*entry{}}
}

// entry is a claim that the draft has, and the ledger doesn't have yet.
type entry struct {
	piece  lease.Node // the work that the claim is about
	isJoin bool
	trial  guest.Trial
	vote   vote
	update *lease.Update // what the claim does to a ledger
	added  time.Duration
	parent *entry // the entry that made the piece, unless that had reached the ledger

	checked bool       // a quorum has agreed with the claim
	batch   batchState // how far the entry's batch has got; it matters only while the entry is unchecked
	ballot  *ballot    // the ballot that is checking the claim, if any is
}

func (e *entry) size() int { return len(e.piece.Data) + e.vote.claim.size }

// descendsFrom reports whether e is ancestor, or works on a piece that came from ancestor.
func (e *entry) descendsFrom(ancestor *entry) bool {
	for ; e != nil; e = e.parent {
		if e == ancestor {
			return true
		}
	}
	return false
}

// newEntry makes an entry of the vote v in the ballot b.
func (j *Jury) newEntry(b *ballot, v vote) *entry {
	stderr := ""
	if b.trial.Crash != "" {
		stderr = b.crash.Stderr
	}
	update := v.claim.update(b.piece.ID, &j.ids, v.by.Name, stderr)
	return &entry{piece: b.piece, isJoin: b.isJoin, trial: b.trial, vote: v, update: update, added: j.now}
}

// add applies e to the draft. After an error, which means that the claim is malformed, the draft is unchanged.
func (d *draft) add(e *entry, now time.Duration) error {
	if err := d.level.Decide(e.update); err != nil {
		return err
	}
	e.parent = d.madeBy[e.piece.ID]
	for _, n := range e.update.Tree {
		d.madeBy[n.ID] = e
	}
	d.entries = append(d.entries, e)
	d.size += e.size()
	d.leaves += e.update.Yield.Leaves
	d.share += e.update.Yield.Share
	if !d.failed {
		effects := d.level.Flush(now)
		d.failed = effects.Yield.Fatal != nil
	}
	return nil
}

// dropOldest forgets the oldest entry, which the ledger now has.
func (d *draft) dropOldest() {
	e := d.entries[0]
	for _, n := range e.update.Tree {
		delete(d.madeBy, n.ID)
	}
	d.size -= e.size()
	d.leaves -= e.update.Yield.Leaves
	d.share -= e.update.Yield.Share
	e.parent = nil // or each entry would keep all its ancestors in memory
	d.entries[0] = nil
	d.entries = d.entries[1:]
}

// addEntry applies e to the draft, and sees to the checks that e needs. An error means that the claim is malformed.
func (j *Jury) addEntry(e *entry) error {
	if err := j.draft.add(e, j.now); err != nil {
		return err
	}
	c := e.vote.claim
	if c.Leaves > 0 {
		j.leavesSeen += c.Leaves
		j.longLeaf = max(c.Longest, j.longLeaf-j.longLeaf/8)
	}
	if len(c.failures()) > 0 {
		j.checkSources(e)
	}
	if e.inOpenBatch() {
		host := e.vote.by.ID
		j.draft.batches[host] = append(j.draft.batches[host], e)
	}
	return nil
}

// commit passes the draft's oldest entries to the ledger, as far as they are safe.
func (j *Jury) commit() {
	// With no work left in the draft, to hold its entries any longer would only delay the job's end.
	finishing := j.draft.failed || j.draft.level.Stats().Roots == 0
	j.closeDueBatches(finishing)
	// But a check that is under way may yet catch the host of an older entry.
	skipHold := finishing && !slices.ContainsFunc(j.ballots, (*ballot).isOpenCheck)

	for len(j.draft.entries) > 0 && !j.failed {
		e := j.draft.entries[0]
		if !j.mayCommit(e, skipHold) {
			return
		}
		if err := j.ledger.Decide(e.update); err != nil {
			j.failJob("the ledger and its draft differ, which is a fault in Javelin: " + err.Error())
		}
		if !e.checked {
			j.unchecked[e.vote.by.ID]++
		}
		j.draft.dropOldest()
	}
}

// mayCommit reports whether the draft's oldest entry e may enter the ledger.
func (j *Jury) mayCommit(e *entry, skipHold bool) bool {
	if e.checked {
		return true
	}
	return e.batch == batchPassed && e.ballot == nil && (skipHold || j.holdIsOver(e))
}

// holdIsOver reports whether e has been held for its full time, or is the oldest entry of a draft that is too large.
func (j *Jury) holdIsOver(e *entry) bool {
	return j.now-e.added >= j.config.Hold || (e == j.draft.entries[0] && j.draft.size > maxDraftSize)
}

// distrust takes away a host's record, and takes its unchecked claims out of the draft.
func (j *Jury) distrust(host Host) {
	if !slices.Contains(j.distrusted, host.ID) {
		j.distrusted = append(j.distrusted, host.ID)
		j.out.Distrusted = append(j.out.Distrusted, host)
	}
	suspect := func(e *entry) bool { return !e.checked && e.vote.by.ID == host.ID }
	if slices.ContainsFunc(j.draft.entries, suspect) {
		j.rebuildDraft(suspect)
	}
}

// rebuildDraft builds the draft again, without the suspect entries and all that rests on them.
func (j *Jury) rebuildDraft(suspect func(*entry) bool) {
	// Spot checks that are under way start again, since their batches may lose entries.
	for _, b := range j.ballots {
		if b.entry != nil {
			j.closeBallot(b)
		}
	}
	entries := j.draft.entries
	j.draft = newDraft(j.ledger, j.rand.Uint64())
	for _, e := range entries {
		e.ballot = nil
		if e.batch == batchClosed {
			e.batch = batchOpen
		}
		kept := false
		if !suspect(e) {
			kept = j.addAgain(e)
		}
		if !kept {
			j.stats.Requeued++
		}
	}
	// A ballot on a new piece goes on only if the new draft has that piece.
	for _, b := range j.ballots {
		if b.entry != nil || b.closed {
			continue
		}
		found := j.draft.level.TakeAgain(b.piece)
		if !found {
			j.closeBallot(b)
		}
	}
}

// addAgain applies an entry of an earlier draft to this one, and reports whether this one had the entry's piece.
func (j *Jury) addAgain(e *entry) bool {
	found := j.draft.level.TakeAgain(e.piece)
	if !found {
		return false
	}
	return j.addEntry(e) == nil
}
