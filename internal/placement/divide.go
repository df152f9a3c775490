package placement

import (
	"cmp"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
)

// turnLength is how long a job keeps a slot that others, with none, are waiting for.
const turnLength = 2 * time.Second

// Change is a job's new number of slots on a host.
type Change struct {
	Job   wire.JobID
	Host  *Host
	Slots int
	// Evicted says that the slots were taken as another job's due, which can't wait for a long leaf to end.
	Evicted bool
}

// A rule lets one job take a slot from another.
type rule struct {
	allows func(t *Table, from, to *Job, fair int) bool
	// among returns the hosts on which the slot may be.
	among  func(from *Job) *hostSet
	evicts bool
}

func idleSlots(j *Job) *hostSet   { return &j.idle }
func unusedSlots(j *Job) *hostSet { return &j.unused }
func allSlots(j *Job) *hostSet    { return &j.holding }

// rules has the gentler ways to find a slot first. A leaf is disturbed only if no slot without one will do.
var rules = []rule{
	{allows: canSpare, among: idleSlots},
	{allows: isBehind, among: unusedSlots, evicts: true},
	{allows: isOverFair, among: unusedSlots, evicts: true},
	{allows: isBehind, among: allSlots, evicts: true},
	{allows: isOverFair, among: allSlots, evicts: true},
	// Taking turns evicts nobody, or a leaf that is longer than a turn could never finish.
	{allows: hasHadItsTurn, among: unusedSlots},
	{allows: hasHadItsTurn, among: allSlots},
}

// canSpare leaves a job its last slot, since more work may be on its way.
func canSpare(_ *Table, from, _ *Job, _ int) bool { return from.slots > 1 }

func isBehind(_ *Table, from, to *Job, _ int) bool {
	isFurtherBack := to.Place > 0 && from.Place > to.Place
	return from.Background && (!to.Background || isFurtherBack)
}

// isOverFair compares researchers or, within one, jobs. No slot moves if that would leave the giver with less.
func isOverFair(_ *Table, from, to *Job, fair int) bool {
	gap := max(from.need.width(), to.need.width()) + to.need.width()
	switch {
	case to.Background:
		return false
	case from.owner == to.owner:
		return from.cores() > from.owner.slots/max(from.owner.foreground, 1) && from.cores() >= to.cores()+gap
	default:
		return from.owner.slots > fair && from.owner.slots >= to.owner.slots+gap
	}
}

// hasHadItsTurn is for when there are more jobs than slots.
func hasHadItsTurn(t *Table, from, to *Job, _ int) bool {
	isPoorer := from.owner == to.owner || from.owner.slots > to.owner.slots
	return to.slots == 0 && !to.Background && isPoorer && t.now-from.turnChanged >= turnLength
}

// Divide moves slots, and returns what has changed since the last division, the losses first.
func (t *Table) Divide(now time.Duration) []Change {
	t.now = now
	for _, j := range t.jobs {
		j.gaveIdle = false
		if j.Paused {
			t.vacate(j)
		}
	}
	fair := t.fairShare()
	for _, j := range t.jobs {
		t.returnToFrozen(j, fair)
	}
	for _, j := range t.jobs {
		t.takeFavourites(j)
	}
	t.fill()
	for _, j := range t.jobs {
		t.seek(j)
	}
	if len(t.jobs) > 1 {
		for _, r := range rules {
			t.apply(r, fair)
		}
		t.fill() // a wide slot may have given way to a narrow one
	}
	return t.report()
}

// fairShare counts the foreground jobs, and returns the slots for each researcher who has one, rounded down.
func (t *Table) fairShare() int {
	for _, j := range t.jobs {
		j.owner.foreground = 0
	}
	researchers := 0
	for _, j := range t.jobs {
		if j.Background {
			continue
		}
		j.owner.foreground++
		if j.owner.foreground == 1 {
			researchers++
		}
	}
	return t.slots / max(researchers, 1)
}

// mayTake reports whether a job would accept a slot that nobody else wants.
func (j *Job) mayTake() bool { return !j.Paused && (j.Most == 0 || j.slots < j.Most) }

// wants reports whether a job has a use for another slot. One with none has: its first roots may be on their way.
func (j *Job) wants() bool {
	return j.mayTake() && (j.slots == 0 || j.Spare && j.idle.Len() == 0 && !j.gaveIdle)
}

// byRight orders jobs by their right to one more slot, the strongest first.
func byRight(a, b *Job) int {
	switch {
	case a.wants() != b.wants():
		return firstIf(a.wants())
	case a.Background != b.Background:
		return firstIf(b.Background)
	}
	return cmp.Or(a.owner.slots-b.owner.slots, a.cores()-b.cores(), cmp.Compare(a.turnChanged, b.turnChanged))
}

func firstIf(isFirst bool) int {
	if isFirst {
		return -1
	}
	return 1
}

// fill hands out the free slots, one at a time.
func (t *Table) fill() {
	for t.vacant.Len() > 0 {
		var taker *Job
		var host *Host
		for _, j := range t.jobs {
			if !j.mayTake() || taker != nil && byRight(j, taker) >= 0 {
				continue
			}
			if h := t.vacant.find(j, nil); h != nil {
				taker, host = j, h
			}
		}
		if taker == nil {
			return
		}
		t.resize(taker, host, 1)
	}
}

// apply moves the slots that one rule allows, each to the job with the strongest right.
func (t *Table) apply(r rule, fair int) {
	var givers, takers []*Job
	for _, j := range t.jobs {
		if r.among(j).Len() > 0 {
			givers = append(givers, j)
		}
		if j.wants() {
			takers = append(takers, j)
		}
	}
	if len(givers) == 0 {
		return
	}
	slices.SortStableFunc(takers, byRight)
	for len(takers) > 0 {
		moved := takers[0].wants() && t.moveOne(r, givers, takers[0], fair)
		if moved {
			slices.SortStableFunc(takers, byRight)
		} else {
			takers = takers[1:]
		}
	}
}

// moveOne takes a slot from the giver with the weakest right to it, and reports whether there was one.
func (t *Table) moveOne(r rule, givers []*Job, to *Job, fair int) bool {
	var from *Job
	var host *Host
	for _, j := range givers {
		if j == to || !r.allows(t, j, to, fair) || from != nil && byRight(j, from) <= 0 {
			continue
		}
		if h := j.cheapest(r.among(j), to); h != nil && r.findsRoom(j, to, h) {
			from, host = j, h
		}
	}
	if from == nil {
		return false
	}
	from.gaveIdle = from.gaveIdle || from.idle.Has(host)
	t.move(from, to, host, r.evicts)
	return true
}

// findsRoom reports whether the taker could get a whole slot on a host. Only a job with no slots may take
// from others than the giver, and from leaves when the rule is about slots that have none.
func (r rule) findsRoom(from, to *Job, h *Host) bool {
	if to.slots == 0 && r.among(from) == &from.holding {
		return true
	}
	s := from.shares[h]
	offered := s.slots
	if r.among(from) != &from.holding {
		offered = s.unused
	}
	return h.free+offered*from.need.width() >= to.need.width()
}

// move gives one job a slot of another's. If that leaves too few cores for it, the giver's other slots
// on the host follow, and then other jobs' slots, which may finish their leaves.
func (t *Table) move(from, to *Job, h *Host, evicts bool) {
	lost := t.resize(from, h, -1)
	lost.evicted = lost.evicted || evicts
	for _, s := range append([]*share{lost}, h.shares...) {
		for h.free < to.need.width() && s.job != to && s.slots > 0 {
			t.resize(s.job, h, -1)
		}
	}
	t.resize(to, h, 1)
}

// report lists the changes, and forgets the shares that are left with nothing.
func (t *Table) report() []Change {
	var losses, gains []Change
	for _, s := range t.changed {
		change := Change{Job: s.job.ID, Host: s.host, Slots: s.slots}
		switch {
		case s.slots < s.told:
			change.Evicted = s.evicted
			losses = append(losses, change)
		case s.slots > s.told:
			gains = append(gains, change)
		}
		s.told = s.slots
		s.evicted = false
		s.listed = false
		if s.slots == 0 {
			delete(s.job.shares, s.host)
			s.host.shares = slices.DeleteFunc(s.host.shares, func(other *share) bool { return other == s })
		}
	}
	t.changed = nil
	return append(losses, gains...)
}
