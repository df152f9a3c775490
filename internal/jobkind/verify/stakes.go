package verify

import (
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/protocol/lease"
)

// A ballot waits for a long run that stands still for as long as the deque waits for such a leaf.

// runStake is what a host has said of a long run.
type runStake struct {
	speed float64 // in usual cores; zero if the host has said nothing
	// frozen says that the run has stood still since frozenAt, with so much work done.
	frozen         bool
	frozenAt, work time.Duration
}

func (j *Jury) noteStake(h *attachedHost, told lease.Stake) {
	const longest = 30 * 24 * time.Hour
	r := j.runs[told.ID]
	if r == nil || r.by.ID != h.ID {
		return
	}
	if r.stake.frozen && r.state == runLate {
		j.setRunState(r, runActive)
	}
	r.began = j.now - min(max(told.Ran, 0), longest)
	r.stake = runStake{}
	if told.Ran > 0 {
		r.stake.speed = deque.SpeedOf(told.Speed)
	}
	if told.Frozen {
		j.freeze(r)
	}
}

// freeze does nothing to a run with no stake.
func (j *Jury) freeze(r *run) {
	if r.stake.speed > 0 && !r.stake.frozen {
		r.stake.frozen = true
		r.stake.frozenAt = j.now
		r.stake.work = time.Duration(float64(j.now-r.began) * r.stake.speed)
	}
}

// giveUpIfFrozenTooLong lets another run start in r's place.
func (j *Jury) giveUpIfFrozenTooLong(r *run) {
	wait := deque.BusyWait(r.stake.work)
	if j.demand > 0 {
		wait = deque.IdleWait(r.stake.work)
	}
	if j.now-r.stake.frozenAt < wait {
		return
	}
	r.mayReturn = false
	if r.state == runActive {
		j.setRunState(r, runLate)
		j.stats.Requeued++
	}
}

// forgetAbsent stops waiting for the runs that a host has come back without.
func (j *Jury) forgetAbsent(host string) {
	if !j.leftWithStakes[host] {
		return
	}
	delete(j.leftWithStakes, host)
	for _, b := range j.ballots {
		for _, r := range b.runs {
			r.mayReturn = r.mayReturn && r.by.ID != host
		}
	}
}
