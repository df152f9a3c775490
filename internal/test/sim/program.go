package sim

import (
	"errors"
	"fmt"

	"github.com/javelin/javelin/internal/home"
	"github.com/javelin/javelin/internal/mirror"
	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/guest"
)

// program is a researcher's job, through all the runs that it takes to get its results.
type program struct {
	Job
	w      *world
	number int
	kind   *guest.Kind[Span, Span]
	spec   wire.Spec
	// site is where its job was last opened.
	site *site
	// run is the current one, and nil before the first.
	run   *run
	ended bool

	// mayBeLost says that a fault has struck which no design could survive, so that the run may end in an error.
	mayBeLost bool
	// hasMoved says that its job has been carried to a home.
	hasMoved bool
	// cancelled says that the operator has cancelled its job.
	cancelled bool
	campaign  campaign
}

func (w *world) newProgram(number int, job Job) *program {
	p := &program{Job: job, w: w, number: number, site: w.sites[0]}
	w.fail(p.describe())
	w.at(w.began+job.StartAt, p.start)
	if job.CancelAt > 0 {
		w.at(w.began+job.CancelAt, p.cancel)
	}
	return p
}

func (p *program) describe() (err error) {
	p.kind, err = guest.Lookup[Span]()
	if err != nil {
		return err
	}
	p.spec = wire.Spec{Job: p.kind.Job(p.Mode), Policy: p.Policy, Memory: p.Memory, OneClass: p.OnePlatform}
	p.spec.Job.Flags = spec.Settings{TellsItems: p.Named && p.Mode == guest.Map}.Flags()
	if v := p.verify(); v.Quorum > 0 {
		p.spec.Job.Verified = true
		p.spec.Verify = &wire.Verify{Quorum: v.Quorum, Spot: v.Spot}
	}
	if p.Tree.Shares {
		p.spec.Job.Resources, err = declare()
	}
	return err
}

func (p *program) verify() Verify {
	if p.number > 0 {
		return Verify{}
	}
	return p.w.Verify
}

// countsPrimes reports whether the job has an answer that a host could lie about.
func (p *program) countsPrimes() bool { return p.verify() != Verify{} }

// roots returns the job's encoded batches of roots.
func (p *program) roots() (batches [][]byte) {
	roots := []Span{{Job: p.number, Lo: 1, Hi: p.Tree.Leaves + 1}}
	if p.Mode == guest.Map {
		roots = nil
		for leaf := range p.Tree.Leaves {
			roots = append(roots, Span{Job: p.number, Lo: leaf + 1, Hi: leaf + 2})
		}
	}
	for first := 0; first < len(roots); {
		batch, n, err := p.kind.Batch(roots, first, 1+len(roots)/p.Tree.Width)
		if err != nil {
			p.w.fail(err)
			return nil
		}
		batches = append(batches, batch)
		first += n
	}
	return batches
}

// restart kills the program, and runs it again as its researcher would, once its last messages are gone.
func (p *program) restart() {
	w := p.w
	p.run.kill(w.FaultEvery)
	w.in(2*(w.FaultEvery+w.Delay), p.start)
}

// stopAndRestart has the program leave its job, as by an error in its loop, and then run again.
func (p *program) stopAndRestart() {
	w := p.w
	w.outcome.Stops++
	p.run.leave(mirror.Cancelled)
	w.in(2*(w.FaultEvery+w.Delay), p.start)
}

func (p *program) finish(err error) {
	if err != nil {
		p.w.fail(fmt.Errorf("job %d: %w", p.number, err))
	}
	p.ended = true
	p.w.unfinished--
	if p.number == 0 {
		p.w.outcome.Elapsed = p.w.elapsed()
		p.w.outcome.Answer = p.run.results.primes
	}
}

// giveUp takes an error that has ended a run. Unless a fault excuses it, it ends the simulation too.
func (p *program) giveUp(err error) {
	refusal, isRefusal := errors.AsType[*wire.Refusal](err)
	switch {
	case p.cancelled && isRefusal && refusal.Reason == home.Cancelled:
		p.w.outcome.Cancels++
		p.finish(nil)
	case p.mayBeLost && !p.startsOverByItself() || p.cancelled:
		p.w.outcome.StartsOver++
		p.start()
	default:
		p.finish(err)
	}
}

// startsOverByItself is true of a job that no fault excuses from finishing in the same run.
func (p *program) startsOverByItself() bool { return p.Pool && !p.Tree.Shares }

// cancel is `javelin cancel`, tried until the job's home is there to answer.
func (p *program) cancel() {
	b, s := p.site.broker, p.site
	if b.dead {
		p.w.in(p.w.FaultEvery, p.cancel)
		return
	}
	b.handle(func() {
		id := p.run.job.ID()
		if b.core.Home().Job(id) == nil {
			return
		}
		p.cancelled = true
		p.campaign.damaged = true
		b.core.Home().Cancel(id, "operator", true, func(refusal *wire.Refusal) {
			// Without its tombstone the job can come back with its client, which is no restart's doing.
			if refusal == nil && (p.ended || s.disk.Has(string(id))) {
				s.cancelled = append(s.cancelled, id)
			}
		})
	})
}

// observe measures the first job at its home, after each of a broker's events.
func (p *program) observe(b *broker) {
	if p.run == nil {
		return
	}
	j := b.core.Home().Job(p.run.job.ID())
	if j == nil {
		return
	}
	o := &p.w.outcome
	o.Doubtful = o.Doubtful || j.Mark.Doubt != ""
	if j.Ledger != nil {
		o.PeakLedger = max(o.PeakLedger, j.Ledger.Stats().Size)
	}
}
