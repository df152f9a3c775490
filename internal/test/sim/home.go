package sim

import (
	"fmt"
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/jobkind/resources"
	"github.com/javelin/javelin/internal/protocol/lease"
)

const (
	diskDelay = 5 * time.Millisecond
	// reservedFor is how long a restarted home waits for its children.
	reservedFor = 10 * time.Second
)

// commit is one write to the home's journal, which then goes to the client.
type commit struct {
	deque.Effects
	offers []lease.Offer
	last   bool
}

// journal is what outlasts the home, and its link to the client.
type journal struct {
	snapshot []lease.Node
	commits  []commit // since the job began
	first    int      // the first that is not in the snapshot
	disk     time.Duration
	toClient *lane
	moved    bool // so it lacks the results from before
}

func (w *world) startHome(level *deque.Level, snapshot []lease.Node) {
	home := &node{world: w, name: "home", level: level, links: map[string]*link{}, routes: resources.NewRelay(w.client.job.Resources)}
	if w.brokers[0] = home; w.Tree.Shares {
		home.keepResources()
	}
	level.Flush(w.now) // its changes so far are in the snapshot
	w.journal.snapshot, w.journal.first = snapshot, len(w.journal.commits)
	for _, name := range level.Reserve() {
		home.after(reservedFor, func() {
			if home.links[name] == nil {
				level.Detach(name)
			}
		})
	}
	if w.Verify.Quorum > 0 {
		home.seatJury()
	}
	w.attachClient()
}

// commit writes a flush's effects to disk, and only then acknowledges and delivers them.
func (n *node) commit(c commit, acks []func()) {
	stats := n.level.Stats()
	n.outcome.PeakLedger = max(n.outcome.PeakLedger, stats.Size)
	if stats.Roots == 0 && stats.Size != 0 {
		n.fail(fmt.Errorf("the finished ledger still holds %d bytes", stats.Size))
	}
	if len(c.Changes)+len(acks) == 0 || n.over {
		return
	}
	n.over = stats.Roots == 0 || c.Yield.Fatal != nil
	c.last = n.over
	j := &n.journal
	j.disk = max(j.disk, n.now+n.about(diskDelay))
	n.at(j.disk, func() {
		if n.dead {
			return
		}
		if n.Faults > 0 { // or else nothing will read it
			j.commits = append(j.commits, c)
		}
		for _, ack := range acks {
			ack()
		}
		n.toClient(func() error { return n.client.receive(c, true) })
	})
}

func (w *world) toClient(deliver func() error) {
	on := w.journal.toClient
	on.free = max(on.free, w.now+w.about(w.Delay))
	w.at(on.free, func() {
		if !on.cut && !w.client.ended {
			w.fail(deliver())
		}
	})
}

// recover reads the journal.
func (w *world) recover() *deque.Level {
	level := deque.NewHome(w.Policy, w.rand.Uint64())
	w.fail(level.Restore(w.journal.snapshot))
	for _, c := range w.journal.commits[w.journal.first:] {
		for i := 0; !c.last && i < len(c.Changes); i++ {
			w.fail(level.Replay(c.Changes[i]))
		}
	}
	return level
}

// attachClient starts a link: the results that the client lacks, and then a new mirror.
func (w *world) attachClient() {
	if w.journal.toClient != nil {
		w.journal.toClient.cut = true
	}
	w.journal.toClient = &lane{}
	for _, c := range w.journal.commits[w.client.received:] {
		w.toClient(func() error { return w.client.receive(c, false) })
	}
	snapshot := w.recover().Snapshot()
	w.toClient(func() error {
		w.client.mirror = deque.NewHome(w.Policy, w.rand.Uint64())
		return w.client.mirror.Restore(snapshot)
	})
}

// strikeHome kills the home, or its client.
func (w *world) strikeHome() {
	home := w.brokers[0]
	fault := w.rand.IntN(4)
	switch {
	case home.dead:
	case fault == 0:
		w.attachClient()
	case fault == 1 && !w.journal.moved: // a named job's client starts again from nothing
		w.client.forget()
		w.attachClient()
	default:
		w.journal.toClient.cut = true
		w.kill(home, w.about(w.FaultEvery))
		w.at(w.now+w.about(w.FaultEvery), func() { w.replaceHome(fault == 2) })
	}
}

// replaceHome restarts the home from its journal, or starts another from the client's mirror.
func (w *world) replaceHome(move bool) {
	if !move || w.Tree.Shares || w.client.mirror == nil {
		w.outcome.Restarts++
		level := w.recover()
		w.startHome(level, level.Snapshot())
		w.brokers[0].over = len(w.journal.commits) > 0 && w.journal.commits[len(w.journal.commits)-1].last
		return
	}
	w.outcome.Moves++
	level, snapshot := deque.NewHome(w.Policy, w.rand.Uint64()), w.client.mirror.Snapshot()
	w.fail(level.Restore(snapshot))
	w.journal.commits, w.journal.moved = w.journal.commits[:w.client.received], true
	w.startHome(level, snapshot)
}
