package sim

import (
	"maps"
	"slices"
	"time"
)

func (w *world) strikeLater(faults int) {
	if faults > 0 {
		w.at(w.now+w.about(w.FaultEvery), func() {
			w.strike()
			w.strikeLater(faults - 1)
		})
	}
}

func (w *world) strike() {
	if w.rand.IntN(6) == 0 {
		w.strikeHome()
		return
	}
	group, start := w.hosts, w.startHost
	if w.Secondaries > 0 && w.rand.IntN(4) == 0 {
		group, start = w.brokers[1:], w.startBroker
	}
	i := w.rand.IntN(len(group))
	n := group[i]
	// A closed connection is noticed at once, a silent one much later.
	patience := []time.Duration{0, w.Delay, 3 * w.FaultEvery}[w.rand.IntN(3)]
	switch fault := w.rand.IntN(8); {
	case n.dead:
	case fault < 3:
		n.up.sever(patience)
	case fault == 3:
		w.kill(n, patience)
		w.at(w.now+w.about(w.FaultEvery), func() { group[i] = start(n.name, i) })
	case fault == 4:
		n.freeze(w.about(2 * w.FaultEvery))
		n.skew += time.Duration(w.rand.IntN(2)) * time.Hour
	case fault == 5:
		home := w.brokers[0]
		home.freeze(w.about(w.FaultEvery / 2))
		home.handle(func() { home.level.Pause(true) })
		home.after(w.about(w.FaultEvery), func() { home.level.Pause(false) })
	case n.crew != nil:
		n.handle(func() { n.disturbSlot(fault == 6) })
	}
}

func (w *world) kill(n *node, patience time.Duration) {
	n.die()
	for _, other := range slices.Concat(w.brokers[1:], w.hosts) {
		if other == n || other.up.parent == n {
			other.up.sever(patience)
		}
	}
}

func (n *node) die() {
	n.dead = true
	for _, s := range n.slots {
		s.stop()
	}
}

// disturbSlot takes a slot from the job, as when another job needs it.
func (n *node) disturbSlot(politely bool) {
	names := slices.Sorted(maps.Keys(n.slots))
	if len(names) == 0 {
		return
	}
	name := names[n.rand.IntN(len(names))]
	if politely {
		n.crew.Dismiss(name, true)
		return
	}
	n.crew.Remove(name)
	n.replaceSlot(name)
}
