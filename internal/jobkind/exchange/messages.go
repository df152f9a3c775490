package exchange

import (
	"maps"
	"slices"

	"github.com/javelin/javelin/internal/slot/ranks"
)

// maxUnread is how much of a rank's messages may be unread before its sends wait.
const maxUnread = 16 << 20

// Message is one that has been sent and not yet received.
type Message struct {
	_      struct{} `cbor:",toarray"`
	Serial uint64   // in the order of arrival
	Group  int
	// From is the sender's place in the group. Sender and To are ranks of the whole job.
	From, Sender, To int
	Tag              int
	Type             string
	Data             []byte
}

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

// serve ends r's open send or receive, if it can be ended.
func (x *Exchange) serve(r *rank) {
	c := r.open
	switch {
	case c == nil || c.Kind != ranks.Message:
	case c.From == ranks.Nobody && (!c.Wait || r.unread <= maxUnread):
		x.answer(&ranks.Answer{Rank: ranks.Nobody, Tag: ranks.Any}, r)
	case c.From != ranks.Nobody:
		m, ok := r.take(c)
		if !ok {
			return
		}
		if m.Type != c.Type {
			x.fail("rank %d sent %s with tag %d, and rank %d's %s takes %s; use one type, or a tag for each", m.Sender, m.Type, m.Tag, r.index, c.Name, c.Type)
		}
		x.ranks[m.Sender].unread -= ranks.Size(m.Data)
		x.held -= ranks.Size(m.Data)
		x.answer(&ranks.Answer{Parts: [][]byte{m.Data}, Rank: m.From, Tag: m.Tag}, r)
		if sender := x.ranks[m.Sender]; sender.open != nil && sender.open.From == ranks.Nobody {
			x.serve(sender)
		}
	}
}

// allIdle reports whether each rank is a node of package segment that has nothing to do.
func (x *Exchange) allIdle() bool {
	return !slices.ContainsFunc(x.ranks, func(r *rank) bool {
		return r.open == nil || r.open.Kind != ranks.Message || r.open.FromTag != ranks.OwnTag
	})
}

// take removes the earliest message that c matches.
func (r *rank) take(c *ranks.Call) (best Message, ok bool) {
	queues := r.inbox[c.Group]
	place := 0 // of best in its queue
	matches := func(m Message) bool { return c.FromTag == ranks.Any && m.Tag >= 0 || m.Tag == c.FromTag }
	consider := func(queue []Message) {
		i := slices.IndexFunc(queue, matches)
		if i >= 0 && (!ok || queue[i].Serial < best.Serial) {
			best = queue[i]
			place = i
			ok = true
		}
	}
	switch {
	case c.From != ranks.Any:
		consider(queues[c.From])
	case c.Matched != nil:
		consider(queues[*c.Matched])
	default:
		for _, queue := range queues {
			consider(queue)
		}
	}
	if !ok {
		return best, false
	}
	// Closing the gap from the front costs no more than the search did.
	queue := queues[best.From]
	copy(queue[1:], queue[:place])
	queue[0] = Message{}
	queues[best.From] = queue[1:]
	if len(queue) == 1 {
		delete(queues, best.From)
	}
	return best, true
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
