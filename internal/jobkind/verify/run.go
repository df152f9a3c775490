package verify

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/slot/guest"
)

// A run is late after twice its budget, plus minLate, plus four times the longer of a recent leaf and the
// median host's longest run. Until a leaf has finished, unknownLate stands for all but the budget.
const (
	minLate     = 2 * time.Second
	unknownLate = 10 * time.Minute
)

// run is a trial that a host has been given.
type run struct {
	id     lease.ID
	by     Host
	ballot *ballot
	trial  guest.Trial // as it was when the run began; the ballot's may have been fixed since
	began  time.Duration
	state  runState
	stake  runStake
	// mayReturn says that the run is lost, but has so much at stake that its ballot still counts on it.
	mayReturn bool
}

type runState uint8

const (
	runActive runState = iota // its ballot counts on it
	runLate                   // it has taken so long that another run may start in its place
	runLost                   // its host has left, and may come back with it
)

// setRunState also keeps the count of active runs.
func (j *Jury) setRunState(r *run, state runState) {
	if r.state == runActive {
		j.activeRuns--
	}
	r.state = state
	if r.state == runActive {
		j.activeRuns++
	}
}

// endRun forgets r. Any later report on it is ignored.
func (j *Jury) endRun(r *run) {
	isThisRun := func(other *run) bool { return other == r }
	if h := j.hostByID[r.by.ID]; h != nil {
		h.runs = slices.DeleteFunc(h.runs, isThisRun)
	}
	r.ballot.runs = slices.DeleteFunc(r.ballot.runs, isThisRun)
	if r.state == runActive {
		j.activeRuns--
	}
	delete(j.runs, r.id)
}

// revokeRuns ends b's runs, and tells their hosts to stop.
func (j *Jury) revokeRuns(b *ballot) {
	for len(b.runs) > 0 {
		r := b.runs[0]
		j.endRun(r)
		if r.state != runLost {
			j.order(r.by.ID, lease.Order{Revoke: []lease.ID{r.id}})
		}
	}
}

// review does what time alone brings about: it finds late runs, and moves on the ballots that
// have been waiting. Since it reads every ballot, it also drops the closed ones and measures the rest.
func (j *Jury) review() {
	patience := j.patience()
	j.ballots = slices.DeleteFunc(j.ballots, func(b *ballot) bool { return b.closed })
	j.ballotBytes = 0
	for _, b := range slices.Clone(j.ballots) {
		j.ballotBytes += b.size()
		j.markLateRuns(b, patience)
		// The ballot has no run, or has one that it no longer counts on.
		if b.awaited() < max(len(b.runs), 1) {
			j.consider(b)
		}
	}
}

// markLateRuns stops counting on b's overdue runs. One that isn't frozen is overdue only if a host is free to make a backup.
func (j *Jury) markLateRuns(b *ballot, patience time.Duration) {
	for _, r := range b.runs {
		if r.stake.frozen {
			j.giveUpIfFrozenTooLong(r)
			continue
		}
		// Each further backup waits twice as long, in case the piece is simply long.
		allowed := (patience + 2*r.trial.Budget) << min(b.backups, 10)
		if j.demand > 0 && r.state == runActive && j.now-r.began > allowed {
			j.setRunState(r, runLate)
			b.backups++
			j.stats.Backups++
		}
	}
}

// patience returns how long a run may take beyond twice its budget.
// It goes by the median host, so that a slow one doesn't excuse itself.
func (j *Jury) patience() time.Duration {
	var longest []time.Duration
	for _, h := range j.hosts {
		if h.longestRun > 0 {
			longest = append(longest, h.longestRun)
		}
	}
	if j.leavesSeen == 0 || len(longest) == 0 {
		return unknownLate
	}
	slices.Sort(longest)
	median := longest[(len(longest)-1)/2]
	return minLate + 4*max(median, j.longLeaf)
}
