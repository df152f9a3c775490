// Package sim runs jobs on a simulated network, in simulated time.
//
// All decisions are the product's own: each broker is a dispatch.Dispatcher, each host a schedule.Scheduler with
// real guests, and each client a mirror.Job. Only the links, the disks, the clocks and the processes are simulated.
// They and their faults are drawn from one seed, so a run can be repeated exactly.
package sim

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/dispatch"
	"github.com/javelin/javelin/internal/protocol/membership"
)

// longestQuiet is longer than anything waits that only a broker's tick brings on, such as the end of a bench.
const longestQuiet = 30 * time.Minute

// world is one run.
type world struct {
	Config
	timeline
	rand    *rand.Rand
	err     error
	outcome Outcome
	// began is when the first job started. The network is up by then.
	began time.Duration

	// sites has the primaries first.
	sites    []*site
	hosts    []*host
	programs []*program
	// unfinished counts the programs that have yet to end.
	unfinished int
	// names numbers the hosts and the runs of programs.
	names int

	records  records
	verdicts membership.Verdicts
}

// Run simulates the jobs, and fails unless each ends with exactly the right results.
func Run(c Config) (Outcome, error) {
	c.Tick = cmp.Or(c.Tick, dispatch.TickEvery)
	w := &world{Config: c, rand: rand.New(rand.NewPCG(c.Seed, 2))}
	w.records = records{start: c.Verify.Record, passed: map[string]int{}}
	w.build()

	w.runToEnd()

	w.stopSlots()
	w.outcome.Credited = w.records.credited
	w.outcome.Leaves = c.Tree.Leaves
	w.outcome.HomeBusy = w.sites[0].broker.spent
	if w.err != nil {
		return w.outcome, fmt.Errorf("seed %d, at %v: %w\n%+v", c.Seed, w.elapsed(), w.err, c)
	}
	return w.outcome, nil
}

func (w *world) build() {
	w.began = 2*dispatch.TickEvery + 20*w.Delay + time.Duration(w.Hosts)*w.MessageCost
	for i := range 1 + w.Spares + w.Secondaries {
		w.sites = append(w.sites, w.newSite(i))
	}
	for i, job := range w.jobs() {
		w.programs = append(w.programs, w.newProgram(i, job))
	}
	w.unfinished = len(w.programs)
	for _, s := range w.sites {
		s.start()
	}
	for place := range w.Hosts {
		w.hosts = append(w.hosts, w.startHost(w.newName("host"), place))
	}
	w.at(w.began, func() {
		w.strikeLater(w.Faults)
		w.churnLater()
		w.beginHabits()
		if w.script != nil {
			w.script(w)
		}
	})
}

func (w *world) runToEnd() {
	// This is far above what any run needs, and ends one that is stuck in a loop.
	mostEvents := 5_000_000 + 100*w.Tree.Leaves + 10_000*w.Hosts*int(w.Tree.Leaf/time.Hour)
	for n := 0; w.err == nil && w.unfinished > 0; n++ {
		if n == mostEvents || w.quietFor() > longestQuiet {
			w.fail(w.describeHang())
			return
		}
		if w.Verify.UntilCaught && w.outcome.Caught > 0 {
			return
		}
		w.runNext()
	}
}

func (w *world) describeHang() error {
	stuck := w.programs[slices.IndexFunc(w.programs, func(p *program) bool { return !p.ended })]
	if stuck.run == nil {
		return errors.New("the network hangs")
	}
	return fmt.Errorf("job %d hangs, and is told %q", stuck.number, stuck.run.waiting)
}

func (w *world) elapsed() time.Duration { return w.now - w.began }

func (w *world) primaries() []*site { return w.sites[:1+w.Spares] }

func (w *world) newName(kind string) string {
	w.names++
	return fmt.Sprint(kind, w.names)
}

func (w *world) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

// about returns a duration between half of d and one and a half times d.
func (w *world) about(d time.Duration) time.Duration {
	return d/2 + time.Duration(w.rand.Int64N(int64(d)+1))
}

func (w *world) stopSlots() {
	for _, h := range w.hosts {
		h.die()
	}
}
