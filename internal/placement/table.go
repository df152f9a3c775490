// Package placement decides which hosts suit a job, and divides one broker's slots among its jobs. It is passive.
//
// A slot of a job that asks for several cores takes that many of its host's. Shares go by cores.
//
// Researchers who can use more slots get equal numbers, and so do one researcher's jobs. No slot stays idle
// while another job has work for it, and as few slots as possible change jobs, first those with least work to lose.
//
// The owner of a [Table] tells it of each change, and then calls [Table.Divide]. The table keeps what it has
// worked out, so a division costs the slots that move, and a look at each pair of jobs. It never reads every host.
package placement

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/ordered"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// Table has a broker's hosts and jobs, and who has which slots. The zero value is empty.
type Table struct {
	jobs        []*Job // oldest first
	researchers map[string]*researcher
	hosts       hostSet
	vacant      hostSet // the hosts with slots that no job has
	slots       int     // of all hosts
	changed     []*share
	now         time.Duration // of the latest division
}

// Host is a host's entry in the table.
type Host struct {
	ID    string
	Terms wire.Terms
	// LastRun is the client's run that the host last finished a leaf for. Its slots may still be warm for that.
	LastRun string
	// Site is shared by the hosts that are near each other. It is empty for one that takes no direct links.
	Site string

	// programs are those that it has finished leaves for, the latest first.
	programs    []string
	slots, free int
	shares      []*share
}

// Claim is how much a job wants slots. The table's owner may change it at any time.
type Claim struct {
	// Spare says that another slot would find work.
	Spare bool
	// Background jobs get only the slots that no other job wants. Paused ones get none.
	Background, Paused bool
	// Most, unless zero, is all the slots that the job could use.
	Most int
	// Seeks, unless zero, asks for one slot with at least this much memory, whatever the job's share.
	Seeks int64
	// Place, unless zero, is the job's place in a queue. In the background it may take the slots of those further back.
	Place int
}

// Job is a job's entry in the table.
type Job struct {
	ID wire.JobID
	// Run is the client's run that started the job.
	Run string
	// Program is the same for the jobs that are likely to need the same guest and data.
	Program string
	// Together says that the job's slots talk to each other, and so should be near each other.
	Together bool
	Claim
	// Stake, unless nil, returns the least work that the job would lose with one of its busy slots on a host.
	Stake func(*Host) time.Duration

	need   Need
	owner  *researcher
	barred map[*Host]bool
	// fitChanges counts the events after which the job may fit hosts that it didn't.
	fitChanges int
	// hasPicked says that the job has had its pick of the free hosts.
	hasPicked bool

	shares map[*Host]*share
	slots  int
	// The hosts on which the job has any slots, slots with no work at the moment, and slots that have stayed so.
	holding, unused, idle hostSet
	// frozen has the hosts on which a leaf of the job waits for a slot, and for how long that has run.
	frozen ordered.Map[*Host, time.Duration]
	// sought is the host whose slot meets Seeks.
	sought *Host
	// gaveIdle says that the job has given up an idle slot in this division, and so doesn't want it straight back.
	gaveIdle bool
	// turnChanged is when the job last went from no slots to some, or back. With more jobs than slots,
	// the longest wait goes first.
	turnChanged time.Duration
}

type researcher struct {
	slots, jobs int
	// foreground counts the jobs that aren't in the background.
	foreground int
}

// share is one job's part of one host.
type share struct {
	job  *Job
	host *Host
	// The unused slots are some of the slots, and the idle ones some of those.
	slots, unused, idle int
	// told is the number of slots that the table's owner knows of.
	told int
	// evicted says that slots were taken as another job's due, which can't wait for a long leaf.
	evicted bool
	listed  bool // in Table.changed
}

// AddHost enters a host, all of whose slots are free.
func (t *Table) AddHost(id string, terms wire.Terms, slots int) *Host {
	h := &Host{ID: id, Terms: terms, slots: slots, free: slots}
	t.slots += slots
	t.vacant.needsRoom = true
	t.hosts.add(h)
	t.vacant.add(h)
	return h
}

// RemoveHost takes a host's slots from all jobs, which the next division reports. A repeat does nothing.
func (t *Table) RemoveHost(h *Host) {
	if !t.hosts.Has(h) {
		return
	}
	for _, s := range slices.Clone(h.shares) {
		t.resize(s.job, h, -s.slots)
	}
	for _, j := range t.jobs {
		delete(j.barred, h)
		j.frozen.Delete(h)
	}
	t.slots -= h.slots
	t.hosts.Delete(h)
	t.vacant.Delete(h)
}

// AddJob enters a job with no slots.
func (t *Table) AddJob(id wire.JobID, need Need) *Job {
	owner := t.researchers[need.Researcher]
	if owner == nil {
		if t.researchers == nil {
			t.researchers = map[string]*researcher{}
		}
		owner = &researcher{}
		t.researchers[need.Researcher] = owner
	}
	owner.jobs++
	j := &Job{ID: id, need: need, owner: owner, shares: map[*Host]*share{}}
	t.jobs = append(t.jobs, j)
	return j
}

// RemoveJob frees a job's slots. No division reports that.
func (t *Table) RemoveJob(j *Job) {
	t.vacate(j)
	for _, s := range j.shares {
		s.told = 0
	}
	j.owner.jobs--
	if j.owner.jobs == 0 {
		delete(t.researchers, j.need.Researcher)
	}
	t.jobs = slices.DeleteFunc(t.jobs, func(other *Job) bool { return other == j })
	delete(t.vacant.noneFits, j)
	for _, other := range t.jobs {
		delete(other.holding.noneFits, j)
		delete(other.unused.noneFits, j)
		delete(other.idle.noneFits, j)
	}
}

// Need is what the job asks of a host. The caller must not change it.
func (j *Job) Need() *Need { return &j.need }

// Slots counts the job's slots, and Hosts the hosts that they are on.
func (j *Job) Slots() int { return j.slots }

// cores counts the hosts' slots that the job's slots take.
func (j *Job) cores() int { return j.slots * j.need.width() }

// Hosts counts the hosts on which the job has slots.
func (j *Job) Hosts() int { return j.holding.Len() }

// SetNeed changes what a job asks of a host, but not whose job it is.
func (t *Table) SetNeed(j *Job, need Need) {
	j.need = need
	j.fitChanges++
	j.hasPicked = false
	for _, h := range slices.Clone(j.holding.Keys()) {
		if !j.fits(h) {
			t.resize(j, h, -j.shares[h].slots)
		}
	}
}

// Bar keeps a job off a host that suits it, or lets it back.
func (t *Table) Bar(j *Job, h *Host, barred bool) {
	if !barred {
		delete(j.barred, h)
		j.fitChanges++
		return
	}
	if j.barred == nil {
		j.barred = map[*Host]bool{}
	}
	j.barred[h] = true
	if s := j.shares[h]; s != nil {
		t.resize(j, h, -s.slots)
	}
}

func (j *Job) fits(h *Host) bool { return j.need.Suits(&h.Terms) && !j.barred[h] }

// Resume gives a job the slots that a host went on with while it was away, as far as they are free.
// It returns their number, and no division reports them.
func (t *Table) Resume(j *Job, h *Host, slots int) int {
	slots = min(max(slots, 0), h.free/j.need.width())
	if slots > 0 {
		t.resize(j, h, slots)
		j.shares[h].told = slots
	}
	return slots
}

// SetUse says how many of a job's slots on a host have no work at the moment, and how many have stayed so.
func (t *Table) SetUse(j *Job, h *Host, unused, idle int) {
	if s := j.shares[h]; s != nil {
		s.setUse(unused, idle)
	}
}

// MostMemory is the largest limit that any host which the job fits would put on its slot. It reads every host.
func (t *Table) MostMemory(j *Job) (most int64) {
	for _, h := range t.hosts.Keys() {
		if j.fits(h) {
			most = max(most, j.need.SlotMemory(&h.Terms))
		}
	}
	return most
}

func (s *share) setUse(unused, idle int) {
	s.unused = min(max(unused, 0), s.slots)
	s.idle = min(max(idle, 0), s.unused)
	s.job.unused.set(s.host, s.unused > 0)
	s.job.idle.set(s.host, s.idle > 0)
}

func (t *Table) vacate(j *Job) {
	for _, h := range slices.Clone(j.holding.Keys()) {
		t.resize(j, h, -j.shares[h].slots)
	}
}

// resize gives a job more of a host's free slots, or frees some. A new slot has no work yet,
// and those with none are the first to go.
func (t *Table) resize(j *Job, h *Host, by int) *share {
	s := j.shares[h]
	if s == nil {
		s = &share{job: j, host: h}
		j.shares[h] = s
		h.shares = append(h.shares, s)
	}
	if by == 0 {
		return s
	}
	if j.slots == 0 || j.slots+by == 0 {
		j.turnChanged = t.now
	}
	s.slots += by
	j.slots += by
	j.owner.slots += by * j.need.width()
	h.free -= by * j.need.width()
	s.setUse(s.unused+by, s.idle+min(by, 0))
	j.holding.set(h, s.slots > 0)
	t.vacant.set(h, h.free > 0)
	if by < 0 {
		t.vacant.reconsider(h)
	}
	if !s.listed {
		s.listed = true
		t.changed = append(t.changed, s)
	}
	return s
}
