package verify

import (
	"errors"
	"slices"
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/guest"
)

// maxSeen bounds the hosts that one job meets. Any more get no work.
const maxSeen = 1 << 20

// Host is as its broker knows it. Hosts of one Class compute the same bits.
type Host = wire.HostInfo

// juror is one link to a host, which runs an ordinary relay of the deque.
type juror struct {
	Host
	hunger  int
	granted uint64
	runs    []*run
	longest time.Duration
	// Its places in the jury's two lists.
	seat, hungry int
}

func (c *juror) hasSlots() bool { return c != nil && c.hunger+len(c.runs) > 0 }

// run is a trial that a host has been given.
type run struct {
	id      lease.ID
	by      Host
	hearing *hearing
	trial   guest.Trial
	began   time.Duration
	// A late run is no longer counted on. A lost one's host has left, and may be back with it.
	late, lost bool
}

func (j *Jury) classOf(h Host) string {
	if j.config.Equal {
		return anyClass
	}
	return "class " + h.Class
}

const anyClass = "any"

// Attach starts a link to a host, whose identity must be authenticated.
func (j *Jury) Attach(h Host) {
	leftAt := j.leftAt
	j.Detach(h.ID)
	if j.leftAt = leftAt; slices.Contains(j.caught, h.ID) || len(j.seen) >= maxSeen && !j.seen[h.ID] {
		return
	}
	j.jurors[h.ID], j.seen[h.ID] = &juror{Host: h, seat: len(j.seats)}, true
	j.seats = append(j.seats, j.jurors[h.ID])
	j.classes[j.classOf(h)]++
}

// Detach ends it.
func (j *Jury) Detach(host string) {
	c := j.jurors[host]
	if c == nil {
		return
	}
	for _, r := range c.runs {
		if !r.late {
			j.running--
		}
		r.late, r.lost, j.touched = true, true, append(j.touched, r.hearing)
		j.stats.Requeued++
	}
	j.setHunger(c, 0)
	last := j.seats[len(j.seats)-1]
	j.seats[c.seat], last.seat = last, c.seat
	j.seats, j.leftAt = j.seats[:len(j.seats)-1], max(j.now, 1)
	if j.classes[j.classOf(c.Host)]--; j.classes[j.classOf(c.Host)] == 0 {
		delete(j.classes, j.classOf(c.Host))
	}
	delete(j.jurors, host)
}

func (j *Jury) setHunger(c *juror, hunger int) {
	if c.hunger == 0 && hunger > 0 {
		c.hungry, j.hungry = len(j.hungry), append(j.hungry, c)
	} else if c.hunger > 0 && hunger == 0 {
		last := j.hungry[len(j.hungry)-1]
		j.hungry[c.hungry], last.hungry = last, c.hungry
		j.hungry = j.hungry[:len(j.hungry)-1]
	}
	j.hunger, c.hunger = j.hunger+hunger-c.hunger, hunger
}

// ErrSplit is the one way in which a report can be malformed.
var ErrSplit = errors.New("a trial came back in parts")

// Report takes in a host's report. An error means that it broke the protocol.
func (j *Jury) Report(host string, report lease.Report) error {
	c := j.jurors[host]
	if c == nil {
		return nil // it has been caught
	}
	if u := report.Update; u != nil {
		if len(u.Tree) > 1 {
			return ErrSplit
		}
		if r := j.runs[u.ID]; r != nil && r.by.ID == host {
			j.endRun(r)
			j.hear(c, r, u)
		}
		j.order(host, lease.Order{Ack: report.Seq})
	}
	if s := report.Status; s != nil {
		j.reclaim(c, s.Held)
		// A host that asks for more than it has slots would only hold pieces up.
		underway := int(min(c.granted-min(s.Got, c.granted), limit.Slots))
		j.setHunger(c, max(0, min(s.Want-underway, limit.Slots-len(c.runs))))
	}
	return nil
}

// reclaim lets a host that has come back go on with the runs that are still wanted.
func (j *Jury) reclaim(c *juror, held []lease.ID) {
	for _, id := range held {
		if r := j.runs[id]; r == nil || r.by.ID != c.ID {
			j.order(c.ID, lease.Order{Revoke: []lease.ID{id}})
		} else if r.lost {
			r.lost, r.late, c.runs = false, false, append(c.runs, r)
			j.running++
		}
	}
}

func (j *Jury) hear(c *juror, r *run, u *lease.Update) {
	h := r.hearing
	if j.touched = append(j.touched, h); len(u.Tree) == 0 {
		return // handed back
	}
	last, node := u.Yield.Fatal, u.Tree[0]
	if node.Trouble != nil {
		last = &node.Trouble.Last
	}
	if node.State == lease.Kept { // under an ID that means nothing here
		j.order(c.ID, lease.Order{Revoke: []lease.ID{node.ID}})
	}
	if last == nil && node.State != lease.Done {
		return
	}
	if h.since = j.now; last != nil {
		h.crash = &lease.Failure{Index: -1, Host: c.Name, Cause: plain.Cut(guest.CrashCause(*last), limit.Text), Stderr: plain.Cut(last.Stderr, limit.Text)}
		h.abstain(c.Host, 0)
		return
	}
	v := vote{by: c.Host, claim: readClaim(u.Tree[0].Data)}
	for _, credit := range u.Yield.Credits {
		v.busy += credit.Busy
	}
	c.longest = max(c.longest, j.now-r.began, 1)
	v.claim.Longest = min(v.claim.Longest, j.now-r.began+ReviewEvery)
	switch j.backlog += v.claim.size; {
	case j.backlog > 2*maxBacklog && v.claim.size > max(smallClaim, h.size()): // it is run again when there is room
		j.backlog -= v.claim.size
	case r.trial.Fixed && v.claim.Short:
		h.abstain(c.Host, max(0, min(v.claim.Steps, r.trial.Steps-1)))
	case !h.trial.Fixed:
		h.trial.Fixed, h.trial.Steps = true, v.claim.Steps
		fallthrough
	case r.trial.Fixed || v.claim.Steps == h.trial.Steps:
		if h.class == "" {
			h.class = j.classOf(c.Host)
		}
		if h.class == j.classOf(c.Host) {
			h.unsorted = append(h.unsorted, v)
		}
	}
}

func (j *Jury) endRun(r *run) {
	is := func(other *run) bool { return other == r }
	if c := j.jurors[r.by.ID]; c != nil {
		c.runs = slices.DeleteFunc(c.runs, is)
	}
	if r.hearing.runs = slices.DeleteFunc(r.hearing.runs, is); !r.late {
		j.running--
	}
	delete(j.runs, r.id)
}

func (j *Jury) revokeAll(h *hearing) {
	for len(h.runs) > 0 {
		r := h.runs[0]
		if j.endRun(r); !r.lost {
			j.order(r.by.ID, lease.Order{Revoke: []lease.ID{r.id}})
		}
	}
}

func (j *Jury) order(host string, o lease.Order) {
	j.out.Orders = append(j.out.Orders, deque.Addressed{Child: host, Order: o})
}
