package exchange

import (
	"maps"
	"slices"

	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// Message is one that has been sent and not yet received.
type Message = mail.Unread

// pass takes in a call that sends, receives, or does both.
func (x *Exchange) pass(r *rank, c *ranks.Call) {
	if c.To != ranks.Nobody {
		g := x.groups[c.Group]
		x.sent++
		to := x.ranks[g.members[c.To]]
		x.post(Message{
			Serial: x.sent,
			Group:  c.Group,
			From:   g.places[r.index],
			Sender: r.index,
			To:     to.index,
			Tag:    c.Tag,
			Type:   c.Type,
			Data:   c.Parts[0],
		})
		x.serve(to)
	}
	x.serve(r)
}

// post puts a message in its receiver's inbox.
func (x *Exchange) post(m Message) {
	to := x.ranks[m.To]
	if to.inbox[m.Group] == nil {
		to.inbox[m.Group] = map[int][]Message{}
	}
	to.inbox[m.Group][m.From] = append(to.inbox[m.Group][m.From], m)
	x.ranks[m.Sender].unread += ranks.Size(m.Data)
	x.held += ranks.Size(m.Data)
}

// serve ends r's open send, receive or probe, if it can be ended.
func (x *Exchange) serve(r *rank) {
	c := r.open
	switch {
	case c == nil || c.Kind != ranks.Message && c.Kind != ranks.Match:
	case c.Kind == ranks.Match || c.From != ranks.Nobody:
		x.receive(r, c)
	case !c.Wait || r.unread <= ranks.MayBeUnread(c):
		x.answer(&ranks.Answer{Rank: ranks.Nobody, Tag: ranks.Any}, r)
	}
}

func (x *Exchange) receive(r *rank, c *ranks.Call) {
	patterns := ranks.PatternsOf(c)
	var best *Message
	pattern := 0
	for i, p := range patterns {
		if c.Kind == ranks.Message && c.Matched != nil {
			p.From = *c.Matched
		}
		if m := r.earliest(p); m != nil && (best == nil || m.Serial < best.Serial) {
			best = m
			pattern = i
		}
	}
	if best == nil {
		if c.Poll {
			x.answer(&ranks.Answer{Sender: ranks.Nobody}, r)
		}
		return
	}
	m := *best
	a := &ranks.Answer{Rank: m.From, Tag: m.Tag, Sender: m.Sender, Pattern: pattern}
	if patterns[pattern].Peek {
		x.answer(a, r)
		return
	}
	if m.Type != patterns[pattern].Type {
		x.fail("%s", ranks.WrongType(m.Sender, m.Type, m.Tag, r.index, c.Name, patterns[pattern].Type))
	}
	r.remove(m)
	x.ranks[m.Sender].unread -= ranks.Size(m.Data)
	x.held -= ranks.Size(m.Data)
	a.Parts = [][]byte{m.Data}
	x.answer(a, r)
	if sender := x.ranks[m.Sender]; sender.open != nil && sender.open.From == ranks.Nobody {
		x.serve(sender)
	}
}

// allIdle reports whether each rank is a node of package segment that has nothing to do.
func (x *Exchange) allIdle() bool {
	return !slices.ContainsFunc(x.ranks, func(r *rank) bool {
		return r.open == nil || r.open.Kind != ranks.Message || r.open.FromTag != ranks.OwnTag
	})
}

// earliest returns the first of the rank's messages that suits a pattern, or nil.
func (r *rank) earliest(p ranks.Pattern) (best *Message) {
	consider := func(queue []Message) {
		i := slices.IndexFunc(queue, func(m Message) bool { return ranks.Suits(p.Tag, m.Tag) })
		if i >= 0 && (best == nil || queue[i].Serial < best.Serial) {
			best = &queue[i]
		}
	}
	if p.From != ranks.Any {
		consider(r.inbox[p.Group][p.From])
		return best
	}
	for _, queue := range r.inbox[p.Group] {
		consider(queue)
	}
	return best
}

func (r *rank) remove(m Message) {
	queues := r.inbox[m.Group]
	place := slices.IndexFunc(queues[m.From], func(other Message) bool { return other.Serial == m.Serial })
	queues[m.From] = ranks.Without(queues[m.From], place)
	if len(queues[m.From]) == 0 {
		delete(queues, m.From)
	}
}

// messages yields all that are unread, those from one rank to another in order.
func (x *Exchange) messages(yield func(Message) bool) {
	for _, r := range x.ranks {
		for _, group := range slices.Sorted(maps.Keys(r.inbox)) {
			for _, from := range slices.Sorted(maps.Keys(r.inbox[group])) {
				for _, m := range r.inbox[group][from] {
					if !yield(m) {
						return
					}
				}
			}
		}
	}
}
