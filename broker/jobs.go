package broker

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/lease"
	"github.com/javelin/javelin/internal/limit"
	"github.com/javelin/javelin/internal/link"
	"github.com/javelin/javelin/internal/plain"
	"github.com/javelin/javelin/internal/wire"
)

const (
	maxJobs = 256
	// maxJobSize bounds a job's ledger and its undelivered results.
	maxJobSize = 1 << 30
	// benchedFor is how long a host that couldn't start a job's slots is left out of it.
	benchedFor = 30 * time.Second
)

func (b *Broker) job(id wire.JobID) *job {
	if i := slices.IndexFunc(b.jobs, func(j *job) bool { return j.id == id }); i >= 0 {
		return b.jobs[i]
	}
	return nil
}

func (b *Broker) openJob(c *client, open *wire.Open, out *link.Outbox[wire.ToClient]) (*job, *wire.Refusal) {
	j := b.job(open.ID)
	switch {
	case j != nil && j.owner != c.id:
		return nil, b.refuse("owner", true, "that job is another client's")
	case j != nil:
	case open.Resume:
		return nil, b.refuse("lost", true, "the broker no longer has the job: it was restarted, or this client was away for over %v; run the program again", b.config.Grace)
	case len(b.jobs) >= maxJobs:
		return nil, b.refuse("jobs", true, "the broker is running its limit of %d jobs; try again later", maxJobs)
	case plain.Line(string(open.ID), 32) != string(open.ID):
		return nil, b.refuse("frame", true, "a job's id is up to 32 plain characters")
	default:
		j = &job{
			id: open.ID, owner: c.id, run: c.run, client: c.name, program: c.program, spec: open.Spec,
			guests: map[string]*storedGuest{}, began: b.now(),
			level: deque.NewHome(open.Spec.Policy, rand.Uint64()), posts: map[string]*post{}, used: map[string]bool{},
		}
		b.jobs = append(b.jobs, j)
		b.config.Log.Debug("job started", "job", j.id, "program", j.program, "client", j.client)
	}
	j.adoptGuests(c)
	j.attach(out, open.Received)
	b.rebalance()
	// The client learns from this that the job is here.
	out.Put(wire.ToClient{Progress: new(b.progressOf(j))})
	b.flush(j)
	return j, nil
}

// flush carries out what follows from a job's latest events.
func (b *Broker) flush(j *job) {
	if !j.ended {
		b.advance(j)
	}
	j.deliver(j.level.Stats().Backlog)
}

func (b *Broker) advance(j *job) {
	j.level.Pause(j.paused())
	effects := j.level.Flush(b.now())
	for _, o := range effects.Orders {
		j.posts[o.Child].host.out.Put(wire.ToHost{Job: j.id, Order: &o.Order})
	}
	stats := j.level.Stats()
	b.counts.countWork(j, effects.Yield.Leaves, stats)
	j.progress.Leaves += effects.Yield.Leaves
	j.progress.Share += effects.Yield.Share
	j.progress.Steals, j.progress.Requeued = stats.Steals, stats.Requeued
	if effects.Yield.Streamed() > 0 {
		j.queue(effects.Yield)
	}
	if effects.Result != nil {
		j.result = effects.Result
	}
	switch {
	case effects.Yield.Fatal != nil:
		b.end(j, effects.Yield.Fatal)
	case stats.Roots == 0 && j.sealed:
		b.end(j, nil)
	case stats.Size+j.undelivered > maxJobSize:
		b.end(j, &lease.Failure{Index: -1, Cause: fmt.Sprintf(
			"the job's open pieces and waiting results take over %s on the broker; use smaller pieces and results", limit.MiB(maxJobSize))})
	}
}

// end queues a job's last delivery. The job stays until its client has that.
func (b *Broker) end(j *job, fatal *lease.Failure) {
	outcome := "done"
	if fatal != nil {
		outcome = "failed"
	}
	if j.dropped > 0 && j.out != nil {
		j.out.Put(wire.ToClient{Printed: &wire.Printed{Dropped: j.dropped}})
	}
	j.queue(lease.Yield{}).End = &wire.End{Result: j.result, Fatal: fatal, Progress: b.progressOf(j)}
	b.stop(j, outcome)
}

// stop frees a job's slots and its ledger.
func (b *Broker) stop(j *job, outcome string) {
	j.ended = true
	for _, p := range j.posts {
		p.host.out.Put(wire.ToHost{Job: j.id, End: true})
	}
	clear(j.posts)
	releaseAll(j.guests)
	j.level = deque.NewHome(j.spec.Policy, 0)
	b.counts.jobs.WithLabelValues(outcome).Inc()
	b.config.Log.Debug("job ended", "job", j.id, "outcome", outcome)
	b.rebalance()
}

// forget removes a job. The outcome counts only if it was still running.
func (b *Broker) forget(j *job, outcome string) {
	if !j.ended {
		b.stop(j, outcome)
	}
	j.out = nil
	b.jobs = slices.DeleteFunc(b.jobs, func(other *job) bool { return other == j })
}

// bench takes a host off a job that it can't start. A program that has started
// nowhere, and that every host blames, fails its job.
func (b *Broker) bench(j *job, p *post, why wire.Unfit) {
	why.Cause, why.Stderr = plain.Line(why.Cause, 1000), plain.Cut(why.Stderr, limit.Text)
	p.unfit, p.retryAt = &why, b.now()+benchedFor
	j.allot(p.host, wire.Allot{})
	b.config.Log.Warn("a host can't run a job", "host", p.host.name, "job", j.id, "cause", why.Cause)
	hopeless := j.progress.Leaves == 0
	for _, other := range j.posts {
		hopeless = hopeless && other.unfit != nil && other.unfit.GuestsFault
	}
	if !hopeless {
		b.rebalance()
		return
	}
	b.end(j, &lease.Failure{Index: -1, Host: p.host.name, Stderr: why.Stderr, Cause: "the program ended in its slot before it reached client.Main (" + why.Cause +
		"); code before Main runs in every slot, with no files, network, arguments or environment, so move that work into Main's function"})
	b.flush(j)
}

func (b *Broker) tick() {
	for _, j := range slices.Clone(b.jobs) {
		if j.out == nil && b.now()-j.awaySince > b.config.Grace {
			b.config.Log.Info("a job's client didn't come back", "job", j.id, "client", j.client)
			b.forget(j, "abandoned")
			continue
		}
		b.flush(j)
		j.observe(b.now())
	}
	b.rebalance()
	for _, j := range b.jobs {
		if j.out != nil && !j.ended {
			j.out.Offer(wire.ToClient{Progress: new(b.progressOf(j))}, 64, limit.Printed)
		}
	}
}
