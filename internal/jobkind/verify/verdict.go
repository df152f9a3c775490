package verify

import (
	"fmt"
	"slices"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/slot/guest"
)

// consider moves a hearing on, after anything that bears on it.
func (j *Jury) consider(h *hearing) {
	if h.over || j.failed {
		return
	}
	if j.enqueue(h); j.compare(h) {
		return
	}
	t, quorum := h.tally(), j.config.Quorum
	noneLeft := j.fresh(h) == 0 || h.active() == 0 && j.now-h.since > shortWait
	switch abstained := len(h.abstained); {
	case !t.disputed() && (len(t.steady) >= h.hostsNeeded(t, quorum) || len(t.steady) >= quorum && noneLeft && h.active() == 0),
		t.disputed() && !j.hearsAccused(h, t) && t.proven >= quorum && (t.proven >= len(t.others)+2 || t.proven > len(t.others) && t.votes >= convincing && noneLeft):
		j.accept(h, t)
	case j.config.Spot && h.entry == nil && len(h.votes) == 1 && abstained == 0 && j.presume(h):
	case t.disputed() && (len(t.others) >= len(t.steady)+h.active()+margin || j.exhausted(h) && (t.fickle >= 2 || t.voters() >= 3 && len(t.steady) <= len(t.others))):
		j.notDeterministic(fmt.Sprintf("%d hosts ran the same steps %d times, and got %d different outcomes%s", t.voters(), len(h.votes), len(h.answers), h.firstError()))
	case !h.narrowest() && (abstained > t.voters() || abstained > 0 && j.fresh(h) == 0 && h.active() == 0):
		j.reopen(h, guest.Trial{Fixed: true, Steps: h.shorter, Spread: h.trial.Spread, Budget: h.trial.Budget})
	case h.crash != nil && h.narrowest() && (abstained >= t.voters()+h.active()+margin || abstained >= quorum && abstained > t.voters() && j.exhausted(h)):
		j.blameCrash(h)
	case h.class != "" && j.fresh(h) == 0 && j.exhausted(h) && j.classes[h.class] < max(quorum, t.voters()) && j.otherClass(h.class):
		j.reopen(h, j.newTrial())
	}
}

// hearsAccused is true while a host that differs is still making its repeats, which show whether that was a slip.
func (j *Jury) hearsAccused(h *hearing, t tally) bool {
	const patience = 64 // runs, in case it keeps handing them back
	return h.started < patience && slices.ContainsFunc(t.others, func(s stance) bool {
		c := j.jurors[s.by.ID]
		running := slices.ContainsFunc(h.runs, func(r *run) bool { return r.by.ID == s.by.ID && !r.late })
		return s.count < repeats && c.hasSlots() && (running || !h.busyWith(s.by.ID))
	})
}

// exhausted reports whether a hearing has had all that it can get, even after a wait.
func (j *Jury) exhausted(h *hearing) bool {
	waited := j.now - h.since
	if h.active() > 0 || waited < shortWait {
		return false
	}
	return j.fresh(h) == 0 && (j.leftAt == 0 || j.now-j.leftAt > longWait) || waited > longWait && (j.fresh(h) == 0 || j.running == 0)
}

func (j *Jury) otherClass(not string) bool {
	for class, n := range j.classes {
		if class != not && n >= j.config.Quorum {
			return true
		}
	}
	return false
}

func (j *Jury) blameCrash(h *hearing) {
	f := *h.crash
	if f.Cause = "on each host that tried, " + f.Cause; h.trial.Crash == "" {
		j.reopen(h, guest.Trial{Fixed: true, Crash: f.Cause})
		return
	}
	f.Index, f.Piece, f.Cause = -1, "", "a piece failed outside Split, Do and Join: "+f.Cause
	j.fail(f)
}

// reopen starts a hearing again with another trial. A claim in the draft that can't be checked is undone instead.
func (j *Jury) reopen(h *hearing, trial guest.Trial) {
	if h.entry != nil {
		j.distrust(h.entry.vote.by)
		return
	}
	j.revokeAll(h)
	h.trial, h.class, h.since = trial, "", j.now
	h.votes, h.answers, h.unsorted, h.compared, h.abstained = nil, nil, nil, 0, nil
}

func (j *Jury) accept(h *hearing, t tally) {
	j.close(h)
	var credits []lease.Credit
	for _, s := range t.steady {
		credits, j.out.Passed = append(credits, s.credit()), append(j.out.Passed, s.by)
	}
	switch e := h.entry; {
	case e == nil:
		e = j.newEntry(h, t.steady[0].vote)
		e.checked, e.update.Yield.Credits = true, credits
		if !j.doomed && !j.enter(e) { // if the doom is undone, the piece is pending again
			j.fail(lease.Failure{Index: -1, Cause: "a quorum of hosts agreed on a claim that is malformed; run the job with a larger one"})
		}
	case t.steady[0].by.ID == e.vote.by.ID:
		e.hearing, e.checked, e.update.Yield.Credits = nil, true, credits
		for _, covered := range h.covers {
			covered.vouched = true
		}
	default:
		j.distrust(e.vote.by)
	}
	for _, other := range t.others {
		// Another platform's arithmetic is no lie.
		if slices.ContainsFunc(t.steady, func(s stance) bool { return s.by.Class == other.by.Class }) {
			j.strike(other.by, other.count-h.votesFor(other.by.ID, t.lead), h)
		}
	}
}

// strike counts a host's wrong answers. One may be the program's own slip, so the first only
// undoes what rests on the host's word. It is banned when they gather on it, and not on the others.
func (j *Jury) strike(host Host, wrong int, h *hearing) {
	if j.failed || slices.Contains(j.caught, host.ID) {
		return
	}
	first := j.strikes[host.ID] == 0
	j.strikes[host.ID] += wrong
	switch struck, seen := len(j.strikes), len(j.seen); {
	case struck > 1 && 3*struck > seen:
		j.notDeterministic(fmt.Sprintf("%d of its %d hosts have each been outvoted%s", struck, seen, h.firstError()))
	case j.strikes[host.ID] >= repeats+10*(struck-1)/seen:
		j.caught, j.out.Caught = append(j.caught, host.ID), append(j.out.Caught, host)
		j.Expel(host)
	case first:
		j.out.Outvoted = append(j.out.Outvoted, host)
		j.doubt(host)
	}
}

func (j *Jury) doubt(host Host) {
	if n := j.unchecked[host.ID]; n > 0 {
		j.out.Doubt = fmt.Sprintf("%s proved unreliable after %d of its pieces had been accepted on spot checks alone", host.Name, n)
	}
	j.distrust(host)
}

// Expel is for a host that has been barred, by this jury or otherwise.
func (j *Jury) Expel(host Host) {
	if !j.seen[host.ID] {
		return
	}
	leftAt := j.leftAt
	j.Detach(host.ID)
	j.leftAt = leftAt // nobody waits for it
	j.doubt(host)
	by := func(v vote) bool { return v.by.ID == host.ID }
	for _, h := range j.hearings {
		for _, r := range slices.Clone(h.runs) {
			if r.by.ID == host.ID {
				j.endRun(r)
			}
		}
		if h.votes = slices.DeleteFunc(h.votes, by); len(h.votes)+len(h.unsorted) == 0 && len(h.answers) > 0 && !h.over {
			j.reopen(h, j.newTrial()) // it chose the steps
		}
		j.enqueue(h)
	}
}

func (j *Jury) notDeterministic(evidence string) {
	j.out.Pardoned, j.out.Caught = j.caught, nil
	last := "give the result an Equal method"
	if j.config.Equal {
		last = "loosen the result's Equal method"
	}
	j.fail(lease.Failure{Index: -1, Cause: "it isn't deterministic, so it can't be verified, and nobody is banned for it: " + evidence +
		"; seed random numbers from the piece, use no clock, changing global or order of a map, or " + last})
}

func (j *Jury) fail(f lease.Failure) {
	if !j.failed {
		j.failed, j.out.Fatal = true, &f
	}
}
