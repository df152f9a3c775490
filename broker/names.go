package broker

import (
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// seriesKey finds the jobs of one name. Each client has names of its own.
type seriesKey struct{ owner, name string }

// series is the jobs of one name. They expire together, since a program needs them all to resume.
type series struct {
	jobs   map[int]*job // by ordinal
	last   int
	active time.Time
}

func (b *Broker) seriesOf(owner string, name *wire.Name) *series {
	if name == nil {
		return nil
	}
	return b.named[seriesKey{owner, name.Name}]
}

// enterName files a job under its name, in place of any other.
func (b *Broker) enterName(j *job) {
	h := j.home
	if s := b.seriesOf(h.Start.Owner, h.Name); s != nil && s.jobs[h.Name.Ordinal] != nil {
		b.bury(s.jobs[h.Name.Ordinal])
	}
	s := b.seriesOf(h.Start.Owner, h.Name)
	if s == nil {
		s = &series{jobs: map[int]*job{}}
		b.named[seriesKey{h.Start.Owner, h.Name.Name}] = s
	}
	s.jobs[h.Name.Ordinal], s.last = j, max(s.last, h.Name.Ordinal)
	s.note(h)
}

func (s *series) note(h *home) {
	if touched := time.Unix(h.Touched, 0); h.stream != nil {
		s.active = time.Now()
	} else if touched.After(s.active) {
		s.active = touched
	}
}

func (b *Broker) removeName(h *home) {
	if s := b.seriesOf(h.Start.Owner, h.Name); s != nil {
		if delete(s.jobs, h.Name.Ordinal); len(s.jobs) == 0 {
			delete(b.named, seriesKey{h.Start.Owner, h.Name.Name})
		}
	}
	h.Name = nil
}

// expired reports whether a job has been left alone for long enough.
func (b *Broker) expired(h *home) bool {
	away, active := b.now()-h.awaySince, time.Unix(h.Touched, 0)
	if s := b.seriesOf(h.Start.Owner, h.Name); s != nil {
		s.note(h)
		active = s.active
	} else if h.Outcome != cancelled {
		return h.stream == nil && away > b.config.Grace
	}
	// After a restart even an old job gets some grace, in case the clock is wrong.
	return h.stream == nil && away > min(b.config.Grace, b.config.Keep) && time.Since(active) > b.config.Keep
}

const (
	cancelled    = "cancelled"
	wasCancelled = "it was cancelled with `javelin cancel`, or started anew by another run"
)

// bury ends a job and drops its name and results. What is left keeps a client that
// was away, or an earlier home, from bringing it back.
func (b *Broker) bury(j *job) {
	h := j.home
	if !j.ended {
		b.end(j, cancelled, &lease.Failure{Index: -1, Cause: wasCancelled})
	}
	b.removeName(h)
	h.Outcome, h.collected, h.newCharter = cancelled, h.Seq, true
	b.touch(j)
}

// cancel ends a job at the request of its owner or an operator.
func (b *Broker) cancel(id wire.JobID, by string, operator bool) *wire.Refusal {
	j := b.homes[id]
	if j != nil && j.start.Owner != by && !operator {
		return b.refuse("owner", true, "job %s is another client's; its owner or the operator can cancel it", id)
	}
	if j != nil {
		b.bury(j)
	}
	return nil
}
