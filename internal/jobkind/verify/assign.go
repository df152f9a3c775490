package verify

import (
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/slot/guest"
)

// A trial's budget is how long its first run may take. Nobody can steal from a trial,
// so the budget is a small part of the job's age, and less while hosts are idle.
const (
	budgetsInAge = 50
	minBudget    = 100 * time.Millisecond
	maxBudget    = 10 * time.Second
	idleBudget   = 20 * time.Millisecond
)

const (
	// firstLeaves is how many leaves must have been seen before they are no longer taken to be long.
	firstLeaves = 16
	// maxBacklog bounds the bytes of claims in memory. Past it, only checks start. Past twice as much,
	// a ballot takes only a claim that is within smallClaim or no larger than what the ballot has,
	// so that a liar's bulk can't end the job.
	maxBacklog = 256 << 20
	smallClaim = 1 << 20
)

// newTrial returns the terms for the first run of a piece.
func (j *Jury) newTrial() guest.Trial {
	age := j.now - j.began
	budget := min(max(age/budgetsInAge, minBudget), maxBudget)
	if j.demand > j.draft.level.Pending()+1 {
		budget = idleBudget
	}
	leavesAreLong := j.leavesSeen < firstLeaves || j.longLeaf > budget
	return guest.Trial{Budget: budget, Spread: leavesAreLong}
}

func (j *Jury) openBallot(b *ballot) {
	j.ballots = append(j.ballots, b)
	j.openBallots++
	j.enqueue(b)
}

// closeBallot ends b, and stops its runs.
func (j *Jury) closeBallot(b *ballot) {
	if b.closed {
		return
	}
	b.closed = true
	j.openBallots--
	j.revokeRuns(b)
}

// enqueue makes assign look at whether b needs more runs.
func (j *Jury) enqueue(b *ballot) {
	if !b.queued {
		b.queued = true
		j.mayWantRuns = append(j.mayWantRuns, b)
	}
}

// unaskedHosts counts the hosts that could vote in b and have had no part in it yet.
func (j *Jury) unaskedHosts(b *ballot) int {
	n := 0
	for class, size := range j.classSizes {
		if j.admitsClass(b, class) {
			n += size
		}
	}
	for _, id := range b.involved() {
		if h := j.hostByID[id]; h != nil && j.admitsClass(b, j.classOf(h.Host)) {
			n--
		}
	}
	return n
}

// admitsClass reports whether hosts of this class may vote in b. The first
// vote fixes the class, so it must come from one with enough hosts to check it.
func (j *Jury) admitsClass(b *ballot, class string) bool {
	if b.class == "" {
		return j.classSizes[class] >= j.config.Quorum
	}
	return b.class == class
}

// assign starts runs: first those that ballots wait for, and then those of new pieces.
func (j *Jury) assign() {
	stillWanting := j.mayWantRuns[:0]
	for _, b := range j.mayWantRuns {
		satisfied := j.startWantedRuns(b)
		if satisfied {
			b.queued = false
		} else {
			stillWanting = append(stillWanting, b)
		}
	}
	clear(j.mayWantRuns[len(stillWanting):])
	j.mayWantRuns = stillWanting

	for j.mayOpenBallot() {
		b := &ballot{trial: j.newTrial(), lastActive: j.now}
		h := j.chooseHost(b, tally{})
		if h == nil {
			return
		}
		b.piece, b.isJoin = j.draft.level.Take()
		j.openBallot(b)
		j.startRun(b, h)
	}
}

// startWantedRuns starts the runs that b needs, and reports whether there were hosts for all of them.
func (j *Jury) startWantedRuns(b *ballot) bool {
	// Only a contested ballot can use a busy host. This test spares the others a tally while all hosts are busy.
	mayBeContested := len(b.votes) >= 2 || len(b.abstained) > 0
	if !b.closed && j.demand == 0 && !mayBeContested {
		return false
	}
	t := b.tally()
	for b.runsWanted(t, j.config.Quorum) > 0 {
		h := j.chooseHost(b, t)
		if h == nil {
			return false
		}
		j.startRun(b, h)
	}
	return true
}

// mayOpenBallot reports whether a new piece may start. The bound on open
// ballots keeps a fast host from running far ahead of those that check it.
func (j *Jury) mayOpenBallot() bool {
	if j.draft.level.Pending() == 0 || j.paused || j.draft.failed {
		return false
	}
	slots := j.activeRuns + j.demand
	return j.openBallots < 16+4*slots && j.ballotBytes+j.draft.size < maxBacklog
}

// chooseHost picks the host for b's next run, or returns nil. The tally t is b's.
func (j *Jury) chooseHost(b *ballot, t tally) *attachedHost {
	unasked := func(h *attachedHost) bool {
		return j.admitsClass(b, j.classOf(h.Host)) && !b.hasVoted(h.ID) && !b.rulesOut(h.ID)
	}
	if !b.contested(t) {
		return j.drawHost(j.idleHosts, unasked)
	}
	// Liars are quickest to ask for work, so a contested ballot draws from all hosts.
	// A busy host is given the run all the same, and starts it when it has a slot.
	if h := j.hostToRepeat(b, t, repeats); h != nil {
		return h
	}
	drawn := j.drawHost(j.hosts, func(h *attachedHost) bool { return h.hasSlots() && unasked(h) })
	if drawn != nil {
		return drawn
	}
	return j.hostToRepeat(b, t, convincingVotes)
}

// hostToRepeat returns a host that can run a disputed trial again, and has voted on it fewer than most times.
// A host that has contradicted itself makes its usual repeats, and no more.
func (j *Jury) hostToRepeat(b *ballot, t tally, most int) *attachedHost {
	if !t.disputed() {
		return nil
	}
	for _, v := range b.voters() {
		h := j.hostByID[v.by.ID]
		worthRepeating := v.count < most && (!v.inconsistent || v.count < repeats)
		if worthRepeating && h.hasSlots() && !b.rulesOut(h.ID) {
			return h
		}
	}
	return nil
}

// drawHost returns the first host that suits, searching from a random place, or nil.
func (j *Jury) drawHost(among []*attachedHost, suits func(*attachedHost) bool) *attachedHost {
	first := j.rand.IntN(len(among) + 1)
	for i := range among {
		if h := among[(first+i)%len(among)]; suits(h) {
			return h
		}
	}
	return nil
}

// startRun grants b's trial to h.
func (j *Jury) startRun(b *ballot, h *attachedHost) {
	j.endRunsOn(b, h.ID) // it may have a lost run, and no host may ever have two
	r := &run{id: j.ids.Next(), by: h.Host, ballot: b, trial: b.trial, began: j.now}
	j.runs[r.id] = r
	j.activeRuns++

	b.runs = append(b.runs, r)
	b.runsStarted++
	b.lastActive = j.now

	h.runs = append(h.runs, r)
	h.granted++
	j.setDemand(h, max(h.demand-1, 0))

	trial, _ := cbor.Marshal(b.trial) // a plain struct always encodes
	j.order(h.ID, lease.Order{Grant: &lease.Node{ID: r.id, Data: append(trial, b.piece.Data...)}})
}

// endRunsOn forgets the runs that the host with this ID has for b.
func (j *Jury) endRunsOn(b *ballot, host string) {
	for _, r := range slices.Clone(b.runs) {
		if r.by.ID == host {
			j.endRun(r)
		}
	}
}
