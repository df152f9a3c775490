package verify

import (
	"fmt"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/slot/guest"
)

const (
	// contestedRuns is how many runs of a contested ballot go on at once.
	contestedRuns = 4
	// repeats is how many times each host runs a disputed trial.
	repeats = 4
	// fatalExtra is how many hosts beyond the quorum, if there are so many, must agree on an error that ends the job.
	fatalExtra = 3
)

// ballot is the hosts' vote on what one piece comes to.
type ballot struct {
	piece  lease.Node
	isJoin bool
	trial  guest.Trial // what each run is asked to do; its steps are fixed from the first claim on
	class  string      // the class of the first vote, which the others must share; empty before that

	answers   []*claim // the different claims, each as it first came
	votes     []vote   // the claim of each is one of the answers, so that == finds the votes that agree
	unmatched []vote   // votes that have yet to be matched with an answer, which may take the client's help
	compared  int      // how many of the answers are known to differ from the first unmatched vote

	abstained   []Host         // the hosts that crashed or were too slow
	fewestSteps int            // the shortest trial that an abstention suggests
	crash       *lease.Failure // the latest crash

	runs        []*run
	runsStarted int
	backups     int           // how many of its runs have been late
	lastActive  time.Duration // when a run last began, voted or abstained
	queued      bool          // it is in Jury.mayWantRuns
	closed      bool

	// These are set only in a ballot that checks a claim which is in the draft already.
	entry *entry
	batch []*entry // the entries that pass if the claim does
}

// isOpenCheck reports whether b is still checking one of the draft's entries.
func (b *ballot) isOpenCheck() bool { return b.entry != nil && !b.closed }

// awaited counts the votes that are on their way: from active runs, or in a comparison.
func (b *ballot) awaited() int {
	n := len(b.unmatched)
	for _, r := range b.runs {
		if r.state == runActive || r.mayReturn {
			n++
		}
	}
	return n
}

// singleStep reports whether b's trial runs one step at most, and so can't get any shorter.
func (b *ballot) singleStep() bool { return b.trial.Fixed && b.trial.Steps == 0 }

// contested reports whether hosts disagree, or some host can't make even a single step. The tally t is b's.
func (b *ballot) contested(t tally) bool {
	return t.disputed() || (b.singleStep() && len(b.abstained) > 0)
}

// hostsNeeded returns how many hosts must agree, if none disagrees.
// An error that a crash trial was told to report has been confirmed by other hosts already.
func (b *ballot) hostsNeeded(t tally, quorum int) int {
	if t.leading != nil && t.leading.Fatal != nil && b.trial.Crash == "" {
		return quorum + fatalExtra
	}
	return quorum
}

// runsWanted returns how many more runs should start.
func (b *ballot) runsWanted(t tally, quorum int) int {
	switch {
	case b.closed:
		return 0
	case b.contested(t):
		return contestedRuns - b.awaited()
	case t.leading == nil:
		return 1 - b.awaited() // the first run goes alone, since it sets the steps for the others
	}
	return b.hostsNeeded(t, quorum) - len(t.agreeing) - b.awaited()
}

// rulesOut reports whether a host can't be given a run now: it has abstained, or has a vote on its way.
func (b *ballot) rulesOut(host string) bool {
	return slices.ContainsFunc(b.abstained, func(h Host) bool { return h.ID == host }) ||
		slices.ContainsFunc(b.runs, func(r *run) bool { return r.by.ID == host && r.state != runLost }) ||
		slices.ContainsFunc(b.unmatched, func(v vote) bool { return v.by.ID == host })
}

func (b *ballot) hasVoted(host string) bool {
	return slices.ContainsFunc(b.votes, func(v vote) bool { return v.by.ID == host })
}

// votesFor counts the times that a host has given this answer.
func (b *ballot) votesFor(host string, answer *claim) int {
	n := 0
	for _, v := range b.votes {
		if v.by.ID == host && v.claim == answer {
			n++
		}
	}
	return n
}

// involved lists the hosts that have had a part in b, each once.
func (b *ballot) involved() (ids []string) {
	for _, v := range slices.Concat(b.votes, b.unmatched) {
		ids = append(ids, v.by.ID)
	}
	for _, h := range b.abstained {
		ids = append(ids, h.ID)
	}
	for _, r := range b.runs {
		if r.state != runLost {
			ids = append(ids, r.by.ID)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// matchByDigest counts the unmatched votes, in order, as far as their digests decide. If it comes to a
// vote that the client must compare with one of the answers, it stops there and returns that answer.
func (b *ballot) matchByDigest(clientCompares bool) *claim {
	for len(b.unmatched) > 0 {
		c := b.unmatched[0].claim
		if i := slices.IndexFunc(b.answers, func(a *claim) bool { return a.whole == c.whole }); i >= 0 {
			b.countVoteFor(b.answers[i])
			continue
		}
		for clientCompares && b.compared < len(b.answers) {
			if answer := b.answers[b.compared]; answer.outline == c.outline {
				return answer
			}
			b.compared++
		}
		b.answers = append(b.answers, c)
		b.countVoteFor(c)
	}
	return nil
}

// countVoteFor counts the first unmatched vote as one for answer.
func (b *ballot) countVoteFor(answer *claim) {
	v := b.unmatched[0]
	v.claim = answer
	b.votes = append(b.votes, v)
	b.unmatched = slices.Delete(b.unmatched, 0, 1)
	b.compared = 0
}

// abstain notes that a host couldn't finish the trial, but might finish one of so many steps.
func (b *ballot) abstain(by Host, steps int) {
	if len(b.abstained) == 0 || steps < b.fewestSteps {
		b.fewestSteps = steps
	}
	b.abstained = append(b.abstained, by)
}

// describeAbstention says why a host has abstained.
func (b *ballot) describeAbstention() string {
	if b.crash == nil {
		return b.abstained[0].Name + " is too slow to repeat a piece"
	}
	return fmt.Sprintf("%s can't finish a piece (%s)", b.crash.Host, plain.Line(b.crash.Cause, 300))
}

// describeFirstError quotes the first failure among the answers, if any, since its text may be all that differs.
func (b *ballot) describeFirstError() string {
	for _, answer := range b.answers {
		if failures := answer.failures(); len(failures) > 0 {
			f := failures[0]
			return fmt.Sprintf(" (one was that piece %s failed: %s)", plain.Line(f.Piece, 200), plain.Line(f.Why(), 300))
		}
	}
	return ""
}

// size is the memory that b's piece and answers are charged for.
func (b *ballot) size() int {
	size := len(b.piece.Data)
	for _, answer := range b.answers {
		size += answer.size
	}
	return size
}
