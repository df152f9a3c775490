package verify

import (
	"slices"
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/slot/guest"
)

const (
	// All of a host's claims are checked until it has passed probation checks. Then its
	// batches grow by one for each two more, up to maxBatch.
	probation, maxBatch = 8, 32
	// maxHeld is the size past which the draft's steps aren't held for their full time.
	maxHeld = 64 << 20
)

// entry is a step of the draft that the ledger doesn't have yet.
type entry struct {
	piece  lease.Node
	isJoin bool
	trial  guest.Trial
	vote   vote
	update *lease.Update
	at     time.Duration
	parent *entry // which made the piece, unless the ledger has that

	checked bool     // by a quorum
	sampled bool     // its batch is closed
	vouched bool     // its batch has passed
	hearing *hearing // that is checking it
}

func (e *entry) size() int { return len(e.piece.Data) + e.vote.claim.size }

func (e *entry) descendsFrom(ancestor *entry) bool {
	for ; e != nil; e = e.parent {
		if e == ancestor {
			return true
		}
	}
	return false
}

func (j *Jury) batchSize(host string) int {
	return min(max((j.config.Record(host)-probation)/2+2, 1), maxBatch)
}

func (j *Jury) newEntry(h *hearing, v vote) *entry {
	stderr := ""
	if h.trial.Crash != "" {
		stderr = h.crash.Stderr
	}
	return &entry{piece: h.piece, isJoin: h.isJoin, trial: h.trial, vote: v, update: v.claim.update(h.piece.ID, &j.mint, v.by.Name, stderr), at: j.now}
}

// enter applies e to the draft, and reports whether it could.
func (j *Jury) enter(e *entry) bool {
	if j.draft.Decide(e.update) != nil {
		return false
	}
	e.parent = j.makers[e.piece.ID]
	for _, n := range e.update.Tree {
		j.makers[n.ID] = e
	}
	j.log, j.held = append(j.log, e), j.held+e.size()
	j.ahead.Leaves, j.ahead.Share = j.ahead.Leaves+e.update.Yield.Leaves, j.ahead.Share+e.update.Yield.Share
	if e.vote.claim.Leaves > 0 {
		j.leaves, j.leaf = j.leaves+e.vote.claim.Leaves, max(e.vote.claim.Longest, j.leaf-j.leaf/8)
	}
	if j.doomed = j.doomed || j.draft.Flush(j.now).Yield.Fatal != nil; len(e.vote.claim.failures()) > 0 {
		j.checkSources(e)
	}
	if !e.checked && !e.sampled {
		j.batches[e.vote.by.ID] = append(j.batches[e.vote.by.ID], e)
	}
	return true
}

// checkSources has a failure wait for a check of whoever made its piece or, for a join, its inputs.
func (j *Jury) checkSources(failed *entry) {
	for _, e := range j.log {
		// With the split that a join ends already in the ledger, any step may be among its inputs.
		if !e.checked && e.hearing == nil && (failed.descendsFrom(e) || failed.isJoin && (failed.parent == nil || e.descendsFrom(failed.parent))) {
			j.check(e, nil)
		}
	}
}

// presume puts a hearing's first claim in the draft, if its host has earned that.
func (j *Jury) presume(h *hearing) bool {
	v := h.votes[0]
	if j.doomed || j.config.Record(v.by.ID) < probation || slices.Contains(j.distrusted, v.by.ID) || len(v.claim.failures()) > 0 {
		return false
	}
	e := j.newEntry(h, v)
	if e.update.Yield.Credits = []lease.Credit{v.credit()}; !j.enter(e) {
		return false
	}
	if j.close(h); len(j.batches[v.by.ID]) >= j.batchSize(v.by.ID) {
		j.sample(v.by.ID, true)
	}
	return true
}

// sample closes a host's batch. One that isn't full may pass by lot, so that long leaves keep to the rate too.
func (j *Jury) sample(host string, surely bool) {
	batch := j.batches[host]
	delete(j.batches, host)
	passes := !surely && j.rand.IntN(j.batchSize(host)) >= len(batch)
	for _, e := range batch {
		e.sampled, e.vouched = true, passes
	}
	switch drawn := batch[j.rand.IntN(len(batch))]; {
	case passes:
	case drawn.checked:
		for _, e := range batch {
			e.vouched = true
		}
	case drawn.hearing != nil:
		drawn.hearing.covers = batch
	default:
		j.check(drawn, batch)
	}
}

func (j *Jury) check(e *entry, covers []*entry) {
	e.hearing = &hearing{
		piece: e.piece, trial: e.trial, class: j.classOf(e.vote.by), since: j.now,
		votes: []vote{e.vote}, answers: []*claim{e.vote.claim}, entry: e, covers: covers,
	}
	j.open(e.hearing)
}

// commit passes the draft's oldest steps to the ledger, as far as they are safe.
func (j *Jury) commit() {
	finishing := j.doomed || j.draft.Stats().Roots == 0
	for i := 0; len(j.batches) > 0 && i < len(j.log); i++ {
		e := j.log[i]
		if old := j.now-e.at >= j.config.Hold || i == 0 && j.held > maxHeld; !old && !finishing {
			break
		}
		if !e.checked && !e.sampled {
			j.sample(e.vote.by.ID, finishing)
		}
	}
	// A check that is under way may yet catch the host of an older step.
	finishing = finishing && !slices.ContainsFunc(j.hearings, func(h *hearing) bool { return h.entry != nil && !h.over })
	for len(j.log) > 0 && !j.failed {
		e := j.log[0]
		if !e.checked && (!e.vouched || e.hearing != nil || !finishing && j.now-e.at < j.config.Hold && j.held <= maxHeld) {
			return
		}
		if err := j.ledger.Decide(e.update); err != nil {
			j.fail(lease.Failure{Index: -1, Cause: "the ledger and its draft differ, which is a fault in Javelin: " + err.Error()})
		}
		if !e.checked {
			j.unchecked[e.vote.by.ID]++
		}
		for _, n := range e.update.Tree {
			delete(j.makers, n.ID)
		}
		j.ahead.Leaves, j.ahead.Share = j.ahead.Leaves-e.update.Yield.Leaves, j.ahead.Share-e.update.Yield.Share
		j.log[0], j.log, j.held, e.parent = nil, j.log[1:], j.held-e.size(), nil
	}
}

// distrust takes a host's record, and its unchecked claims out of the draft.
func (j *Jury) distrust(host Host) {
	if !slices.Contains(j.distrusted, host.ID) {
		j.distrusted, j.out.Distrusted = append(j.distrusted, host.ID), append(j.out.Distrusted, host)
	}
	void := func(e *entry) bool { return !e.checked && e.vote.by.ID == host.ID }
	if !slices.ContainsFunc(j.log, void) {
		return
	}
	// Checks that are under way start again, since their batches may lose entries.
	for _, h := range j.hearings {
		if h.entry != nil {
			j.close(h)
		}
	}
	old := j.log
	j.newDraft()
	for _, e := range old {
		if e.hearing, e.sampled = nil, e.vouched; void(e) || !j.draft.TakeAgain(e.piece) || !j.enter(e) {
			j.stats.Requeued++
		}
	}
	for _, h := range j.hearings {
		if h.entry == nil && !h.over && !j.draft.TakeAgain(h.piece) {
			j.close(h)
		}
	}
}

func (j *Jury) newDraft() {
	j.draft = deque.NewHome(deque.Probabilistic, j.rand.Uint64())
	_ = j.draft.Restore(j.ledger.Snapshot()) // a ledger's own snapshot is well formed
	j.log, j.held, j.doomed, j.ahead = nil, 0, false, lease.Yield{}
	j.makers, j.batches = map[lease.ID]*entry{}, map[string][]*entry{}
}
