package sim

import (
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/crew"
	"github.com/javelin/javelin/internal/lease"
)

// node is one life of a broker or a host.
type node struct {
	*world
	name  string
	place int // among the hosts, or the secondaries
	level *deque.Level
	up    *link
	links map[string]*link // to children

	crew  *crew.Crew // nil in a broker
	slots map[string]*slot
	used  bool // it has finished a leaf

	// A broker takes its messages in turn.
	busyUntil, spent time.Duration

	over    bool // the job has ended at this home
	dead    bool
	thaws   time.Duration
	backlog []func() // what arrived while frozen
	wake    time.Duration
	skew    time.Duration // of its clock
}

// link is one connection. Each direction delivers in order until it is cut.
type link struct {
	parent, child *node
	upward, down  lane
}

type lane struct {
	cut  bool
	free time.Duration
}

func (w *world) startBroker(name string, place int) *node {
	n := &node{world: w, name: name, place: place, level: deque.NewRelay(w.Policy, w.rand.Uint64()), links: map[string]*link{}, skew: w.about(24 * time.Hour)}
	n.dial()
	return n
}

// handle runs an event on n, and then what follows from it.
func (n *node) handle(do func()) {
	switch {
	case n.dead:
	case n.now < n.thaws || len(n.backlog) > 0:
		n.backlog = append(n.backlog, do)
	default:
		do()
		n.flush()
	}
}

func (n *node) after(d time.Duration, do func()) { n.at(n.now+d, func() { n.handle(do) }) }

func (n *node) freeze(d time.Duration) {
	if n.now < n.thaws || len(n.backlog) > 0 {
		return
	}
	n.thaws = n.now + d
	n.at(n.thaws, func() {
		backlog := n.backlog
		n.backlog = nil
		for _, do := range backlog {
			n.handle(do)
		}
	})
}

func (n *node) flush() {
	if n.crew != nil {
		n.flushCrew()
		return
	}
	effects := n.level.Flush(n.now + n.skew)
	var acks []func()
	for _, o := range effects.Orders {
		switch l := n.links[o.Child]; {
		case l == nil: // a child that hasn't come back since a restart
		case o.Order.Grant != nil && n.LostGrants > 0:
			n.LostGrants--
		case o.Order.Ack != 0 && n == n.brokers[0]:
			acks = append(acks, func() { l.order(o.Order) })
		default:
			l.order(o.Order)
		}
	}
	n.report(effects.Reports, effects.Wake)
	if n == n.brokers[0] {
		n.commit(effects, acks)
	}
}

func (l *link) order(o lease.Order) {
	l.parent.send(&l.down, l.child, 1, func() {
		if l.child.up == l {
			l.child.level.Obey(o)
		}
	})
}

func (n *node) report(reports []lease.Report, wake time.Duration) {
	l := n.up
	for _, r := range reports {
		n.send(&l.upward, l.parent, weigh(r), func() {
			if l.parent.links[n.name] == l {
				n.fail(l.parent.level.Report(n.name, r))
			}
		})
	}
	if at := wake - n.skew; wake != 0 && (n.wake <= n.now || at < n.wake) {
		n.wake = at
		n.after(at-n.now, func() {})
	}
}

func (n *node) send(on *lane, to *node, weight int, deliver func()) {
	n.outcome.Messages++
	n.charge(weight)
	on.free = max(on.free, n.now+n.about(n.Delay))
	n.at(on.free, func() {
		if on.cut {
			return
		}
		if turn := to.charge(weight); turn > n.now {
			n.at(turn, func() { to.handle(deliver) })
		} else {
			to.handle(deliver)
		}
	})
}

// dial connects n to a broker: a secondary to the home, a host to any.
func (n *node) dial() {
	parent := n.brokers[0]
	if n.crew != nil {
		parent = n.brokers[n.rand.IntN(len(n.brokers))]
	}
	l := &link{parent: parent, child: n}
	n.up = l
	if parent.dead {
		l.sever(n.FaultEvery / 4)
		return
	}
	weight := joinWeight
	if n.now == 0 {
		weight = 1 // the network was there before the job
	}
	n.send(&l.upward, parent, weight, func() {
		// As in the real broker, a new connection replaces one under the same name.
		if old := parent.links[n.name]; old != nil {
			old.sever(0)
		}
		parent.links[n.name] = l
		parent.level.AttachRelay(n.name)
		parent.send(&l.down, n, 1, func() {
			if n.up == l {
				n.level.Connect()
			}
		})
	})
}

// sever cuts a link, one direction perhaps later. Each end notices within patience.
func (l *link) sever(patience time.Duration) {
	w := l.parent.world
	first, second := &l.upward, &l.down
	if w.rand.IntN(2) == 0 {
		first, second = second, first
	}
	first.cut = true
	w.at(w.now+w.about(patience/2), func() { second.cut = true })
	l.parent.after(w.about(patience), func() {
		second.cut = true
		if l.parent.links[l.child.name] == l {
			delete(l.parent.links, l.child.name)
			l.parent.level.Detach(l.child.name)
		}
	})
	l.child.after(w.about(patience+w.Delay), func() {
		if l.child.up == l {
			l.child.level.Disconnect()
			l.child.dial()
		}
	})
}
