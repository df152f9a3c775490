package verify

import (
	"slices"

	"github.com/javelin/javelin/internal/protocol/lease"
)

// All of a host's claims are checked until it has passed probation checks. From then on
// one claim of each batch is, and a batch grows by one for each two more checks, up to maxBatch.
const (
	probation = 8
	maxBatch  = 32
)

// batchState is how far the spot check of an unchecked entry's batch has got.
type batchState uint8

const (
	batchOpen   batchState = iota // the batch is still gathering entries
	batchClosed                   // one of its entries has been drawn, and is being checked
	batchPassed                   // its entries may enter the ledger
)

func (e *entry) inOpenBatch() bool { return !e.checked && e.batch == batchOpen }

func setBatchState(batch []*entry, state batchState) {
	for _, e := range batch {
		e.batch = state
	}
}

// batchSize returns how many of a host's claims share one check.
func (j *Jury) batchSize(host string) int {
	pastProbation := j.config.Record(host) - probation
	return min(max(2+pastProbation/2, 1), maxBatch)
}

// mayGoUnchecked reports whether b has just its first claim, and that may enter the draft on its host's word.
// A claim with a failure never may.
func (j *Jury) mayGoUnchecked(b *ballot) bool {
	if !j.config.Spot || j.draft.failed || b.entry != nil || len(b.votes) != 1 || len(b.abstained) > 0 {
		return false
	}
	v := b.votes[0]
	trusted := j.config.Record(v.by.ID) >= probation && !slices.Contains(j.distrusted, v.by.ID)
	return trusted && len(v.claim.failures()) == 0
}

// acceptUnchecked puts b's only claim in the draft, and closes b.
// After an error, which means that the claim is malformed, the ballot goes on.
func (j *Jury) acceptUnchecked(b *ballot) error {
	v := b.votes[0]
	e := j.newEntry(b, v)
	e.update.Yield.Credits = []lease.Credit{v.credit()}
	if err := j.addEntry(e); err != nil {
		return err
	}
	j.closeBallot(b)
	host := v.by.ID
	if len(j.draft.batches[host]) >= j.batchSize(host) {
		j.closeBatch(host, true)
	}
	return nil
}

// closeDueBatches closes the batches that have an entry whose hold is over, or all batches if the job is finishing.
func (j *Jury) closeDueBatches(finishing bool) {
	for _, e := range j.draft.entries {
		due := finishing || j.holdIsOver(e)
		if !due || len(j.draft.batches) == 0 {
			return
		}
		if e.inOpenBatch() {
			j.closeBatch(e.vote.by.ID, finishing)
		}
	}
}

// closeBatch ends a host's open batch, and checks one entry of it, drawn at random. Unless mustCheck
// is set, a batch that isn't full is checked only with a chance that matches how full it is. So long
// leaves, which never fill a batch in time, are checked at the same rate as short ones.
func (j *Jury) closeBatch(host string, mustCheck bool) {
	batch := j.draft.batches[host]
	delete(j.draft.batches, host)
	needsCheck := true
	if !mustCheck {
		needsCheck = j.rand.IntN(j.batchSize(host)) < len(batch)
	}
	drawn := batch[j.rand.IntN(len(batch))]
	if !needsCheck || drawn.checked {
		setBatchState(batch, batchPassed)
		return
	}
	setBatchState(batch, batchClosed)
	if drawn.ballot == nil {
		j.startCheck(drawn)
	}
	drawn.ballot.batch = batch
}

// checkSources checks the entries that may have caused the failure in the entry failed: those that made
// its piece or, for a join, its inputs. They are older, so the failure can't reach the ledger before them.
func (j *Jury) checkSources(failed *entry) {
	for _, e := range j.draft.entries {
		if e.checked || e.ballot != nil {
			continue
		}
		// A join's parent is the split that it ends. If that is in the ledger already, any entry may be an input.
		mayBeInput := failed.isJoin && (failed.parent == nil || e.descendsFrom(failed.parent))
		if mayBeInput || failed.descendsFrom(e) {
			j.startCheck(e)
		}
	}
}

// startCheck opens a ballot on e, with e's claim as the first vote.
func (j *Jury) startCheck(e *entry) {
	e.ballot = &ballot{
		piece:      e.piece,
		trial:      e.trial,
		class:      j.classOf(e.vote.by),
		votes:      []vote{e.vote},
		answers:    []*claim{e.vote.claim},
		lastActive: j.now,
		entry:      e,
	}
	j.openBallot(e.ballot)
}
