package dispatch

import (
	"cmp"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/home"
	"github.com/javelin/javelin/internal/jobkind"
	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// shownLeases is how many of a job's oldest leases its status lists.
const shownLeases = 20

// Viewer is a member who asks about jobs. An operator has a broker's rights, and may see all.
type Viewer struct {
	ID         string
	IsOperator bool
}

// MaySee reports whether the viewer may know more than the load of this owner's jobs.
func (v Viewer) MaySee(owner string) bool { return v.IsOperator || v.ID == owner }

// keptStatus describes a job as far as its home knows it.
func keptStatus(h *home.Job) wire.JobStatus {
	s := h.Summary
	s.ID = string(h.ID)
	s.Program = h.Start.Program
	s.Client = h.Client
	s.Owner = h.Start.Owner
	s.Researcher = h.Start.Researcher
	s.Steal = h.Start.Spec.Policy.String()
	s.Verify = jobkind.TraitsOf(&h.Start.Spec).Verify
	s.Seconds = int64(h.Age() / time.Second)
	s.BeganAt = h.BeganAt()
	s.Ranks = h.Start.Spec.Job.Ranks
	s.Commands = h.Start.Spec.Job.Type == spec.PlanType
	s.Attached = h.Attached()
	s.Leaves = h.Mark.Leaves
	s.Share = boundShare(h.Mark.Share)
	s.Failures = h.Mark.Failed
	if h.Outcome == home.Failed {
		s.Failures++
	}
	s.Reused = h.Mark.Reused
	s.Items = h.AllItems()
	if h.Start.Spec.Pool {
		s.Share = shareOfItems(&s, h.Ended())
	}
	s.Held = []wire.Held{}
	if h.Name != nil {
		s.Name = h.Name.Name
		s.Number = h.Name.Ordinal + 1
		s.Kept = true
	}
	// An end that a restart would undo is not yet one.
	switch {
	case h.EndIsSafe():
		s.State = h.Outcome
		s.EndedAt = h.EndedAt
	case h.IsStopped():
		s.State = home.Stopped
		s.EndedAt = h.EndedAt
	default:
		setWaiting(&s, h.DiskTrouble())
	}
	return s
}

// shareOfItems counts reused items as done, which the estimate of the time left doesn't.
func shareOfItems(s *wire.JobStatus, ended bool) float64 {
	if s.Items == 0 && ended {
		return 1
	}
	return boundShare(float64(s.Reused+s.Leaves) / float64(s.Items))
}

func setWaiting(s *wire.JobStatus, reason string) {
	s.State = "running"
	s.Reason = reason
	if reason != "" {
		s.State = "waiting"
	}
}

func (j *ownJob) status() wire.JobStatus {
	s, p := keptStatus(j.home), j.progress()
	setWaiting(&s, p.Waiting)
	s.Leaves = p.Leaves
	s.Share = p.Share
	if j.start.Spec.Pool {
		s.Share = shareOfItems(&s, false)
	}
	s.Hosts = p.Hosts
	s.Slots = j.usage().Slots
	s.Steals = p.Steals
	s.Requeued = p.Requeued
	s.Backups = p.Backups
	s.Errors = j.display.lastErrors()
	// The pace of a job that stands still says nothing of its end.
	if s.Reason == "" {
		s.Rate = j.display.rate
		s.SecondsLeft = int64(j.display.left / time.Second)
	}
	s.Slowest = j.display.timeline.Slowest(shownLeases, j.age())
	for _, l := range j.kind.Status(j.d.now(), shownLeases).Leases {
		s.Held = append(s.Held, wire.Held{By: j.holderName(l.Child), Seconds: int64(l.Age / time.Second), Backups: l.Backups, Frozen: l.Frozen})
	}
	return s
}

// holderName is how users see the holder of a lease. A verified job's leases have their hosts' names already.
func (j *ownJob) holderName(child string) string {
	if h := j.d.hosts.Get(child); h != nil {
		return h.info.Name
	}
	if l := j.d.lenders.Get(child); l != nil {
		return l.info.Name
	}
	if j.away.Has(child) {
		return "(away)"
	}
	return child
}

// Status describes the broker at this address. Of others' jobs a viewer sees only the load.
func (d *Dispatcher) Status(address string, viewer Viewer) *wire.Status {
	s := &wire.Status{Jobs: d.jobStatuses(viewer), Network: d.about.Face}
	s.Hosts, s.Paused = d.hostStatuses(address)
	for i := range s.Jobs {
		s.Jobs[i].Broker = address
		s.Jobs[i].Purpose = d.about.Purposes[s.Jobs[i].Researcher]
	}

	self := wire.BrokerStatus{
		Name:      address,
		Secondary: d.config.Secondary,
		Hosts:     len(s.Hosts),
		MaxHosts:  d.config.MaxHosts,
		LendsTo:   []string{},
	}
	for _, parent := range d.parents {
		self.LendsTo = append(self.LendsTo, parent.address)
	}
	for _, h := range s.Hosts {
		self.Slots += h.Slots
	}
	s.Brokers = []wire.BrokerStatus{self}
	return s
}

func (d *Dispatcher) jobStatuses(viewer Viewer) (statuses []wire.JobStatus) {
	jobs := d.home.Jobs()
	slices.SortFunc(jobs, func(a, b *home.Job) int { return cmp.Compare(a.Began, b.Began) })
	for _, h := range jobs {
		running := d.ownJob(h.ID)
		switch mayKnow := viewer.MaySee(h.Start.Owner); {
		case running != nil && mayKnow:
			statuses = append(statuses, running.status())
		case running != nil:
			statuses = append(statuses, onlyLoad(running.status()))
		case mayKnow && h.IsListed():
			statuses = append(statuses, keptStatus(h))
		}
	}
	return statuses
}

// onlyLoad takes out what is for a job's owner alone.
func onlyLoad(s wire.JobStatus) wire.JobStatus {
	s.ID = ""
	s.Name = ""
	s.Number = 0
	s.Kept = false
	s.Reason = ""
	s.Errors = nil
	return s
}

// Readings is home.Table.Readings, with the items that slots are on.
func (d *Dispatcher) Readings(read *wire.Read, viewer Viewer) ([]home.Reading, *wire.Refusal) {
	readings, refusal := d.home.Readings(read, viewer.ID, viewer.IsOperator)
	for i := range readings {
		if j := d.ownJob(readings[i].Head.Job); j != nil {
			readings[i].Head.Running = j.display.atWork(d.now())
		}
	}
	return readings, refusal
}
