package mesh

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/jobkind/exchange"
	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// lostAfter is how long all ranks may wait for the same packets before the home asks again, and then before it takes those for lost.
const lostAfter = 30 * time.Second

// stillness is the part of a Home that finds out when no rank can go on. That is so when each office has said in this
// generation that it is idle, and their balances show that every packet which they had sent by then had been read.
type stillness struct {
	survey *survey // nil unless one is under way
	// savedAt is the generation that began with the last checkpoint.
	savedAt int

	// missing is the sum of the balances, as it has been since missingSince. askedAgain says that those are fresh.
	missing      uint64
	missingSince time.Duration
	askedAgain   bool
	// relaysAll says that a direct link has lost packets, so that the job uses none.
	relaysAll bool
}

func (h *Home) hearIdle(s *seat, n *mail.Note) {
	if n.Generation == h.generation {
		s.idle = n.Idle
	}
}

// sumOfIdle reports whether every office has said that it is idle.
func (h *Home) sumOfIdle() (sum mail.Idle, allAreIdle bool) {
	for _, s := range h.offices {
		if s.idle == nil {
			return sum, false
		}
		sum.Balance += s.idle.Balance
		sum.Surplus += s.idle.Surplus
		sum.Unread += s.idle.Unread
	}
	return sum, true
}

func (h *Home) actOnStillness() {
	if h.over || h.saving != nil {
		return
	}
	if h.survey != nil {
		if h.allHaveHeard(h.generation) {
			h.concludeSurvey()
		}
		return
	}
	sum, allAreIdle := h.sumOfIdle()
	if !allAreIdle || h.mustAnnounce && len(h.offices) > 0 {
		return
	}
	hasAll := !slices.ContainsFunc(h.ranks, func(r *rank) bool { return !r.hasStarted })
	switch {
	case slices.ContainsFunc(h.ranks, func(r *rank) bool { return !r.hasStarted && !r.hasReturned }):
	case h.returned == h.Ranks && !hasAll:
		h.finish(0) // what a closed office left unread isn't known
	case sum.Balance != 0:
		h.watchMissing(sum.Balance)
	case !hasAll:
		h.reviveReturned()
	case sum.Surplus < 0:
		h.fail("a rank ran again, and sent fewer messages than its first run. " + ranks.StayAdvice)
	case h.returned == h.Ranks:
		h.finish(sum.Unread + sum.Surplus)
	default:
		h.beginSurvey()
	}
}

// watchMissing starts the job afresh, by the home alone, if packets stay lost. Only a faulty host loses any.
func (h *Home) watchMissing(balance uint64) {
	switch {
	case balance != h.missing:
		h.missing = balance
		h.missingSince = h.now
		h.askedAgain = false
	case h.now-h.missingSince < lostAfter:
	case !h.askedAgain: // an office doesn't say when it is no longer idle
		h.askedAgain = true
		h.missingSince = h.now
		h.orderAll(mail.Order{})
	default:
		h.missing = 0
		h.relaysAll = true
		h.isRewindDue = true
		h.mustAnnounce = true
		h.hasArrivals = true
	}
}

func (h *Home) finish(unread int) {
	results := make([][]byte, h.Ranks)
	for i, r := range h.ranks {
		results[i] = r.result
	}
	if failure := exchange.CheckResults(results); failure != nil {
		h.end(failure)
		return
	}
	h.over = true
	h.effects.Results = results
	h.effects.Unread = unread
}
