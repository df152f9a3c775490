package sim

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/jobkind/resources"
	"github.com/javelin/javelin/internal/jobkind/verify"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/schedule/crew"
)

// node is one life of a broker or a host.
type node struct {
	*world
	name  string
	place int // among the hosts, or the secondaries
	level *deque.Level
	jury  *verify.Jury // nil but in the home of a verified job
	up    *link
	links map[string]*link // to children

	routes *resources.Relay // nil in a host
	locks  *resources.Locks // nil but in the home of a job that shares
	values values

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
	n.routes = resources.NewRelay(w.client.job.Resources)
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
	effects := n.decide()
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
	if n != n.brokers[0] {
		offers, asks := n.routes.Flush()
		n.report(offers, effects.Reports, asks)
		n.wakeAt(effects.Wake)
		return
	}
	n.wakeAt(effects.Wake)
	c := commit{Effects: effects}
	if n.locks != nil {
		acks = append(acks, n.serveAsks(&c)...)
	}
	n.commit(c, acks)
}

func (n *node) children() []string { return slices.Sorted(maps.Keys(n.links)) }

func (n *node) detach(child string) {
	if n.level.Detach(child); n.jury != nil {
		n.jury.Detach(child)
	}
	n.routes.Detach(child)
}

func (l *link) order(o lease.Order) { l.toChild(func(c *node) { c.level.Obey(o) }) }

func (l *link) toChild(deliver func(child *node)) {
	l.parent.send(&l.down, l.child, 1, func() {
		if l.child.up == l {
			deliver(l.child)
		}
	})
}

func (l *link) toParent(weight int, deliver func(parent *node) error) {
	l.child.send(&l.upward, l.parent, weight, func() {
		if l.parent.links[l.child.name] == l {
			l.child.fail(deliver(l.parent))
		}
	})
}

func (n *node) report(offers []lease.Offer, reports []lease.Report, asks []lease.Ask) {
	for _, o := range offers {
		n.up.toParent(1, func(p *node) error { return p.routes.Offer(o) })
	}
	for _, r := range reports {
		n.up.toParent(weigh(r), func(p *node) error { return p.hear(n.name, r) })
	}
	for _, a := range asks {
		n.up.toParent(1, func(p *node) error { return p.routes.Ask(n.name, a, math.MaxInt) })
	}
}

func (n *node) wakeAt(wake time.Duration) {
	if at := wake - n.skew; wake != 0 && (n.wake <= n.now || at < n.wake) {
		n.wake = at
		n.after(at-n.now, func() {})
	}
}

// setOnline tells the node's passive parts of its link to the parent.
func (n *node) setOnline(online bool) {
	switch {
	case n.crew != nil && online:
		n.crew.Connect()
	case n.crew != nil:
		n.crew.Disconnect()
	case online:
		n.level.Connect()
		n.routes.Connect()
	default:
		n.level.Disconnect()
		n.routes.Disconnect()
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
			parent.routes.Detach(n.name)
		}
		parent.links[n.name] = l
		parent.attach(n.name)
		scores := parent.routes.Scores()
		l.toChild(func(*node) {
			n.setOnline(true)
			n.settle(scores)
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
			l.parent.detach(l.child.name)
		}
	})
	l.child.after(w.about(patience+w.Delay), func() {
		if l.child.up == l {
			l.child.setOnline(false)
			l.child.dial()
		}
	})
}
