package broker

import (
	"math/rand/v2"
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/ranks"
	"github.com/javelin/javelin/internal/ui/progress"
	"github.com/javelin/javelin/internal/ui/timeline"
)

const (
	maxRunning = 256
	// maxStored also counts the jobs that have ended and are kept.
	maxStored = 10_000
)

// openJob finds, starts or takes over the job that a client asks for.
func (b *Broker) openJob(c *client, open *wire.Open, carried []lease.Node, opened *wire.Opened) (*job, *wire.Refusal) {
	j, other := b.homes[open.ID], b.job(open.ID)
	switch {
	case j == nil && !open.Resume && open.Name != nil:
		return b.openNamed(c, open, opened)
	case j != nil && j.start.Owner != c.id, other != nil && other.start.Owner != c.id:
		return nil, b.refuse("owner", true, "that job is another client's")
	case j != nil && j.home.Outcome == cancelled:
		return nil, b.refuse(cancelled, true, "the job has ended: %s", wasCancelled)
	case j != nil && open.Resume && j.start.Run != c.run:
		return nil, b.refuse("attached", true, takenOver)
	case j != nil && j.start.Epoch == open.Epoch && j.home.saved.Seq >= open.Received:
		return j, nil
	case other != nil && other.start.Epoch > open.Epoch:
		return nil, b.refuse(wire.ReasonLost, true, "the job has moved to another broker")
	case j != nil: // an older epoch, or a journal from a back-up that is behind the client
		b.forget(j, "moved")
	}
	if open.Resume && open.Carry == nil {
		return nil, b.refuse(wire.ReasonLost, true, "the broker no longer has the job: its journal is gone, or this client was away for over %v; run the program again", b.config.Grace)
	}
	return b.startJob(c, open, carried)
}

// openNamed attaches to an earlier run's job, if there is one that can give all its results.
func (b *Broker) openNamed(c *client, open *wire.Open, opened *wire.Opened) (*job, *wire.Refusal) {
	if s := b.seriesOf(c.id, open.Name); s != nil {
		j := s.jobs[open.Name.Ordinal]
		if j != nil {
			if refusal := b.checkSame(j.home.Name, open.Name); refusal != nil {
				return nil, refusal
			}
		}
		if j != nil && j.home.Missing == 0 {
			opened.Earlier = new(j.home.saved.Mark)
			return j, nil
		}
		opened.Again = j != nil || open.Name.Ordinal < s.last
	}
	return b.startJob(c, open, nil)
}

const takenOver = "another run of the program has attached to this job"

func (b *Broker) checkSame(was, is *wire.Name) *wire.Refusal {
	var changed string
	switch {
	case was.Code != is.Code:
		changed = "the program's code has"
	case was.Flags != is.Flags:
		changed = "the program's flags have"
	case was.Root != is.Root:
		changed = "its root, items or options have"
	default:
		return nil
	}
	return b.refuse(wire.ReasonChanged, true, "can't attach to job %d of %q, because %s changed since it started", was.Ordinal+1, was.Name, changed)
}

func (b *Broker) startJob(c *client, open *wire.Open, carried []lease.Node) (*job, *wire.Refusal) {
	switch {
	case len(b.running) >= maxRunning:
		return nil, b.refuse("jobs", true, "the broker is running its limit of %d jobs; try again later", maxRunning)
	case len(b.homes) >= maxStored:
		return nil, b.refuse("jobs", true, "the broker keeps its limit of %d jobs; remove some with `javelin cancel`", maxStored)
	case open.Spec.Job.Ranks > limit.Ranks:
		return nil, b.refuse("frame", true, "a job has at most %d ranks", limit.Ranks)
	case open.Spec.Verify != nil && (open.Spec.Verify.Quorum < 2 || open.Spec.Verify.Quorum > limit.Quorum || open.Spec.Job.Ranks+len(open.Spec.Job.Resources) > 0):
		return nil, b.refuse("frame", true, "a verified job has a quorum of 2 to %d, and no ranks or named resources", limit.Quorum)
	case open.ID == "" || plain.Line(string(open.ID), 32) != string(open.ID) || open.Name != nil && len(open.Name.Name) > 64:
		return nil, b.refuse("frame", true, "a job's id is 1 to 32 plain characters, and its name at most 64")
	}
	if refusal := b.checkJobQuota(c.researcher); refusal != nil {
		return nil, refusal
	}
	j := newJob(open.ID, wire.Start{Spec: open.Spec, Epoch: open.Epoch, Owner: c.id, Researcher: c.researcher, Program: c.program}, deque.NewHome(open.Spec.Policy, rand.Uint64()))
	h := &home{charter: charter{Start: j.start, Client: c.name, Name: open.Name, Began: time.Now().UnixNano()}}
	h.Touched, h.fewAtFirst = time.Now().Unix(), max(open.Leaves, 0)
	if open.Carry != nil {
		if err := j.level.Restore(carried); err != nil {
			return nil, b.refuse("frame", true, "the job's ledger arrived damaged: %v", err)
		}
		h.Mark, h.Seq, h.Missing, h.newSnapshot = *open.Carry, open.Received, open.Received, true
		h.saved.Seq, j.start.Spec.Class = open.Received, open.Carry.Class
		b.config.Log.Info("a job moved here", "job", j.id, "client", c.name)
	}
	if relayed := b.job(open.ID); relayed != nil {
		b.stop(relayed)
	}
	if b.damaged[j.id] {
		delete(b.damaged, j.id)
		b.dropped = append(b.dropped, j.id)
	}
	h.Mark.Stays = len(open.Spec.Job.Resources) > 0 || open.Spec.Job.Ranks > 0
	j.becomeHome(h)
	j.openExchange(nil)
	b.adopt(j)
	b.config.Log.Debug("job started", "job", j.id, "program", c.program, "client", h.Client)
	return j, nil
}

// adopt adds a new or recovered job to the broker's tables.
func (b *Broker) adopt(j *job) {
	if j.home.Name != nil {
		b.enterName(j)
	}
	j.home.since, j.home.line = b.now(), &timeline.Timeline{Resumed: j.home.Mark.Fed > 0}
	j.home.meter.Resume(progress.Sample{Leaves: j.home.Mark.Leaves, Share: j.home.Mark.Share})
	b.seatJury(j)
	if b.homes[j.id] = j; !j.ended {
		b.running = append(b.running, j)
	}
}

// attach makes s the job's stream.
func (b *Broker) attach(j *job, c *client, s *stream) {
	h := j.home
	if old := h.stream; old != nil {
		if j.start.Run != c.run {
			old.out.Put(wire.ToClient{Refusal: b.refuse("attached", true, takenOver)})
		}
		old.out.Close()
	}
	h.stream, h.newCharter, j.start.Run = s, true, c.run
	if j.adoptGuests(c); j.start.Spec.Member {
		b.passUp(j, ranks.Mail{Open: &ranks.Open{Host: c.name}})
	}
	if j.jury != nil {
		j.jury.AskAgain()
	}
	b.touch(j)
	if b.flush(j); !j.ended {
		b.copyLedger(j)
		b.rebalance()
	}
}
