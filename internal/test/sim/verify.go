package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/jobkind/verify"
	"github.com/javelin/javelin/internal/protocol/lease"
)

// Lie is a way to cheat. Liars act alone, so no two tell the same one.
type Lie int

// The lies.
const (
	WrongLeaves Lie = 1 << iota
	WrongJoins
	ForgedSplits
	InventedErrors
	InventedCrashes
	// UnjoinableLeaves make Join fail, on whichever host runs that.
	UnjoinableLeaves
	AllLies = 1<<iota - 1
)

// Verify describes a verified job, and its first hosts, which lie.
type Verify struct {
	Quorum int // zero for a job that isn't verified
	Spot   bool
	Hold   time.Duration
	Record int // of each host, at the start

	Liars int
	Lies  Lie
	// Rate is the share of their steps on which they lie, from Honest on.
	Rate   float64
	Honest time.Duration
	// Fickle is the share of leaves that give another result, on any host.
	Fickle float64
	// UntilCaught ends the run when a host is.
	UntilCaught bool
}

// Verdicts is what verification came to.
type Verdicts struct {
	// Caught are liars, and Wronged honest hosts, that are banned at the end.
	Caught, Wronged int
	// Lies counts those that were told, and Pieces the liars' claims.
	Lies, Pieces int
	// Found says that a liar was outvoted, first at FirstFound and after LiesUnfound.
	Found                   bool
	FirstFound, FirstCaught time.Duration
	LiesUnfound             int
	Doubtful                bool
}

func (w *world) isLiar(host string) bool {
	i := slices.IndexFunc(w.hosts, func(n *node) bool { return n.name == host })
	return i >= 0 && w.hosts[i].place < w.Verify.Liars
}

// lies reports whether this step is one on which s tells such a lie.
func (s *slot) lies(kind Lie) bool {
	w := s.host.world
	if v := w.Verify; s.host.place >= v.Liars || v.Lies&kind == 0 || w.now < v.Honest || w.rand.Float64() >= v.Rate {
		return false
	}
	w.outcome.Lies++
	return true
}

// splitter draws a piece's parts: differently each time, unless the job is verified.
func (w *world) splitter(p Span) *rand.Rand {
	if w.Verify.Quorum == 0 {
		return w.rand
	}
	return rand.New(rand.NewPCG(uint64(p.Lo), uint64(p.Hi)))
}

// tamper returns a leaf's result as its host reports it.
func (s *slot) tamper(result Span) (Span, error) {
	switch w := s.host.world; {
	case s.lies(WrongLeaves):
		result.Primes += s.mark()
	case s.lies(UnjoinableLeaves):
		result.Hi += s.mark()
	case s.lies(InventedErrors):
		return Span{}, fmt.Errorf("error %d", s.mark())
	case s.lies(InventedCrashes):
		s.crashed = true
	case w.Verify.Fickle > 0 && w.rand.Float64() < w.Verify.Fickle:
		result.Primes++
	}
	return result, nil
}

// mark makes a host's lies its own, however many of them add up.
func (s *slot) mark() int { return 1 << (20 + s.host.place%2*20) * (1 + s.host.place*1021) }

// numbersInLeaf gives a verified job an answer that is published.
const numbersInLeaf = 100

func primesIn(leaf int) (n int) {
	for x := max((leaf-1)*numbersInLeaf, 2); x < leaf*numbersInLeaf; x++ {
		d := 2
		for d*d <= x && x%d != 0 {
			d++
		}
		if d*d > x {
			n++
		}
	}
	return n
}

func (n *node) seatJury() {
	v := n.Verify
	record := func(host string) int { return v.Record + n.records[host] }
	n.jury = verify.New(verify.Config{Quorum: v.Quorum, Spot: v.Spot, Hold: v.Hold, Record: record}, n.level, n.rand.Uint64(), n.now)
	var tick func()
	tick = func() { n.after(max(verify.ReviewEvery, n.Tree.Leaf/4), tick) }
	tick()
}

func (n *node) attach(child string) {
	if n.jury == nil {
		n.level.AttachRelay(child)
	} else if !n.banned[child] {
		n.jury.Attach(verify.Host{ID: child, Name: child})
	}
}

func (n *node) hear(child string, r lease.Report) error {
	if n.jury == nil {
		return n.level.Report(child, r)
	}
	if r.Update != nil && n.now >= n.Verify.Honest && n.isLiar(child) {
		n.outcome.Pieces++
	}
	return n.jury.Report(child, r)
}

// decide flushes the node's level and, before that, its jury.
func (n *node) decide() deque.Effects {
	if n.jury == nil {
		return n.level.Flush(n.now + n.skew)
	}
	e := n.jury.Flush(n.now)
	for _, h := range e.Passed {
		n.records[h.ID]++
	}
	for _, h := range e.Distrusted {
		n.records[h.ID] = -n.Verify.Record
	}
	for _, h := range slices.Concat(e.Outvoted, e.Caught) {
		if !n.outcome.Found && n.isLiar(h.ID) {
			n.outcome.Found, n.outcome.FirstFound, n.outcome.LiesUnfound = true, n.now, n.outcome.Lies
		}
	}
	for _, h := range e.Caught {
		if n.banned[h.ID] = true; n.outcome.FirstCaught == 0 {
			n.outcome.FirstCaught = n.now
		}
		if n.isLiar(h.ID) {
			n.outcome.Caught++
		} else {
			n.outcome.Wronged++
		}
	}
	if len(e.Pardoned) > 0 {
		n.outcome.Caught, n.outcome.Wronged = 0, 0
	}
	n.outcome.Doubtful = n.outcome.Doubtful || e.Doubt != ""
	if e.Fatal != nil {
		n.fail(fmt.Errorf("the jury ended the job: %s", e.Fatal.Cause))
	}
	effects := n.level.Flush(n.now)
	effects.Orders = e.Orders
	return effects
}
