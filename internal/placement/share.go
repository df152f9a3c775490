// Package placement divides hosts' slots among jobs. Researchers who can use more get equal
// numbers, and so do one researcher's jobs. No slot stays idle while another job has work for it, and as
// few slots as possible change jobs.
package placement

import "time"

// turnLength is how long a job keeps a slot that others, with none, are waiting for.
const turnLength = 2 * time.Second

// Claim is a job.
type Claim struct {
	Researcher string
	// Spare says that another slot would find work.
	Spare bool
	// Background jobs get only the slots that no other job wants.
	Background bool
	// Turn is when the job last won its first slot or lost its last.
	Turn time.Duration
	// Most, unless zero, is all the slots that it could use.
	Most int

	slots, idle int
	owner       *researcher
}

type researcher struct {
	slots int
	jobs  int // in the foreground
}

// Lender is a host, with one Seat for each Claim.
type Lender struct {
	Slots int
	Seats []Seat
}

// Seat is one job's part of one host.
type Seat struct {
	Fits        bool
	Slots, Idle int
	// Evicted says that slots were taken as another job's due, and can't wait for a long leaf.
	Evicted bool
}

type division struct {
	claims  []Claim
	now     time.Duration
	several bool // researchers
	fair    int  // slots for each researcher, rounded down
}

// Divide changes the seats' Slots and Evicted, and the claims' Turn.
func Divide(claims []Claim, lenders []Lender, now time.Duration) {
	d := division{claims: claims, now: now}
	d.count(lenders)
	for _, l := range lenders {
		d.fill(l)
	}
	// Gentler ways to find a slot come first.
	for _, way := range []func(from, to *Claim, seat *Seat) bool{d.unused, d.overFair, d.turnOver} {
		for _, l := range lenders {
			for moved := true; moved; {
				moved = d.move(l, way, nil) || d.moveWithin(l, way)
			}
		}
	}
}

func (d *division) count(lenders []Lender) {
	total, foreground, owners := 0, 0, map[string]*researcher{}
	for i := range d.claims {
		c := &d.claims[i]
		if owners[c.Researcher] == nil {
			owners[c.Researcher] = &researcher{}
		}
		c.slots, c.idle, c.owner = 0, 0, owners[c.Researcher]
		for _, l := range lenders {
			if seat := &l.Seats[i]; seat.Fits {
				c.slots, c.idle = c.slots+seat.Slots, c.idle+seat.Idle
			} else {
				seat.Slots, seat.Idle = 0, 0
			}
		}
		if c.owner.slots += c.slots; c.Background {
			continue
		}
		if c.owner.jobs++; c.owner.jobs == 1 {
			foreground++
		}
	}
	d.several = len(owners) > 1
	for _, l := range lenders {
		total += l.Slots
	}
	d.fair = total / max(foreground, 1)
}

// wants is true of a job with no slot too: its first roots may be on their way.
func (c *Claim) wants() bool { return c.slots == 0 || c.Spare && c.idle == 0 }

// before orders the jobs by their right to one more slot.
func (c *Claim) before(other *Claim) bool {
	switch {
	case c.wants() != other.wants():
		return c.wants()
	case c.Background != other.Background:
		return other.Background
	case c.owner.slots != other.owner.slots:
		return c.owner.slots < other.owner.slots
	case c.slots != other.slots:
		return c.slots < other.slots
	}
	return c.Turn < other.Turn
}

// neediest returns the first in line of the jobs that fit l, or -1. Unless of is nil, it looks only at that researcher's.
func (d *division) neediest(l Lender, of *researcher) int {
	best := -1
	for i := range d.claims {
		c := &d.claims[i]
		if l.Seats[i].Fits && (of == nil || c.owner == of) && (c.Most == 0 || c.slots < c.Most) && (best < 0 || c.before(&d.claims[best])) {
			best = i
		}
	}
	return best
}

func (d *division) add(l Lender, job, slots int) {
	c := &d.claims[job]
	if c.slots == 0 || c.slots+slots == 0 {
		c.Turn = d.now
	}
	c.slots, c.owner.slots = c.slots+slots, c.owner.slots+slots
	l.Seats[job].Slots += slots
}

func (d *division) fill(l Lender) {
	free := l.Slots
	for _, seat := range l.Seats {
		free -= seat.Slots
	}
	for ; free > 0; free-- {
		if to := d.neediest(l, nil); to >= 0 {
			d.add(l, to, 1)
		}
	}
}

// move gives one slot of l to the neediest job, if way allows taking it from another.
func (d *division) move(l Lender, way func(from, to *Claim, seat *Seat) bool, within *researcher) bool {
	to := d.neediest(l, within)
	if to < 0 || !d.claims[to].wants() {
		return false
	}
	for from := range d.claims {
		if from != to && l.Seats[from].Slots > 0 && (within == nil || d.claims[from].owner == within) && way(&d.claims[from], &d.claims[to], &l.Seats[from]) {
			d.add(l, from, -1)
			d.add(l, to, 1)
			return true
		}
	}
	return false
}

// moveWithin does the same among the jobs of any one researcher.
func (d *division) moveWithin(l Lender, way func(from, to *Claim, seat *Seat) bool) bool {
	for i := 0; d.several && i < len(d.claims); i++ {
		if owner := d.claims[i].owner; l.Seats[i].Slots > 0 && owner.jobs > 1 && d.move(l, way, owner) {
			return true
		}
	}
	return false
}

// unused takes an idle slot, but not a job's last, or one from a background job.
func (d *division) unused(from, to *Claim, seat *Seat) bool {
	if from.Background && !to.Background {
		seat.Evicted = true
		return true
	}
	if seat.Idle == 0 || from.slots == 1 {
		return false
	}
	// The job's count of idle slots stays, so that it doesn't want this one straight back.
	seat.Idle--
	return true
}

func (d *division) overFair(from, to *Claim, seat *Seat) bool {
	over := from.owner.slots > d.fair && from.owner.slots >= to.owner.slots+2
	if from.owner == to.owner {
		over = from.slots > from.owner.slots/max(from.owner.jobs, 1) && from.slots >= to.slots+2
	}
	over = over && !to.Background
	seat.Evicted = seat.Evicted || over
	return over
}

// turnOver lets jobs take turns when there are more of them than slots. It
// evicts nobody, or a leaf longer than a turn could never finish.
func (d *division) turnOver(from, to *Claim, _ *Seat) bool {
	return to.slots == 0 && !to.Background && d.now-from.Turn >= turnLength && (from.owner == to.owner || from.owner.slots > to.owner.slots)
}
