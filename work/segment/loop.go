package segment

import (
	"bytes"
	"errors"

	"github.com/javelin/javelin/internal/protocol/codec"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/slot/ranks"
)

const (
	// A node that always has a segment ready takes in its messages about this many seconds apart.
	busyFor = 0.25
	// A busy node reads the clock after firstGlance segments, and then at gaps that double up to maxGlance,
	// since each reading is logged.
	firstGlance = 4
	maxGlance   = 256
	// A node also takes in its messages once it has sent this much, or two that flood each other would both wait for room.
	floodSize = 1 << 20
)

// loop is the thin part that ties a node to its rank's messages. All that it decides by is in the rank's log.
type loop struct {
	*Node
	own *ranks.Rank

	// These start again each time that the node takes in its messages.
	ran    int     // segments
	glance int     // the value of ran at which the clock is next read
	sent   int     // bytes
	began  float64 // the clock's first reading
}

func (l *loop) run() error {
	for quiet := false; !quiet && l.err == nil; {
		if len(l.ready) == 0 {
			l.ran = 0
			l.sent = 0
			// Flushing may take in messages, and so make a segment ready.
			last := l.flush(true)
			if len(l.ready) == 0 {
				sender := l.receive(last)
				quiet = sender == ranks.Nobody
			}
			continue
		}
		c := l.ready[0]
		l.ready[0] = nil
		if len(l.ready) == 1 {
			l.ready = l.ready[:0]
		} else {
			l.ready = l.ready[1:]
		}
		// If the body made a mistake in a call, that error stands, and not the one that it returns.
		l.fail(c.body(c.items))
		if len(l.ready) > 0 {
			l.flush(false)
			l.ran++
			due := l.dueToListen()
			if due {
				l.catchUp()
			}
		}
	}
	return l.err
}

// dueToListen reports whether the node has been busy for too long. It reads the clock only now and then.
func (l *loop) dueToListen() bool {
	switch l.ran {
	case firstGlance:
		l.began = l.own.Seconds()
		l.glance = 2 * firstGlance
	case l.glance:
		l.glance += min(l.glance, maxGlance)
		return l.own.Seconds()-l.began >= busyFor
	}
	return false
}

func message(to int, data []byte) ranks.Call {
	return ranks.Call{Name: "segment.Run", To: to, Tag: ranks.OwnTag, From: ranks.Nobody, Parts: [][]byte{data}}
}

// flush sends the outbox. With hold set, and no segment ready, it returns the last message instead, to go with a receive.
func (l *loop) flush(hold bool) ranks.Call {
	requests, _ := codec.Cached[request]() // a type of our own
	for len(l.outbox) > 0 && l.err == nil {
		var buf bytes.Buffer
		to := l.outbox[0].to
		for len(l.outbox) > 0 && l.outbox[0].to == to && buf.Len() < limit.Page {
			l.fail(requests.Append(&buf, &l.outbox[0].request))
			l.outbox[0] = addressed{} // frees its data
			l.outbox = l.outbox[1:]
		}
		if hold && len(l.outbox) == 0 && len(l.ready) == 0 {
			return message(to, buf.Bytes())
		}
		_, err := l.own.Call(message(to, buf.Bytes()))
		l.fail(err)
		l.sent += ranks.Size(buf.Bytes())
		if l.sent >= floodSize {
			l.catchUp()
		}
	}
	return message(ranks.Nobody, nil)
}

// catchUp takes in the messages that have come, by sending itself one and receiving up to that.
func (l *loop) catchUp() {
	sender := l.receive(message(l.rank, nil))
	for sender != l.rank && l.err == nil {
		sender = l.receive(message(ranks.Nobody, nil))
	}
	l.ran = 0
	l.sent = 0
}

// receive makes a call, and serves the message that it gets. It returns its sender, or Nobody if all nodes are idle.
func (l *loop) receive(c ranks.Call) (from int) {
	if l.err != nil {
		return ranks.Nobody
	}
	c.From = ranks.Any
	c.FromTag = ranks.OwnTag
	a, err := l.own.Call(c)
	l.fail(err)
	if len(a.Parts) == 0 {
		return ranks.Nobody
	}
	requests, _ := codec.Cached[request]()
	for data := a.Parts[0]; len(data) > 0 && l.err == nil; {
		var r request
		data, err = requests.Next(data, &r)
		wrongReader := r.Kind == reads && r.Read.Reader != a.Rank
		noSuchWriter := r.Item.Writer < 0 || r.Item.Writer >= len(l.topology.Nodes)
		switch {
		case err != nil:
			l.fail(err)
		case wrongReader || noSuchWriter:
			l.fail(errors.New("a neighbour's message is damaged"))
		default:
			l.serve(r)
		}
	}
	return a.Rank
}
