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
	// It reads the clock after ever more segments, since each reading is logged.
	firstGlance, maxGlance = 4, 256
	// A node also takes in its messages once it has sent this much, or two that flood each other would both wait for room.
	floodSize = 1 << 20
)

// loop is the thin part that ties a node to its rank's messages. All that it decides by is in the rank's log.
type loop struct {
	*Node
	own *ranks.Rank

	// Since it last listened.
	ran, glance, sent int
	began             float64
}

func (l *loop) run() error {
	for quiet := false; !quiet && l.err == nil; {
		if len(l.ready) == 0 {
			l.ran, l.sent = 0, 0
			// Flushing may take in messages, and so make a segment ready.
			if last := l.flush(true); len(l.ready) == 0 {
				quiet = l.receive(last) == ranks.Nobody
			}
			continue
		}
		c := l.ready[0]
		if l.ready[0] = nil; len(l.ready) == 1 {
			l.ready = l.ready[:0]
		} else {
			l.ready = l.ready[1:]
		}
		// A mistake in a call comes before what the body makes of it.
		if l.fail(c.body(c.items)); len(l.ready) > 0 {
			if l.flush(false); l.dueToListen() {
				l.catchUp()
			}
		}
	}
	return l.err
}

func (l *loop) dueToListen() bool {
	switch l.ran++; l.ran {
	case firstGlance:
		l.began, l.glance = l.own.Seconds(), 2*firstGlance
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
			l.outbox[0], l.outbox = addressed{}, l.outbox[1:]
		}
		if hold && len(l.outbox) == 0 && len(l.ready) == 0 {
			return message(to, buf.Bytes())
		}
		_, err := l.own.Call(message(to, buf.Bytes()))
		l.fail(err)
		if l.sent += ranks.Size(buf.Bytes()); l.sent >= floodSize {
			l.catchUp()
		}
	}
	return message(ranks.Nobody, nil)
}

// catchUp takes in the messages that have come, by sending itself one and receiving up to that.
func (l *loop) catchUp() {
	for call := message(l.rank, nil); l.receive(call) != l.rank && l.err == nil; {
		call = message(ranks.Nobody, nil)
	}
	l.ran, l.sent = 0, 0
}

// receive makes a call, and serves the message that it gets. It returns its sender, or Nobody if all nodes are idle.
func (l *loop) receive(c ranks.Call) (from int) {
	if l.err != nil {
		return ranks.Nobody
	}
	c.From, c.FromTag = ranks.Any, ranks.OwnTag
	a, err := l.own.Call(c)
	if l.fail(err); len(a.Parts) == 0 {
		return ranks.Nobody
	}
	requests, _ := codec.Cached[request]()
	for data := a.Parts[0]; len(data) > 0 && l.err == nil; {
		var r request
		if data, err = requests.Next(data, &r); err == nil && (r.Kind == reads && r.Read.Reader != a.Rank || r.Item.Writer < 0 || r.Item.Writer >= len(l.topology.Nodes)) {
			err = errors.New("a neighbour's message is damaged")
		}
		if l.fail(err); err == nil {
			l.serve(r)
		}
	}
	return a.Rank
}
