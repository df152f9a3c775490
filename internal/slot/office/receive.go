package office

import (
	"fmt"
	"math"
	"slices"

	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// nothing answers a call that has received no message.
var nothing = &ranks.Answer{Rank: ranks.Nobody, Tag: ranks.Any, Sender: ranks.Nobody}

// incoming is what one rank has been sent by another.
type incoming struct {
	sender int
	// count is how many messages have come since the last checkpoint, and digests has those of the first so many.
	count   int64
	digests []uint64
	read    int64 // bytes since the last checkpoint

	// The unread messages, in order.
	messages, inCollectives []message
}

type message struct {
	*content
	arrival uint64
	// isOld says that it was sent before the last checkpoint, so that its sender needn't hear when it is read.
	isOld bool
}

// deliver takes in an envelope for a rank here.
func (o *Office) deliver(e envelope) {
	r := o.byIndex[e.to]
	if e.content == nil {
		out := r.outgoingTo(e.from)
		out.read = max(out.read, e.number)
		o.pump(out)
		o.advance(r)
		return
	}
	in := r.incomingFrom(e.from)
	switch {
	case e.number > in.count:
		o.fail(fmt.Sprintf("rank %d broke the protocol", e.from))
	case e.number == in.count:
		in.count++
		o.idle.Surplus--
		if !o.dropsLogs && o.where[e.from] != o.Office {
			in.digests = append(in.digests, e.content.digest)
			o.logged += 8
		}
		o.enqueue(r, in, message{content: e.content})
		o.advance(r)
	case e.number < int64(len(in.digests)) && in.digests[e.number] != e.content.digest:
		o.strayed(e.from, e.content.describe(e.to), "a call with other values or arguments")
	}
}

func (c *content) describe(receiver int) string {
	if c.tag < ranks.OwnTag {
		return shown(c.label)
	}
	return fmt.Sprintf("a send to rank %d", receiver)
}

func (o *Office) enqueue(r *rank, in *incoming, m message) {
	o.arrivals++
	m.arrival = o.arrivals
	o.held += int(m.size())
	if m.tag < ranks.OwnTag {
		in.inCollectives = append(in.inCollectives, m)
		return
	}
	in.messages = append(in.messages, m)
	r.withMail[in.sender] = in
	o.idle.Unread++
}

// noteRead accounts for a message that has left its queue.
func (o *Office) noteRead(r *rank, in *incoming, m message) {
	o.held -= int(m.size())
	if m.isOld {
		return
	}
	before := in.read
	in.read += m.size()
	if in.read/readStep != before/readStep {
		o.tellRead(r, in)
	}
}

// tellRead tells a round figure, so that each run of the rank tells the same ones.
func (o *Office) tellRead(r *rank, in *incoming) {
	o.dispatch(envelope{from: r.index, to: in.sender, number: in.read - in.read%readStep})
}

// found is a message that suits a pattern.
type found struct {
	in      *incoming // nil if there is none
	place   int       // among its messages
	pattern int
}

func (f found) message() message { return f.in.messages[f.place] }

// earliest returns the first message to have come that suits a pattern, from one sender or from Any.
func (r *rank) earliest(patterns []ranks.Pattern, sender int) found {
	// Mostly a queue's first message suits some pattern. Finding that first spares each of the others a search of the queue.
	first := r.improve(found{}, patterns, sender, 1)
	return r.improve(first, patterns, sender, math.MaxInt)
}

// improve looks for a message that came before the best, among the first so many of each sender's.
func (r *rank) improve(best found, patterns []ranks.Pattern, sender, depth int) found {
	for i, p := range patterns {
		consider := func(in *incoming) {
			if in == nil || sender != ranks.Any && in.sender != sender {
				return
			}
			for place, m := range in.messages[:min(depth, len(in.messages))] {
				if best.in != nil && m.arrival >= best.message().arrival {
					return
				}
				if m.group == p.Group && ranks.Suits(p.Tag, m.tag) {
					best = found{in, place, i}
				}
			}
		}
		switch {
		case p.From != ranks.Any:
			consider(r.withMail[r.groups[p.Group].members[p.From]])
		case sender != ranks.Any:
			consider(r.withMail[sender])
		default:
			for _, in := range r.withMail {
				consider(in)
			}
		}
	}
	return best
}

// hasOneSender reports whether the patterns all name the same rank, so that what they find is no matter of chance.
func hasOneSender(patterns []ranks.Pattern) bool {
	first := patterns[0]
	return first.From != ranks.Any && !slices.ContainsFunc(patterns, func(p ranks.Pattern) bool { return p.Group != first.Group || p.From != first.From })
}

// receive ends a receive or a probe, if it can be ended.
func (o *Office) receive(r *rank, c *ranks.Call) {
	patterns := ranks.PatternsOf(c)
	isChoice := c.Poll || !hasOneSender(patterns)
	sender := ranks.Any
	if isChoice {
		var canChoose bool
		sender, canChoose = o.earlierSender(r, c)
		if !canChoose {
			return
		}
	}
	f := r.earliest(patterns, sender)
	switch {
	case f.in != nil:
		sender = f.in.sender
	case c.Poll && sender == ranks.Any:
		sender = ranks.Nobody
		o.effects.Polled = true
	case sender != ranks.Nobody:
		return
	}
	if isChoice {
		o.choose(r, mail.Choice{Sender: sender})
	}
	if sender == ranks.Nobody {
		o.answer(r, nothing)
		return
	}
	o.take(r, f, patterns[f.pattern])
}

// take answers a rank's open call with a message.
func (o *Office) take(r *rank, f found, p ranks.Pattern) {
	m := f.message()
	a := &ranks.Answer{Rank: m.place, Tag: m.tag, Sender: f.in.sender, Pattern: f.pattern}
	if p.Peek {
		o.answer(r, a)
		return
	}
	if m.label != p.Type {
		o.fail(ranks.WrongType(f.in.sender, m.label, m.tag, r.index, r.open.Name, p.Type))
	}
	f.in.messages = ranks.Without(f.in.messages, f.place)
	if len(f.in.messages) == 0 {
		delete(r.withMail, f.in.sender)
	}
	o.idle.Unread--
	o.noteRead(r, f.in, m)
	a.Parts = [][]byte{m.data}
	o.answer(r, a)
}
