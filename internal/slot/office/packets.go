package office

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// A packet's Head has its number, its sender's generation, some choices, and then envelopes. Small data is in its
// envelope. Large data follows as the Body of that packet and of the next ones, which spares it a copy.
const (
	mostInHead = 8 << 10
	fullHead   = 64 << 10
)

// The forms of an envelope.
const (
	formRead  = iota // it has no content
	formSame         // it has the content of the last one that had any
	formSmall        // its data is in it
	formLarge        // its data follows
)

// peer is another office of the job.
type peer struct {
	office mail.Office
	// balance is its part of the office's.
	balance uint64

	// Towards it.
	waiting     []envelope
	sent        int
	lastSent    *content
	toldChoices int // counted as in choices.handed

	// From it.
	received     int
	early        map[int]mail.Packet // by number: those that came before their turn, or before their generation
	lastReceived *content
	// partial, if it has a content, is the envelope whose data is still coming, in pieces, with so many bytes missing.
	partial envelope
	pieces  [][]byte
	missing int
}

// stamp is what a packet adds to its sender's balance, and takes from its receiver's.
func stamp(from, to mail.Office, number int) uint64 {
	var name [16]byte
	binary.BigEndian.PutUint32(name[:], uint32(from))
	binary.BigEndian.PutUint32(name[4:], uint32(to))
	binary.BigEndian.PutUint64(name[8:], uint64(number))
	return xxhash.Sum64(name[:])
}

// packAll turns the waiting envelopes into packets.
func (o *Office) packAll() {
	byHome := o.mustGoByHome()
	if o.atHome || byHome && len(o.toPack) > 0 || o.knownChoices()-o.handed >= handOverAt {
		o.handOverChoices()
	}
	for _, p := range o.toPack {
		if byHome {
			p.toldChoices = o.knownChoices()
		}
		o.pack(p, byHome)
	}
	o.toPack = o.toPack[:0]
}

func (o *Office) pack(p *peer, byHome bool) {
	var head []byte
	emit := func(body []byte) {
		if head == nil {
			head = o.newHead(p)
		}
		o.effects.Packets = append(o.effects.Packets, mail.Packet{From: o.Office, To: p.office, Head: head, Body: body, ByHome: byHome})
		head = nil
	}
	for _, e := range p.waiting {
		if head == nil {
			head = o.newHead(p)
		}
		var large []byte
		head, large = p.appendEnvelope(head, e)
		for body := range slices.Chunk(large, mail.MaxBody) {
			emit(body)
		}
		if len(head) >= fullHead {
			emit(nil)
		}
	}
	if head != nil {
		emit(nil)
	}
	clear(p.waiting)
	p.waiting = p.waiting[:0]
}

// newHead begins the next packet to a peer, with the choices that neither it nor the home is known to have.
func (o *Office) newHead(p *peer) []byte {
	p.balance += stamp(o.Office, p.office, p.sent)
	o.idle.Balance += stamp(o.Office, p.office, p.sent)
	head := appendIntegers(make([]byte, 0, 128), p.sent, o.generation)
	p.sent++
	for _, c := range o.unlogged[max(p.toldChoices-o.confirmed, 0):] {
		if o.where[c.Rank] != p.office {
			head = appendIntegers(head, c.Rank, c.Index, c.Sender)
			head = binary.BigEndian.AppendUint64(head, math.Float64bits(c.Clock))
		}
	}
	p.toldChoices = o.knownChoices()
	return appendIntegers(head, endOfChoices)
}

const endOfChoices = -1

// appendEnvelope returns the data that is to follow, too.
func (p *peer) appendEnvelope(head []byte, e envelope) (longer, large []byte) {
	head = binary.AppendVarint(appendIntegers(head, e.from, e.to), e.number)
	c := e.content
	switch c {
	case nil:
		return appendIntegers(head, formRead), nil
	case p.lastSent:
		return appendIntegers(head, formSame), nil
	}
	p.lastSent = c
	form := formSmall
	if len(c.data) > mostInHead {
		form = formLarge
	}
	head = appendIntegers(head, form, c.group, c.place, c.tag, len(c.label), len(c.data))
	head = binary.BigEndian.AppendUint64(head, c.digest)
	head = append(head, c.label...)
	if form == formLarge {
		return head, c.data
	}
	return append(head, c.data...), nil
}

// Receive takes in a packet. It may be early, a repeat, or from an office that has been closed.
func (o *Office) Receive(packet mail.Packet) {
	p := o.peers[packet.From]
	if p == nil || packet.To != o.Office {
		return
	}
	number := (&reader{data: packet.Head}).integer()
	if _, isRepeat := p.early[number]; isRepeat || number < p.received {
		return
	}
	p.early[number] = packet
	o.held += packet.Size()
	o.unpackDue(p)
	o.deliverLocal()
}

// unpackDue reads a peer's packets, as far as they have come and the home's orders have kept up with them.
func (o *Office) unpackDue(p *peer) {
	for !o.hasFailed {
		packet, hasCome := p.early[p.received]
		head := reader{data: packet.Head}
		head.integer() // its number
		generation := head.integer()
		if !hasCome || generation > o.generation {
			return
		}
		delete(p.early, p.received)
		o.held -= packet.Size()
		p.balance -= stamp(p.office, o.Office, p.received)
		o.idle.Balance -= stamp(p.office, o.Office, p.received)
		p.received++
		o.unpackChoices(&head)
		for len(head.data) > 0 && !head.isBad {
			o.unpackEnvelope(p, &head)
		}
		bodyFits := !head.isBad && o.unpackBody(p, packet.Body)
		if !bodyFits {
			o.fail("a message between two of the job's slots is damaged")
		}
	}
}

func (o *Office) isRank(n int) bool { return n >= 0 && n < o.Ranks }

func (o *Office) unpackChoices(head *reader) {
	for !head.isBad {
		c := mail.Choice{Rank: head.integer()}
		if c.Rank == endOfChoices {
			return
		}
		c.Index = head.integer()
		c.Sender = head.integer()
		c.Clock = math.Float64frombits(head.fixed())
		head.require(o.isRank(c.Rank))
		if !head.isBad && o.where[c.Rank] != o.Office {
			o.learn(c)
		}
	}
}

func (o *Office) unpackEnvelope(p *peer, head *reader) {
	var e envelope
	e.from = head.integer()
	e.to = head.integer()
	e.number = head.long()
	form := head.integer()
	head.require(o.isRank(e.from) && o.where[e.from] == p.office && o.byIndex[e.to] != nil && e.number >= 0 && p.partial.content == nil)
	switch form {
	case formRead:
	case formSame:
		head.require(p.lastReceived != nil)
		e.content = p.lastReceived
	default:
		e.content = p.unpackContent(head, form)
	}
	switch {
	case head.isBad:
	case form == formLarge:
		p.partial = e
	default:
		o.deliver(e)
	}
}

// unpackContent leaves large data empty.
func (p *peer) unpackContent(head *reader, form int) *content {
	c := &content{}
	c.group = head.integer()
	c.place = head.integer()
	c.tag = head.integer()
	labelSize := head.integer()
	size := head.integer()
	c.digest = head.fixed()
	c.label = string(head.bytes(labelSize))
	head.require(labelSize <= limit.Text && size >= 0 && size <= limit.Value)
	if form == formLarge {
		p.missing = size
	} else {
		c.data = head.bytes(size)
	}
	p.lastReceived = c
	return c
}

// unpackBody adds to the data that is coming, and reports whether that had the room.
func (o *Office) unpackBody(p *peer, body []byte) bool {
	if p.partial.content == nil || len(body) == 0 || len(body) > p.missing {
		return p.partial.content == nil && len(body) == 0
	}
	p.pieces = append(p.pieces, body)
	p.missing -= len(body)
	o.held += ranks.Size(body)
	if p.missing > 0 {
		return true
	}
	whole := p.partial
	whole.content.data = body
	if len(p.pieces) > 1 {
		whole.content.data = bytes.Join(p.pieces, nil)
	}
	o.dropPartial(p)
	o.deliver(whole)
	return true
}

func (o *Office) dropPartial(p *peer) {
	for _, piece := range p.pieces {
		o.held -= ranks.Size(piece)
	}
	p.partial = envelope{}
	p.pieces = nil
}
