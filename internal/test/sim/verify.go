package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/dispatch"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/membership"
	"github.com/javelin/javelin/internal/protocol/wire"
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

func (w *world) isLiar(name string) bool {
	return slices.ContainsFunc(w.hosts[:w.Verify.Liars], func(h *host) bool { return h.name == name })
}

// lies reports whether this step is one on which s tells such a lie about a piece.
func (s *slot) lies(piece Span, kind Lie) bool {
	w := s.host.world
	v := &w.Verify
	mayLie := piece.Job == 0 && s.host.place < v.Liars && v.Lies&kind != 0 && w.elapsed() >= v.Honest
	if !mayLie || w.rand.Float64() >= v.Rate {
		return false
	}
	w.outcome.Lies++
	return true
}

// splitter draws a piece's parts: differently each time, unless the job is verified.
func (p *program) splitter(piece Span) *rand.Rand {
	if p.spec.Verify == nil {
		return p.w.rand
	}
	return rand.New(rand.NewPCG(uint64(piece.Lo), uint64(piece.Hi)))
}

// tamper returns a leaf's result as its host reports it.
func (s *slot) tamper(result Span) (Span, error) {
	switch w := s.host.world; {
	case s.lies(result, WrongLeaves):
		result.Primes += s.mark()
	case s.lies(result, UnjoinableLeaves):
		result.Hi += s.mark()
	case s.lies(result, InventedErrors):
		return Span{}, fmt.Errorf("error %d", s.mark())
	case s.lies(result, InventedCrashes):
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

// records is the brokers' book of the checks that hosts have passed.
type records struct {
	// start is every host's record when the run begins.
	start  int
	passed map[string]int
	// credited is the time of all hosts' credit.
	credited time.Duration
}

func (r *records) Add(credits []lease.Credit) {
	for _, credit := range credits {
		r.credited += credit.Busy
	}
}

func (r *records) Pass(id, _ string)     { r.passed[id]++ }
func (r *records) Distrust(id, _ string) { r.passed[id] = -r.start }
func (r *records) Record(id string) int  { return r.start + r.passed[id] }

func (w *world) countClaim(host string, report *lease.Report) {
	if report != nil && report.Update != nil && w.elapsed() >= w.Verify.Honest && w.isLiar(host) {
		w.outcome.Pieces++
	}
}

// noteVerdict sees from what a client is told when a liar is first found out.
func (w *world) noteVerdict(msg wire.ToClient) {
	if !w.outcome.Found && (w.isLiar(msg.Outvoted) || w.isLiar(msg.Caught)) {
		w.outcome.Found = true
		w.outcome.FirstFound = w.elapsed()
		w.outcome.LiesUnfound = w.outcome.Lies
	}
}

// ban does what the network's roster does: it tells every broker, and cuts the host off.
func (w *world) ban(ban dispatch.Ban) {
	if w.verdicts.Stands(ban.Host, true) != ban.Lifted {
		return // it is no news
	}
	verdict := membership.Verdict{Member: ban.Host, Ban: true, Lifted: ban.Lifted}
	w.verdicts = w.verdicts.With(w.verdicts.Dated(verdict, time.Unix(0, int64(w.now))))
	for _, s := range w.sites {
		b := s.broker
		b.after(w.Tick, func() { b.core.Enforce(w.verdicts) })
	}

	change := 1
	if ban.Lifted {
		change = -1
	} else {
		w.hosts[slices.IndexFunc(w.hosts, func(h *host) bool { return h.name == ban.Host })].cutOff(w.Tick)
	}
	if w.outcome.FirstCaught == 0 {
		w.outcome.FirstCaught = w.elapsed()
	}
	if w.isLiar(ban.Host) {
		w.outcome.Caught += change
	} else {
		w.outcome.Wronged += change
	}
}
