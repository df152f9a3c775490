package dispatch

import (
	"fmt"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
)

const (
	// A host sits a job out for firstBench, and twice as long each further time.
	firstBench   = 30 * time.Second
	longestBench = 16 * time.Minute
	// brokenAfter is the run of crashes that marks a host as broken, if others have no trouble.
	brokenAfter = 4
	// surelyBrokenAfter does so even if the others have yet to finish a leaf.
	surelyBrokenAfter = 32
	// restFor is long enough for a job to get its turn on another host.
	restFor = 3 * time.Second
)

// bench takes a child off its job for a while. A lending broker benches its own hosts, so for one this is only a note.
func (p *part) bench(why wire.Unfit) {
	why.Cause = plain.Line(why.Cause, 1000)
	why.Stderr = plain.Cut(why.Stderr, limit.Text)
	period := min(firstBench<<min(p.benchings, 10), longestBench)
	p.unfit = &why
	p.retryAt = p.job.d.now() + period
	p.benchings++
	p.crashes = 0
	p.recount()
	if !p.child.Lends {
		p.job.d.effects.Counts.Benched++
		p.job.d.config.Log.Warn("host benched", "host", p.child.Name, "job", p.job.id, "for", period, "cause", why.Cause)
	}
}

func (p *part) endBenchIfDue() {
	if p.unfit != nil && p.job.d.now() >= p.retryAt {
		p.unfit = nil
		p.recount()
	}
}

// rest has a host leave its slots to other jobs for a moment, if there are any.
func (j *job) rest(id string) {
	p := j.hosts.Get(j.d.hosts.Get(id))
	if p != nil && len(j.d.running) > 1 {
		p.restUntil = j.d.now() + restFor
		p.review()
	}
}

// review benches a host that is broken, and keeps the job off it for as long as it is benched or rests.
func (p *hostPart) review() {
	if p.isBroken() {
		p.bench(wire.Unfit{Cause: fmt.Sprintf("its slots crashed %d times in a row, and other hosts' don't", p.crashes)})
	}
	p.setBarred(p.unfit != nil || p.job.d.now() < p.restUntil)
	if p.barred || p.crashes > 0 {
		p.job.troubled.Add(p)
	} else {
		p.job.troubled.Delete(p)
	}
}

func (p *hostPart) setBarred(barred bool) {
	if barred != p.barred {
		p.barred = barred
		p.job.d.slots.Bar(p.job.placed, p.host.placed, barred)
		p.job.d.mustDivide = true
	}
}

// isBroken is false for every host in a job that crashes everywhere.
func (p *hostPart) isBroken() bool {
	run := brokenAfter
	if p.sound {
		run *= 3 // pinning down one guilty leaf takes several crashes
	}
	return p.crashes >= run && p.job.goesWell() || p.crashes >= surelyBrokenAfter && !p.job.allCrashing()
}

func (j *job) reviewTroubled() {
	for _, p := range slices.Clone(j.troubled.Keys()) {
		p.endBenchIfDue()
		p.review()
	}
	for _, p := range j.lenders.Values() {
		p.endBenchIfDue()
	}
}

// goesWell reports whether some child, here or elsewhere, finishes the job's leaves without crashing.
func (j *job) goesWell() bool { return j.well > 0 || j.role.demand().Well }

// allCrashing reports whether every child that has work has crashed since its last leaf.
func (j *job) allCrashing() bool {
	for _, p := range j.hosts.Values() {
		if held, _ := p.load(); held > 0 && p.crashes == 0 {
			return false
		}
	}
	for _, p := range j.lenders.Values() {
		if held, _ := j.kind.Load(p.child.ID, 0); held > 0 && p.crashes == 0 {
			return false
		}
	}
	return true
}

// checkCanStart runs when a child says that it is unfit. It gives up on a program that has started nowhere,
// and that every host blames.
func (j *job) checkCanStart(last *part) {
	if len(j.used) > 0 {
		return
	}
	blamesGuest := func(p *part) bool { return p.unfit != nil && p.unfit.GuestsFault }
	for _, p := range j.hosts.Values() {
		if !blamesGuest(&p.part) {
			return
		}
	}
	for _, p := range j.lenders.Values() {
		if !blamesGuest(&p.part) && !p.lender.census.Empty() {
			return
		}
	}
	j.role.cantStart(last)
}

// unfitReason names a child that can't run the job, if there is one.
func (j *job) unfitReason() string {
	word := func(p *part) string { return fmt.Sprintf("%s can't run the job: %s", p.child.Name, p.unfit.Cause) }
	for _, p := range j.troubled.Keys() {
		if p.unfit != nil {
			return word(&p.part)
		}
	}
	for _, p := range j.lenders.Values() {
		if p.unfit != nil {
			return word(&p.part)
		}
	}
	return ""
}
