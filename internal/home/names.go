package home

import (
	"cmp"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
)

// seriesKey finds the jobs of one name. Each client has names of its own.
type seriesKey struct{ owner, name string }

// series is the jobs of one name. They expire together, since a program needs them all to resume.
type series struct {
	// jobs has the current job of each ordinal, and retired those whose place it has taken.
	jobs    map[int]*Job
	retired map[int][]*Job
	// lastMoved is the highest ordinal of a job that came from another home.
	lastMoved int
	// active is when any of the jobs last made progress or had a client.
	active time.Time
}

func (t *Table) seriesOf(owner string, name *wire.Name) *series {
	if name == nil {
		return nil
	}
	return t.series[seriesKey{owner, name.Name}]
}

func byAge(a, b *Job) int { return cmp.Or(cmp.Compare(a.Began, b.Began), cmp.Compare(a.ID, b.ID)) }

// all lists the jobs, oldest first.
func (s *series) all() (jobs []*Job) {
	for _, j := range s.jobs {
		jobs = append(jobs, j)
	}
	for _, retired := range s.retired {
		jobs = append(jobs, retired...)
	}
	slices.SortFunc(jobs, byAge)
	return jobs
}

// at lists the jobs of one ordinal, with the current one last.
func (s *series) at(ordinal int) []*Job {
	jobs := slices.Clone(s.retired[ordinal])
	if current := s.jobs[ordinal]; current != nil {
		jobs = append(jobs, current)
	}
	return jobs
}

// findNamed attaches to an earlier run's job if there is one that this run can go on with, and otherwise starts one.
func (t *Table) findNamed(r *Request) Greeting {
	s := t.seriesOf(r.Client.ID, r.Name)
	if s == nil {
		return t.start(r)
	}
	current := s.jobs[r.Name.Ordinal]
	changed := ""
	if current != nil {
		changed = whatChanged(current.Name, r.Name)
	}
	if changed != "" && !current.Left && current.Outcome != Failed {
		return Greeting{Refusal: refuse(wire.ReasonChanged, "can't attach to job %d of %q, because %s changed since it started",
			r.Name.Ordinal+1, r.Name.Name, changed)}
	}
	for _, earlier := range slices.Backward(s.at(r.Name.Ordinal)) {
		if earlier.canGoOnAs(r.Name) {
			return t.goOn(earlier, r)
		}
	}

	// A recall reads only the disk, so the job that is to retire must stop, and its last results get there first.
	if current != nil && r.Spec.Pool && current.isPool() && (current.isRunning() || current.saved.Seq < current.Seq) {
		current.stopFor(r.Client.Run)
		return Greeting{Wait: current.whyHandingOver()}
	}
	var opened wire.Opened
	if current != nil && current.HasResults {
		opened.Changed = changed
	}
	// A pool's client brings its results along when it moves.
	if !r.Spec.Pool {
		opened.Again = current == nil && r.Name.Ordinal < s.lastMoved || current != nil && changed == "" && current.Missing > 0
	}
	g := t.start(r)
	g.Opened = opened
	return g
}

// whatChanged names a difference between two runs' jobs that the researcher may not have meant, if there is one.
func whatChanged(was, is *wire.Name) string {
	switch {
	case was.Code != is.Code && is.Versioned:
		return ""
	case was.Code != is.Code:
		return "the program's code has"
	case was.Flags != is.Flags:
		return "the program's flags have"
	case was.Root != is.Root && was.Scope == "" && is.Scope == "":
		return "its root, items or options have"
	}
	return ""
}

// canGoOnAs reports whether a run that asks for this work can have the job. A pool is worth that
// only for its unfinished items, since its results are found by key.
func (j *Job) canGoOnAs(name *wire.Name) bool {
	isSame := j.Name.Code == name.Code && j.Name.Flags == name.Flags && j.Name.Root == name.Root
	if j.isPool() {
		return isSame && !j.Ended() && j.Mark.Doubt == ""
	}
	failureWasSeen := j.Left && j.Outcome == Failed
	return isSame && j.Missing == 0 && !failureWasSeen
}

func (t *Table) goOn(j *Job, r *Request) Greeting {
	if j.IsStopped() {
		if refusal := t.checkRoomToRun(j.Start.Researcher); refusal != nil {
			return Greeting{Refusal: refusal}
		}
	}
	if j.isPool() {
		return j.takeOverPool(r)
	}
	if j.Retired {
		t.removeName(j)
		j.Retired = false
		t.enterName(j, r.Client.Run)
	}
	return Greeting{Job: j, Opened: wire.Opened{Earlier: new(j.saved.Mark)}}
}

// enterName files a job under its name. Any job that it takes the place of retires, by the doing of this run.
func (t *Table) enterName(j *Job, run string) {
	key, ordinal := seriesKey{j.Start.Owner, j.Name.Name}, j.Name.Ordinal
	s := t.series[key]
	if s == nil {
		s = &series{jobs: map[int]*Job{}, retired: map[int][]*Job{}}
		t.series[key] = s
	}
	if j.Start.Epoch > 0 {
		s.lastMoved = max(s.lastMoved, ordinal)
	}
	t.noteActivity(s, j)
	if j.Retired {
		s.retired[ordinal] = append(s.retired[ordinal], j)
		return
	}
	displaced := s.jobs[ordinal]
	s.jobs[ordinal] = j
	if displaced != nil {
		s.retired[ordinal] = append(s.retired[ordinal], displaced)
		t.retire(displaced, run)
	}
}

func (t *Table) removeName(j *Job) {
	s := t.seriesOf(j.Start.Owner, j.Name)
	if s == nil {
		return
	}
	ordinal := j.Name.Ordinal
	if s.jobs[ordinal] == j {
		delete(s.jobs, ordinal)
	}
	s.retired[ordinal] = slices.DeleteFunc(s.retired[ordinal], func(other *Job) bool { return other == j })
	if len(s.retired[ordinal]) == 0 {
		delete(s.retired, ordinal)
	}
	if len(s.jobs)+len(s.retired) == 0 {
		delete(t.series, seriesKey{j.Start.Owner, j.Name.Name})
	}
}

// IsListed is false of a retired job for which a later one stands.
func (j *Job) IsListed() bool {
	return !j.Retired || j.table.seriesOf(j.Start.Owner, j.Name).jobs[j.Name.Ordinal] == nil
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
	return !j.Attached() && t.hasBeenKept(s.active, away)
}

// hasBeenKept reports whether the time to keep something is over. After a restart even what is old
// gets some grace, in case the clock is wrong.
func (t *Table) hasBeenKept(since time.Time, away time.Duration) bool {
	return away > min(t.config.Grace, t.config.Keep) && t.date().Sub(since) > t.config.Keep
}
