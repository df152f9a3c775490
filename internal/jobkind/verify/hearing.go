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
	// In a dispute this many runs go on at once, and each host makes repeats of them.
	lanes, repeats = 4, 4
	// With few hosts, the winning answer must come this many times in all.
	convincing = 12
	// margin is the lead, in hosts drawn at random, that shows a fault to be the program's. If one
	// host in five lies, they get that lead once in some hundred thousand disputes.
	margin = 10
	// An error that ends the job is put to this many hosts beyond the quorum, if there are any.
	fatalExtra = 3
	// shortWait is for hosts that are about to ask for work, and longWait for those that may be back.
	shortWait, longWait = 3 * time.Second, time.Minute
)

// hearing decides what one piece comes to.
type hearing struct {
	piece  lease.Node
	isJoin bool
	trial  guest.Trial // Fixed from the first vote on
	class  string      // of the first vote

	votes    []vote   // each with the first of the claims that it agrees with
	answers  []*claim // those first claims
	unsorted []vote   // waiting for the client's comparison
	compared int      // answers that the first of those differs from

	abstained []Host
	shorter   int            // the fewest steps that an abstention suggests
	crash     *lease.Failure // the latest

	runs             []*run
	started, backups int
	since            time.Duration // its last vote, abstention or run
	queued           bool
	over             bool

	// Of a spot check.
	entry  *entry
	covers []*entry
}

// stance is how one host has voted.
type stance struct {
	vote   // its first
	count  int
	fickle bool
}

// tally sums up a hearing.
type tally struct {
	lead           *claim // the answer that most hosts keep to
	steady, others []stance
	proven, fickle int // steady hosts that have made their repeats; others that have changed their answer
	votes          int // of the steady hosts
}

func (t tally) disputed() bool { return len(t.others) > 0 }
func (t tally) voters() int    { return len(t.steady) + len(t.others) }

func (h *hearing) stances() (all []stance) {
	for _, v := range h.votes {
		if i := slices.IndexFunc(all, func(s stance) bool { return s.by.ID == v.by.ID }); i >= 0 {
			all[i].count, all[i].fickle = all[i].count+1, all[i].fickle || all[i].claim != v.claim
		} else {
			all = append(all, stance{vote: v, count: 1})
		}
	}
	return all
}

func (h *hearing) tally() (t tally) {
	all, most := h.stances(), 0
	for _, answer := range h.answers {
		n := 0
		for _, s := range all {
			if s.claim == answer && !s.fickle {
				n++
			}
		}
		if n > most {
			t.lead, most = answer, n
		}
	}
	for _, s := range all {
		switch {
		case s.fickle:
			t.others, t.fickle = append(t.others, s), t.fickle+1
		case s.claim != t.lead:
			t.others = append(t.others, s)
		default:
			t.steady, t.votes, t.proven = append(t.steady, s), t.votes+s.count, t.proven+min(s.count/repeats, 1)
		}
	}
	return t
}

// active counts the answers that are still counted on.
func (h *hearing) active() int {
	n := len(h.unsorted)
	for _, r := range h.runs {
		if !r.late {
			n++
		}
	}
	return n
}

// narrowest is true of a trial that runs one step at most.
func (h *hearing) narrowest() bool { return h.trial.Fixed && h.trial.Steps == 0 }

// contested hearings draw their hosts at random, since liars are quickest to ask for work.
func (h *hearing) contested(t tally) bool {
	return t.disputed() || h.narrowest() && len(h.abstained) > 0
}

func (h *hearing) hostsNeeded(t tally, quorum int) int {
	if t.lead != nil && t.lead.Fatal != nil && h.trial.Crash == "" {
		return quorum + fatalExtra
	}
	return quorum
}

// wanted is how many more runs should start.
func (h *hearing) wanted(t tally, quorum int) int {
	switch {
	case h.over:
		return 0
	case h.contested(t):
		return lanes - h.active()
	case t.lead == nil:
		return 1 - h.active()
	}
	return h.hostsNeeded(t, quorum) - len(t.steady) - h.active()
}

// busyWith reports whether a host has abstained, or has an answer on its way.
func (h *hearing) busyWith(host string) bool {
	return slices.ContainsFunc(h.abstained, func(a Host) bool { return a.ID == host }) ||
		slices.ContainsFunc(h.runs, func(r *run) bool { return r.by.ID == host && !r.lost }) ||
		slices.ContainsFunc(h.unsorted, func(v vote) bool { return v.by.ID == host })
}

func (h *hearing) hasVoted(host string) bool {
	return slices.ContainsFunc(h.votes, func(v vote) bool { return v.by.ID == host })
}

func (h *hearing) votesFor(host string, answer *claim) (n int) {
	for _, v := range h.votes {
		if v.by.ID == host && v.claim == answer {
			n++
		}
	}
	return n
}

// firstError describes one among the answers, if any: its text may be all that differs.
func (h *hearing) firstError() string {
	for _, answer := range h.answers {
		if all := answer.failures(); len(all) > 0 {
			return fmt.Sprintf(" (one was that piece %s failed: %s)", plain.Line(all[0].Piece, 200), plain.Line(all[0].Cause, 300))
		}
	}
	return ""
}

// involved lists the hosts that have had a part, each once.
func (h *hearing) involved() (ids []string) {
	for _, v := range slices.Concat(h.votes, h.unsorted) {
		ids = append(ids, v.by.ID)
	}
	for _, a := range h.abstained {
		ids = append(ids, a.ID)
	}
	for _, r := range h.runs {
		if !r.lost {
			ids = append(ids, r.by.ID)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// sort files the votes that need no comparison, and returns the answer to compare the next with, if any.
func (h *hearing) sort(byEqual bool) *claim {
	for len(h.unsorted) > 0 {
		c := h.unsorted[0].claim
		if i := slices.IndexFunc(h.answers, func(a *claim) bool { return a.whole == c.whole }); i >= 0 {
			h.file(h.answers[i])
			continue
		}
		for ; byEqual && h.compared < len(h.answers); h.compared++ {
			if h.answers[h.compared].outline == c.outline {
				return h.answers[h.compared]
			}
		}
		h.answers = append(h.answers, c)
		h.file(c)
	}
	return nil
}

func (h *hearing) file(answer *claim) {
	v := h.unsorted[0]
	v.claim = answer
	h.votes, h.unsorted, h.compared = append(h.votes, v), slices.Delete(h.unsorted, 0, 1), 0
}

func (h *hearing) abstain(by Host, steps int) {
	if len(h.abstained) == 0 || steps < h.shorter {
		h.shorter = steps
	}
	h.abstained = append(h.abstained, by)
}

// inability says why a host has abstained.
func (h *hearing) inability() string {
	if h.crash == nil {
		return h.abstained[0].Name + " is too slow to repeat a piece"
	}
	return fmt.Sprintf("%s can't finish a piece (%s)", h.crash.Host, plain.Line(h.crash.Cause, 300))
}

func (h *hearing) size() int {
	size := len(h.piece.Data)
	for _, a := range h.answers {
		size += a.size
	}
	return size
}
