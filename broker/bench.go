package broker

import (
	"fmt"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
)

const (
	// A host sits a job out for firstBench, and twice as long each further time.
	firstBench, longestBench = 30 * time.Second, 16 * time.Minute
	// brokenAfter is the run of crashes that marks a host as broken, if others have no trouble.
	brokenAfter = 4
	// surelyBrokenAfter does so even if the others have yet to finish a leaf.
	surelyBrokenAfter = 32
)

// bench takes a child off a job for a while.
func (b *Broker) bench(j *job, p *post, why wire.Unfit) {
	why.Cause, why.Stderr = plain.Line(why.Cause, 1000), plain.Cut(why.Stderr, limit.Text)
	period := min(firstBench<<min(p.benchings, 10), longestBench)
	p.unfit, p.retryAt, p.benchings, p.crashes = &why, b.now()+period, p.benchings+1, 0
	if !p.child.lender {
		j.allot(p.child, wire.Allot{})
		b.counts.benched.Inc()
		b.config.Log.Warn("host benched", "host", p.child.name, "job", j.id, "for", period, "cause", why.Cause)
	}
}

// goesWell reports whether some child finishes the job's leaves without crashing.
func (j *job) goesWell() bool {
	for _, p := range j.posts {
		if p.sound && p.crashes == 0 && p.unfit == nil {
			return true
		}
	}
	return j.relay != nil && j.relay.demand.Well
}

// benchIfBroken benches nobody for a job that fails everywhere.
func (b *Broker) benchIfBroken(j *job, p *post) {
	run := brokenAfter
	if p.sound {
		run *= 3 // pinning down one guilty leaf takes several crashes
	}
	if !p.child.lender && (p.crashes >= run && j.goesWell() || p.crashes >= surelyBrokenAfter && !j.allCrashing()) {
		b.bench(j, p, wire.Unfit{Cause: fmt.Sprintf("its slots crashed %d times in a row, and other hosts' don't", p.crashes)})
	}
}

// unfit benches a child that can't start a job. A program that has started
// nowhere, and that every host blames, fails its job.
func (b *Broker) unfit(j *job, p *post, why wire.Unfit) {
	b.bench(j, p, why)
	hopeless := len(j.used) == 0 && (j.home == nil || j.home.Mark.Leaves == 0)
	if j.jury != nil && !p.child.lender {
		hopeless = hopeless && len(j.jurors) >= j.start.Spec.Verify.Quorum // one host's word isn't enough
	}
	for _, other := range j.posts {
		noHosts := other.child.lender && len(other.child.census) == 0
		hopeless = hopeless && (noHosts || other.unfit != nil && other.unfit.GuestsFault)
	}
	switch {
	case !hopeless:
		b.rebalance()
	case j.home != nil:
		b.end(j, "failed", &lease.Failure{Index: -1, Host: p.child.name, Stderr: p.unfit.Stderr,
			Cause: "the program ended in its slot before it reached client.Main (" + p.unfit.Cause +
				"); code before Main runs in every slot, with no files, network, arguments or environment, so move that work into Main's function"})
	case j.relay.up != nil:
		j.relay.up.out.Put(wire.FromHost{Job: j.id, Unfit: p.unfit})
	}
}

// crashesForever ends a job that crashes again and again without a leaf being
// found guilty, as when Split has no end and memory runs out a little deeper each time.
func (b *Broker) crashesForever(j *job, u *lease.Update) bool {
	const spare, perSlot = 12, 8
	if u.Yield.Leaves > 0 {
		j.crashes = 0
	}
	if !u.Crashed() {
		return false
	}
	if x := j.home.exchange; x != nil {
		x.Crashed(u.Tree[0].Trouble.Last)
		b.serveRanks(j)
		return j.ended
	}
	// With one bad host among good ones that have long leaves, most hosts aren't crashing.
	if j.crashes++; j.crashes < spare+perSlot*b.usageOf(j).Slots || !j.allCrashing() {
		return false
	}
	last := u.Tree[0].Trouble.Last
	last.Cause = fmt.Sprintf("slots crashed %d times with no leaf finished; make sure that Split returns no parts for a leaf. The last time, %s", j.crashes, last.Cause)
	b.flush(j)
	if !j.ended {
		b.end(j, "failed", &last)
	}
	return true
}

// allCrashing reports whether every child that has work has crashed since its last leaf.
func (j *job) allCrashing() bool {
	for id, p := range j.posts {
		if held, _ := j.load(id); held > 0 && p.crashes == 0 {
			return false
		}
	}
	return true
}
