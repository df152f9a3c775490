package verify

import (
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/slot/guest"
)

const (
	// Nobody can steal from a trial, so it lasts a small part of the job's age, and less while hosts are idle.
	shortBudget, leastBudget, mostBudget, budgetsInAge = 20 * time.Millisecond, 100 * time.Millisecond, 10 * time.Second, 50
	// Leaves are taken to be long until this many have been seen.
	firstLeaves = 16
	// maxBacklog bounds the claims in memory. Past it only checks start, and past twice that a hearing takes
	// only small claims, or those no larger than it has, so that a liar's bulk can't end the job.
	maxBacklog, smallClaim = 256 << 20, 1 << 20
	// A run is late after minLate and four times a usual host's longest, or unknownLate if no leaf has finished.
	minLate, unknownLate = 2 * time.Second, 10 * time.Minute
)

func (j *Jury) newTrial() guest.Trial {
	budget := min(max((j.now-j.began)/budgetsInAge, leastBudget), mostBudget)
	if j.hunger > j.draft.Pending()+1 {
		budget = shortBudget
	}
	return guest.Trial{Budget: budget, Spread: j.leaves < firstLeaves || j.leaf > budget}
}

func (j *Jury) open(h *hearing) {
	j.hearings, j.undecided = append(j.hearings, h), j.undecided+1
	j.enqueue(h)
}

func (j *Jury) close(h *hearing) {
	if !h.over {
		h.over, j.undecided = true, j.undecided-1
		j.revokeAll(h)
	}
}

func (j *Jury) enqueue(h *hearing) {
	if !h.queued {
		h.queued, j.queue = true, append(j.queue, h)
	}
}

// fresh counts the hosts that could still have a first say in h.
func (j *Jury) fresh(h *hearing) (n int) {
	for class, hosts := range j.classes {
		if j.admits(h, class) {
			n += hosts
		}
	}
	for _, id := range h.involved() {
		if c := j.jurors[id]; c != nil && j.admits(h, j.classOf(c.Host)) {
			n--
		}
	}
	return n
}

// admits gives a first run only to a class that has enough hosts to check it.
func (j *Jury) admits(h *hearing, class string) bool {
	return h.class == class || h.class == "" && j.classes[class] >= j.config.Quorum
}

// assign starts runs: first those that hearings wait for, and then new pieces.
func (j *Jury) assign() {
	j.queue = slices.DeleteFunc(j.queue, func(h *hearing) bool {
		if !h.over && j.hunger == 0 && len(h.votes) < 2 && len(h.abstained) == 0 {
			return false
		}
		t := h.tally()
		for h.wanted(t, j.config.Quorum) > 0 {
			c := j.choose(h, t)
			if c == nil {
				return false
			}
			j.start(h, c)
		}
		h.queued = false
		return true
	})
	for j.mayOpen() {
		h := &hearing{trial: j.newTrial(), since: j.now}
		c := j.choose(h, tally{})
		if c == nil {
			return
		}
		h.piece, h.isJoin = j.draft.Take()
		j.open(h)
		j.start(h, c)
	}
}

// mayOpen keeps a fast host from running far ahead of those that check it.
func (j *Jury) mayOpen() bool {
	return j.draft.Pending() > 0 && !j.paused && !j.doomed && j.undecided < 16+4*(j.running+j.hunger) && j.backlog+j.held < maxBacklog
}

func (j *Jury) choose(h *hearing, t tally) *juror {
	isFresh := func(c *juror) bool { return j.admits(h, j.classOf(c.Host)) && !h.hasVoted(c.ID) && !h.busyWith(c.ID) }
	if !h.contested(t) {
		return j.draw(j.hungry, isFresh)
	}
	// A busy host is given the run all the same, and starts it when it has a slot.
	again := func(most int) *juror {
		for _, s := range h.stances() {
			if c := j.jurors[s.by.ID]; t.disputed() && c.hasSlots() && (!s.fickle || s.count < repeats) && s.count < most && !h.busyWith(c.ID) {
				return c
			}
		}
		return nil
	}
	if c := again(repeats); c != nil {
		return c
	}
	if c := j.draw(j.seats, func(c *juror) bool { return c.hasSlots() && isFresh(c) }); c != nil {
		return c
	}
	return again(convincing)
}

func (j *Jury) draw(among []*juror, suits func(*juror) bool) *juror {
	for i, first := 0, j.rand.IntN(len(among)+1); i < len(among); i++ {
		if c := among[(first+i)%len(among)]; suits(c) {
			return c
		}
	}
	return nil
}

func (j *Jury) start(h *hearing, c *juror) {
	for _, r := range slices.Clone(h.runs) {
		if r.by.ID == c.ID { // a lost one, so that no host ever has two
			j.endRun(r)
		}
	}
	r := &run{id: j.mint.Next(), by: c.Host, hearing: h, trial: h.trial, began: j.now}
	j.runs[r.id], h.runs, c.runs, h.since = r, append(h.runs, r), append(c.runs, r), j.now
	j.running++
	h.started++
	c.granted++
	j.setHunger(c, max(c.hunger-1, 0))
	head, _ := cbor.Marshal(h.trial) // a plain struct
	j.order(c.ID, lease.Order{Grant: &lease.Node{ID: r.id, Data: append(head, h.piece.Data...)}})
}

// review does what time alone brings about. It reads every hearing.
func (j *Jury) review() {
	patience := j.patience()
	j.hearings, j.backlog = slices.DeleteFunc(j.hearings, func(h *hearing) bool { return h.over }), 0
	for _, h := range slices.Clone(j.hearings) {
		j.backlog += h.size()
		for _, r := range h.runs {
			// Each further copy waits twice as long, in case the piece is simply long.
			if !r.late && j.hunger > 0 && j.now-r.began > (patience+2*r.trial.Budget)<<min(h.backups, 10) {
				r.late, h.backups, j.running = true, h.backups+1, j.running-1
				j.stats.Backups++
			}
		}
		if h.active() < max(len(h.runs), 1) {
			j.consider(h)
		}
	}
}

// patience goes by the median host, so that a slow one doesn't excuse itself.
func (j *Jury) patience() time.Duration {
	var longest []time.Duration
	for _, c := range j.seats {
		if c.longest > 0 {
			longest = append(longest, c.longest)
		}
	}
	if j.leaves == 0 || len(longest) == 0 {
		return unknownLate
	}
	slices.Sort(longest)
	return minLate + 4*max(longest[(len(longest)-1)/2], j.leaf)
}
