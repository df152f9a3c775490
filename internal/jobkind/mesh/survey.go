package mesh

import (
	"slices"

	"github.com/javelin/javelin/internal/jobkind/exchange"
	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// survey gathers what the ranks wait in, when none can go on.
type survey struct {
	calls   []*ranks.Call // by rank; nil if it has returned
	repeats bool          // some rank has yet to get as far as its earlier run
	// checkpoint has the luggage of the ranks that are in group.Save, and size is its memory.
	checkpoint *exchange.Checkpoint
	size       int
}

func (h *Home) beginSurvey() {
	checkpoint := &exchange.Checkpoint{
		Number:   h.saved().Number + 1,
		States:   make([][]byte, h.Ranks),
		Groups:   map[int][]int{},
		Preludes: make([][]exchange.Entry, h.Ranks),
	}
	h.survey = &survey{calls: make([]*ranks.Call, h.Ranks), checkpoint: checkpoint}
	h.orderAll(mail.Order{Survey: true})
}

// saved describes the last checkpoint.
func (h *Home) saved() mail.Saved {
	if h.last == nil {
		return mail.Saved{}
	}
	return mail.Saved{Number: h.last.Number, NextGroup: h.last.NextGroup}
}

func (h *Home) hearSurveyed(s *seat, n *mail.Note, size int) {
	if h.survey == nil || n.Generation != h.generation {
		return
	}
	h.survey.size += size
	if n.Luggage != nil {
		h.stow(s, n.Luggage)
		return
	}
	if h.rankOf(s, n.Standing.Rank) != nil {
		h.survey.calls[n.Standing.Rank] = &n.Standing.Call
		h.survey.repeats = h.survey.repeats || n.Standing.Repeats
		h.survey.checkpoint.NextGroup = max(h.survey.checkpoint.NextGroup, n.Standing.NextGroup)
	}
}

// stow adds a rank's luggage to the checkpoint. It checks all that a later start relies on.
func (h *Home) stow(s *seat, l *mail.Luggage) {
	if h.rankOf(s, l.Rank) == nil {
		return
	}
	isNoRank := func(n int) bool { return n < 0 || n >= h.Ranks }
	c := h.survey.checkpoint
	if l.State != nil {
		c.States[l.Rank] = l.State
	}
	c.Preludes[l.Rank] = append(c.Preludes[l.Rank], l.Prelude...)
	for _, m := range l.Unread {
		if m.To != l.Rank || isNoRank(m.Sender) {
			h.brokeProtocol(s)
		}
		m.Serial = uint64(len(c.Messages) + 1)
		c.Messages = append(c.Messages, m)
	}
	for _, g := range l.Groups {
		if g.Number == 0 || len(g.Members) > h.Ranks || slices.ContainsFunc(g.Members, isNoRank) {
			h.brokeProtocol(s)
		}
		c.Groups[g.Number] = g.Members
	}
}

func (h *Home) concludeSurvey() {
	s := h.survey
	h.survey = nil
	allAre := func(is func(*ranks.Call) bool) bool {
		return !slices.ContainsFunc(s.calls, func(c *ranks.Call) bool { return c == nil || !is(c) })
	}
	switch {
	case s.repeats:
		h.fail("a rank ran again, and came to wait where its first run had gone on. " + ranks.StayAdvice + "; " + exchange.Standstill(s.calls))
	case allAre(func(c *ranks.Call) bool { return c.Kind == ranks.Message && c.FromTag == ranks.OwnTag }):
		h.wakeIdle()
	case disagreement(s.calls) != "":
		h.fail(disagreement(s.calls))
	case allAre(func(c *ranks.Call) bool { return c.Kind == ranks.Checkpoint }):
		h.save(s.checkpoint)
	default:
		h.fail(exchange.Standstill(s.calls))
	}
}

// disagreement is empty unless two ranks are in different collectives of one group.
func disagreement(calls []*ranks.Call) string {
	first := map[int]int{} // by group, the first rank that is in a collective of it
	for index, c := range calls {
		if c == nil || !ranks.IsCollective(c) {
			continue
		}
		other, hasOther := first[c.Group]
		if !hasOther {
			first[c.Group] = index
		} else if !ranks.Agree(c, calls[other]) {
			return ranks.Disagreement(other, ranks.Describe(calls[other]), index, ranks.Describe(c))
		}
	}
	return ""
}

// wakeIdle ends a wait of package segment's nodes that have nothing more to do. It logs that for each rank
// before any can act on it, since some might act and others be lost.
func (h *Home) wakeIdle() {
	for _, r := range h.ranks {
		if !h.unlogged {
			r.choices = append(r.choices, mail.Choice{Rank: r.index, Index: len(r.choices), Sender: ranks.Nobody})
			h.logged++
		}
	}
	h.orderAll(mail.Order{AllIdle: true})
}

func (h *Home) save(c *exchange.Checkpoint) {
	if h.last != nil {
		c.Preludes = h.last.Preludes
		c.Groups = h.last.Groups
	}
	h.saving = c
	h.effects.Save = c
}

// Saved lets the ranks go on from the checkpoint that is now on disk.
func (h *Home) Saved() {
	h.last = h.saving
	h.saving = nil
	h.progress = exchange.Progress{}
	h.forgetChoices()
	h.unsettled = true
	for _, s := range h.offices {
		s.cheapFrom = h.now
	}
	h.orderAll(mail.Order{Saved: new(h.saved())})
	h.savedAt = h.generation
}
