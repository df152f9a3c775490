package office

import "github.com/javelin/javelin/internal/slot/ranks"

const (
	// A receiver tells its sender of each further readStep bytes that it has read.
	readStep = 1 << 20
	// window is how far a sender with no open receive may be ahead of what it has been told.
	window = ranks.MaxUnread + readStep
)

// content is a message without its address. It never changes, so several receivers can share it.
type content struct {
	group int
	place int // the sender's, in the group
	tag   int
	// label is the type of its values or, in a collective, what the ranks must agree on.
	label  string
	digest uint64 // of the call that sent it
	data   []byte

	isLogged bool // its data has been charged to the log
}

func (c *content) size() int64 { return int64(ranks.Size(c.data)) }

// envelope goes from one rank to another. It has their message of some number or, with no content, how many
// bytes of the opposite direction have been read.
type envelope struct {
	from, to int
	number   int64
	content  *content
}

// outgoing is what one rank has sent to another since the last checkpoint.
type outgoing struct {
	from, to int

	log   []sent
	first int64 // the number of the log's first message
	next  int64 // the number of the first that the receiver's present run hasn't been sent

	bytes, collectiveBytes int64 // of all its messages, and of those in collectives
	read                   int64 // as the receiver's present run has told
	// proven is how much the receiver must have read for the sender to have got this far.
	proven int64
}

// sent is a message in a log. It waits until so much has been read, so that a rank which runs again isn't sent all at once.
type sent struct {
	*content
	after int64
}

// logs is the part of an Office that accounts for the past messages which it keeps.
type logs struct {
	logged    int // bytes of messages and digests
	inPrelude int // bytes of answers
	unsent    int // bytes of messages that wait for their receiver
	// dropsLogs says that the logs have outgrown their room. isLogGone says that a rank which has been lost needs them.
	dropsLogs, isLogGone bool
}

// post sends a message.
func (o *Office) post(r *rank, receiver int, c *content) {
	out := r.outgoingTo(receiver)
	if c.tag < ranks.OwnTag {
		// The receiver has finished each earlier collective but the last, whose parts fit in the window.
		out.proven = max(out.proven, out.collectiveBytes-2*window)
		out.collectiveBytes += c.size()
	}
	out.log = append(out.log, sent{c, out.proven})
	out.bytes += c.size()
	o.unsent += int(c.size())
	o.idle.Surplus++
	if o.where[receiver] != o.Office {
		o.logged += ranks.Size()
		if !c.isLogged {
			c.isLogged = true
			o.logged += len(c.data)
		}
	}
	o.pump(out)
}

// pump passes on the messages that are due.
func (o *Office) pump(out *outgoing) {
	if o.where[out.to] == 0 {
		return
	}
	for _, m := range out.log[out.next-out.first:] {
		if m.after > out.read {
			break
		}
		o.dispatch(envelope{from: out.from, to: out.to, number: out.next, content: m.content})
		o.unsent -= int(m.size())
		out.next++
	}
	if o.dropsLogs || o.where[out.to] == o.Office {
		out.dropPassed()
	}
}

func (out *outgoing) dropPassed() {
	passed := int(out.next - out.first)
	clear(out.log[:passed])
	if passed == len(out.log) {
		out.log = out.log[:0]
	} else {
		out.log = out.log[passed:]
	}
	out.first = out.next
}

// rewind readies the log for the next run of its receiver.
func (o *Office) rewind(out *outgoing) {
	o.isLogGone = o.isLogGone || out.first > 0
	for _, m := range out.log[:out.next-out.first] {
		o.unsent += int(m.size())
	}
	out.next = out.first
	out.read = 0
}

// dispatch starts an envelope on its way, if its receiver runs anywhere.
func (o *Office) dispatch(e envelope) {
	switch office := o.where[e.to]; office {
	case 0:
	case o.Office:
		o.local = append(o.local, e)
	default:
		p := o.peers[office]
		if len(p.waiting) == 0 {
			o.toPack = append(o.toPack, p)
		}
		p.waiting = append(p.waiting, e)
	}
}

// deliverLocal delivers the envelopes between ranks here, and those that follow from them.
func (o *Office) deliverLocal() {
	for i := 0; i < len(o.local); i++ {
		o.deliver(o.local[i])
	}
	clear(o.local)
	o.local = o.local[:0]
}

// finishSend ends a send, unless it waits for room and there is none.
func (o *Office) finishSend(r *rank, c *ranks.Call) {
	if c.Wait {
		ahead := int64(ranks.MayBeUnread(c)) + readStep
		for _, out := range r.toList {
			if out.bytes-out.read > ahead {
				return
			}
		}
		for _, out := range r.toList {
			out.proven = max(out.proven, out.bytes-ahead)
		}
	}
	o.answer(r, nothing)
}

// trimLogs gives up what the office keeps for ranks that may run again, rather than run out of memory.
// Preludes go last, since no checkpoint can be made without them.
func (o *Office) trimLogs() {
	if !o.dropsLogs && o.logged+o.inPrelude > o.Room {
		o.dropsLogs = true
		for _, r := range o.ranks {
			for _, out := range r.toList {
				out.dropPassed()
				out.log = append([]sent(nil), out.log...) // frees its room
			}
			for _, in := range r.from {
				in.digests = nil
			}
		}
	}
	if o.inPrelude > o.Room {
		o.dropPreludes()
	}
}
