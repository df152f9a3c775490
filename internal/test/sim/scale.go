package sim

import (
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/protocol/lease"
)

const (
	hostsPerBroker = 5000
	// A silent host is noticed, and its replacement at work, after about this long.
	replacedAfter = 10 * time.Second

	// A report is charged as one message for each nodesPerMessage nodes, and a handshake as joinWeight.
	nodesPerMessage = 4
	joinWeight      = 50
)

// Volunteers describes a Run that would take length on a perfect network: one-slot
// hosts whose speeds differ tenfold, at 50 ms round trip, on as few brokers as hold them.
func Volunteers(hosts int, length, leaf time.Duration, policy deque.Policy) Config {
	return Config{
		Seed:        1,
		Policy:      policy,
		Tree:        Tree{Leaves: hosts * int(length/leaf), Width: 4, Leaf: leaf},
		Hosts:       hosts,
		Slots:       1,
		Secondaries: (hosts - 1) / hostsPerBroker,
		Delay:       25 * time.Millisecond,
		Spread:      10,
	}
}

// Efficiency is the time that the job would take on a perfect network, over the time that it took.
func (c Config) Efficiency(o Outcome) float64 {
	return float64(c.Tree.Leaves) * c.Tree.Leaf.Seconds() / float64(c.Hosts*c.Slots) / o.Elapsed.Seconds()
}

// speed has a mean of 1 over all places.
func (c *Config) speed(place int) float64 {
	return (1 + (c.Spread-1)*(float64(place)+0.5)/float64(c.Hosts)) / ((1 + c.Spread) / 2)
}

func weigh(r *lease.Report) int {
	if r == nil || r.Update == nil {
		return 1
	}
	return max(1, (len(r.Update.Tree)+nodesPerMessage-1)/nodesPerMessage)
}

func (w *world) churnLater() {
	if w.Churn == 0 {
		return
	}
	gap := time.Duration(w.rand.ExpFloat64() * float64(time.Minute) / w.Churn / float64(w.Hosts))
	w.in(gap, func() {
		if h := w.hosts[w.rand.IntN(w.Hosts)]; !h.dead {
			h.die()
			h.cutOff(replacedAfter)
			w.in(w.about(replacedAfter), func() { w.hosts[h.place] = w.startHost(w.newName("host"), h.place) })
		}
		w.churnLater()
	})
}
