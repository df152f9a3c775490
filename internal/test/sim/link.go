package sim

import (
	"fmt"

	"github.com/javelin/javelin/internal/dispatch"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// childLink is the connection of a host or a lending broker. It is the broker's outbox to that child.
type childLink struct {
	*conn
	parent *broker
	child  dispatch.Child
	// obey takes the broker's messages, at the child.
	obey func(wire.ToHost)
}

func (p *process) dialAsChild(parent *broker, onClose func()) *childLink {
	return &childLink{conn: p.dial(&parent.process, onClose), parent: parent}
}

// greet has admit called at the broker, and then welcomed at the child.
func (l *childLink) greet(admit func() (dispatch.Child, *wire.Refusal), welcomed func()) {
	w := l.parent.world
	weight := joinWeight
	if w.now < w.began {
		weight = 1 // the network was there before the job
	}
	l.up(weight, func() {
		l.down(1, welcomed)
		child, refusal := admit()
		if refusal != nil {
			w.fail(fmt.Errorf("%s is refused: %w", l.caller.name, refusal))
			return
		}
		l.child = child
		l.broker.onClose = child.Leave
	})
}

func (l *childLink) Put(msg wire.ToHost) {
	w := l.parent.world
	if msg.Order != nil && msg.Order.Grant != nil && w.LostGrants > 0 {
		w.LostGrants--
		return
	}
	w.outcome.Messages++
	l.down(1, func() { l.obey(msg) })
}

func (l *childLink) Offer(msg wire.ToHost, _, _ int) bool {
	l.Put(msg)
	return true
}

func (l *childLink) Drop(error) { l.sever(0) }

// uplink is the child's outbox on the same connection.
type uplink struct{ *childLink }

func (l uplink) Put(msg wire.FromHost) {
	w := l.parent.world
	w.outcome.Messages++
	l.up(weigh(msg.Report), func() {
		w.countClaim(l.caller.name, msg.Report)
		reader, _ := l.parent.core.ReaderFor(msg.Job)
		w.fail(l.child.Hear(reader.FromChild(msg)))
	})
}

func (l uplink) Offer(msg wire.FromHost, _, _ int) bool {
	l.Put(msg)
	return true
}
