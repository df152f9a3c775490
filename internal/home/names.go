package home

import (
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
)

// seriesKey finds the jobs of one name. Each client has names of its own.
type seriesKey struct{ owner, name string }

// series is the jobs of one name. They expire together, since a program needs them all to resume.
type series struct {
	jobs map[int]*Job // by ordinal
	// last is the highest ordinal that the name has had.
	last int
	// active is when any of the jobs last made progress or had a client.
	active time.Time
}

func (t *Table) seriesOf(owner string, name *wire.Name) *series {
	if name == nil {
		return nil
	}
	return t.series[seriesKey{owner, name.Name}]
}

// findNamed attaches to an earlier run's job, if there is one that can give all its results.
func (t *Table) findNamed(r *Request) Greeting {
	s := t.seriesOf(r.Client.ID, r.Name)
	if s == nil {
		return t.start(r)
	}
	earlier := s.jobs[r.Name.Ordinal]
	if earlier != nil {
		if refusal := checkSame(earlier.Name, r.Name); refusal != nil {
			return Greeting{Refusal: refusal}
		}
		if earlier.Missing == 0 {
			return Greeting{Job: earlier, Opened: wire.Opened{Earlier: new(earlier.saved.Mark)}}
		}
	}
	again := earlier != nil || r.Name.Ordinal < s.last
	g := t.start(r)
	g.Opened.Again = again
	return g
}

func checkSame(was, is *wire.Name) *wire.Refusal {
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
	return refuse(wire.ReasonChanged, "can't attach to job %d of %q, because %s changed since it started",
		was.Ordinal+1, was.Name, changed)
}

// enterName files a job under its name, in place of any other.
func (t *Table) enterName(j *Job) {
	if s := t.seriesOf(j.Start.Owner, j.Name); s != nil && s.jobs[j.Name.Ordinal] != nil {
		t.bury(s.jobs[j.Name.Ordinal])
	}
	s := t.seriesOf(j.Start.Owner, j.Name)
	if s == nil {
		s = &series{jobs: map[int]*Job{}}
		t.series[seriesKey{j.Start.Owner, j.Name.Name}] = s
	}
	s.jobs[j.Name.Ordinal] = j
	s.last = max(s.last, j.Name.Ordinal)
	t.noteActivity(s, j)
}

func (t *Table) removeName(j *Job) {
	s := t.seriesOf(j.Start.Owner, j.Name)
	if s == nil {
		return
	}
	delete(s.jobs, j.Name.Ordinal)
	if len(s.jobs) == 0 {
		delete(t.series, seriesKey{j.Start.Owner, j.Name.Name})
	}
}

func (t *Table) noteActivity(s *series, j *Job) {
	active := time.Unix(j.Touched, 0)
	if j.Attached() {
		active = t.date()
	}
	if active.After(s.active) {
		s.active = active
	}
}

// hasExpired reports whether a job has been left alone for long enough.
func (t *Table) hasExpired(j *Job) bool {
	away := t.now() - j.awaySince
	s := t.seriesOf(j.Start.Owner, j.Name)
	if s == nil {
		return !j.Attached() && away > t.config.Grace
	}
	t.noteActivity(s, j)
	return !j.Attached() && t.hasBeenKept(s.active, away)
}

// hasBeenKept reports whether the time to keep something is over. After a restart even what is old
// gets some grace, in case the clock is wrong.
func (t *Table) hasBeenKept(since time.Time, away time.Duration) bool {
	return away > min(t.config.Grace, t.config.Keep) && t.date().Sub(since) > t.config.Keep
}
