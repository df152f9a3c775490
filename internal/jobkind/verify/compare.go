package verify

import (
	"slices"

	"github.com/javelin/javelin/internal/protocol/wire"
)

// Comparison asks the client whether two claims differ only in results that their type takes for equal.
type Comparison = wire.Comparison

// comparison is a Comparison that the client has yet to answer.
type comparison struct {
	id     uint64
	ballot *ballot
	answer *claim // one of the ballot's answers
	claim  *claim // the claim of the ballot's first unmatched vote
}

// matchVotes matches b's new votes with its answers. If that takes a
// comparison, it asks the client for one, and reports that b must wait.
func (j *Jury) matchVotes(b *ballot) (waiting bool) {
	answer := b.matchByDigest(j.config.Equal)
	if answer == nil {
		return false
	}
	asked := slices.ContainsFunc(j.comparisons, func(c comparison) bool { return c.ballot == b })
	if !asked {
		c := comparison{id: j.ids.Next().Serial, ballot: b, answer: answer, claim: b.unmatched[0].claim}
		j.comparisons = append(j.comparisons, c)
		j.out.Comparisons = append(j.out.Comparisons, Comparison{ID: c.id, A: c.answer.values(), B: c.claim.values()})
	}
	return true
}

// Compared takes in the client's answer to the Comparison with this ID.
func (j *Jury) Compared(id uint64, equal bool) {
	i := slices.IndexFunc(j.comparisons, func(c comparison) bool { return c.id == id })
	if i < 0 {
		return
	}
	c := j.comparisons[i]
	j.comparisons = slices.Delete(j.comparisons, i, i+1)
	b := c.ballot
	j.changed = append(j.changed, b)
	switch {
	case len(b.unmatched) == 0 || b.unmatched[0].claim != c.claim:
		// The ballot has started again since the client was asked.
	case equal:
		b.countVoteFor(c.answer)
	default:
		b.compared++
	}
}

// AskAgain repeats the open comparisons, for a client that has just attached.
func (j *Jury) AskAgain() {
	for _, c := range j.comparisons {
		j.changed = append(j.changed, c.ballot)
	}
	j.comparisons = nil
}
