package placement

import (
	"slices"
	"time"
)

const (
	// hostsWeighed bounds the search for the leaf with least at stake.
	hostsWeighed = 256
	// worthReturning is the least that a frozen leaf must have run for other leaves to be disturbed for it.
	worthReturning = 30 * time.Second
)

// SetFrozen says for how long a job's leaf has run that waits on a host for a slot. Zero says that none does.
func (t *Table) SetFrozen(j *Job, h *Host, ran time.Duration) {
	if ran > 0 && t.hosts.Has(h) {
		j.frozen.Put(h, ran)
	} else {
		j.frozen.Delete(h)
	}
}

// stakeOn is the work that the job would lose with one of its slots on a host.
func (j *Job) stakeOn(h *Host) time.Duration {
	if s := j.shares[h]; s == nil || s.unused > 0 || j.Stake == nil {
		return 0
	}
	return j.Stake(h)
}

// cheapest returns a host of a set of the job's that another job fits, one on which the job has little at stake.
func (j *Job) cheapest(among *hostSet, taker *Job) *Host {
	best := among.find(taker, j.mustKeep())
	if best == nil {
		return nil
	}
	least := j.stakeOn(best)
	hosts := among.Keys()
	for i := 1; i < min(len(hosts), hostsWeighed) && least > 0; i++ {
		among.cursor = (among.cursor + 1) % len(hosts)
		h := hosts[among.cursor]
		if h == j.mustKeep() || !taker.fits(h) {
			continue
		}
		if stake := j.stakeOn(h); stake < least {
			best, least = h, stake
		}
	}
	return best
}

// returnToFrozen gives a job slots on the hosts where its leaves wait for them: free ones, those that are its due, or
// others in exchange for slots of its own. No leaf with over half as much at stake is disturbed, so moves can't go round in circles.
func (t *Table) returnToFrozen(j *Job, fair int) {
	for _, h := range slices.Clone(j.frozen.Keys()) {
		if j.Paused || !j.fits(h) {
			continue
		}
		if h.free >= j.need.width() {
			t.resize(j, h, 1)
		} else if ran := j.frozen.Get(h); ran < worthReturning || !t.takeBack(j, h, ran/2, fair) {
			continue
		}
		j.frozen.Delete(h) // until the owner says that another waits
	}
}

// takeBack moves one slot of a host to j, if that disturbs no more than so much work, and reports whether it did.
func (t *Table) takeBack(j *Job, h *Host, most time.Duration, fair int) bool {
	for _, s := range h.shares {
		other := s.job
		if other == j || s.slots == 0 || other.need.width() != j.need.width() || other.mustKeep() == h || other.stakeOn(h) > most {
			continue
		}
		if isBehind(t, other, j, fair) || isOverFair(t, other, j, fair) {
			t.move(other, j, h, true)
			return true
		}
		if own := j.cheapest(&j.holding, other); own != nil && own != h && j.stakeOn(own)+other.stakeOn(h) <= most {
			t.move(j, other, own, true)
			t.move(other, j, h, true)
			return true
		}
	}
	return false
}
