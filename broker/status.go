package broker

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/identity"
)

// shownLeases is how many of a job's oldest leases its status lists.
const shownLeases = 20

func (b *Broker) usageOf(j *job) (u wire.Usage) {
	for _, p := range j.posts {
		u.Hosts, u.Slots = u.Hosts+min(p.slots, 1)+p.usage.Hosts, u.Slots+p.slots+p.usage.Slots
	}
	if u.Hosts == 0 && !j.ended {
		u.Waiting = b.obstacle(j)
	}
	return u
}

// obstacle says what keeps the hosts on and below this broker off a job, if it is the same for all.
func (b *Broker) obstacle(j *job) string {
	for _, id := range slices.Sorted(maps.Keys(j.posts)) {
		if p := j.posts[id]; p.unfit != nil {
			return fmt.Sprintf("%s can't run the job: %s", p.child.name, p.unfit.Cause)
		} else if p.usage.Waiting != "" {
			return p.usage.Waiting
		}
	}
	need, most := j.start.Spec.Memory, int64(0)
	allowed := len(b.hosts) == 0
	for _, h := range b.hosts {
		most, allowed = max(most, h.memory), allowed || j.allowedBy(h)
	}
	if !allowed {
		return fmt.Sprintf("the hosts work only for other researchers; a volunteer adds you with `javelin host set --allow NAME,%s`", j.start.Researcher)
	}
	if most > 0 && most < need {
		return fmt.Sprintf("the job needs %s for each slot, and hosts offer at most %s; lower client.Memory, or raise a host's --slot-memory", limit.MiB(need), limit.MiB(most))
	}
	return ""
}

func (b *Broker) progressOf(j *job) wire.Progress {
	h, usage := j.home, b.usageOf(j)
	p := wire.Progress{
		Hosts: usage.Hosts, HostsUsed: len(j.used),
		Steals: j.counted.Steals, Requeued: j.counted.Requeued, Backups: j.counted.Backups, Waiting: cmp.Or(b.diskTrouble, h.dataTrouble),
		Missing: h.missing,
	}
	if p.Leaves, p.Share = j.done(); j.ended {
		return p
	}
	if j.jury != nil {
		p.Waiting = cmp.Or(p.Waiting, j.jury.Waiting())
	}
	census := b.census(true)
	present := platformsOf(census)
	p.Lacking = slices.DeleteFunc(slices.Clone(present), func(platform string) bool { return j.guests[platform] != nil })
	switch class := j.start.Spec.Class; {
	case p.Waiting != "":
	case len(h.missing) > 0 && h.stream == nil:
		p.Waiting = "data is damaged or missing on the broker; run the program again, so that it can send that"
	case !h.Mark.Sealed && h.stream == nil && j.level.Stats().Roots == 0:
		p.Waiting = "its client has more items to send"
	case h.exchange != nil && h.exchange.Waiting() != "":
		p.Waiting = h.exchange.Waiting()
	case usage.Hosts > 0:
	case len(present) == 0 && p.Leaves+p.Requeued > 0:
		p.Waiting = "no hosts are connected at the moment"
	case len(present) == 0:
		p.Waiting = "no hosts have joined yet; a volunteer starts one with `javelin host` and a host's invite"
	case h.paused():
		p.Waiting = "results are piling up until the program takes them"
	case usage.Waiting != "":
		p.Waiting = usage.Waiting
	case class != "" && census[class] == 0:
		p.Waiting = fmt.Sprintf("the job stays on one platform, %s, and no host of that kind is left", class)
	case len(p.Lacking) == len(present):
		p.Waiting = "the hosts need the program built for " + strings.Join(p.Lacking, " or ")
	default:
		p.Waiting = "other jobs have all the slots"
	}
	return p
}

func (b *Broker) jobStatus(j *job) wire.JobStatus {
	h, p := j.home, b.progressOf(j)
	s := wire.JobStatus{
		ID: string(j.id), Program: j.start.Program, Client: h.Client, Owner: j.start.Owner, Researcher: j.start.Researcher, Broker: b.roster.Address(), State: "running", Reason: p.Waiting,
		Steal: j.start.Spec.Policy.String(), Seconds: int64(time.Since(time.Unix(0, h.Began)) / time.Second), Attached: h.stream != nil,
		Leaves: p.Leaves, Hosts: p.Hosts, Slots: b.usageOf(j).Slots, Steals: p.Steals, Requeued: p.Requeued, Backups: p.Backups, Held: []wire.Held{},
		Share: p.Share, Failures: h.failures, Errors: h.errors,
	}
	if !j.ended {
		s.Rate, s.SecondsLeft, s.Slowest = h.rate, int64(h.left/time.Second), h.line.Slowest(shownLeases, b.age(j))
	}
	if h.Name != nil {
		s.Name, s.Number = h.Name.Name, h.Name.Ordinal+1
	}
	// An end that a restart would undo is not yet one.
	if h.saved.Outcome != "" || h.endedEarly {
		s.State, s.Reason = h.Outcome, ""
	} else if p.Waiting != "" {
		s.State = "waiting"
	}
	if v := j.start.Spec.Verify; v != nil {
		if s.Verify = strconv.Itoa(v.Quorum); v.Spot {
			s.Verify = "spot"
		}
	}
	if j.jury != nil {
		for _, l := range j.jury.Leases(shownLeases) {
			s.Held = append(s.Held, wire.Held{By: l.Child, Seconds: int64(l.Age / time.Second), Backups: l.Backups})
		}
	}
	for _, l := range j.level.Leases(shownLeases, b.now()) {
		held := wire.Held{By: "(away)", Seconds: int64(l.Age / time.Second), Backups: l.Backups}
		if post := j.posts[l.Child]; post != nil {
			held.By = post.child.name
		}
		s.Held = append(s.Held, held)
	}
	return s
}

// status shows a member only the load of others' jobs, unless it has a broker's rights.
func (b *Broker) status(asker identity.Peer, recent bool) *wire.Status {
	b.mu.Lock()
	defer b.mu.Unlock()
	self := wire.BrokerStatus{Name: b.roster.Address(), Secondary: b.config.Roster.Secondary, Hosts: len(b.hosts), MaxHosts: b.config.MaxHosts, LendsTo: []string{}}
	for _, up := range b.uplinks {
		self.LendsTo = append(self.LendsTo, up.address)
	}
	s := &wire.Status{}
	for _, j := range slices.SortedFunc(maps.Values(b.homes), func(a, b *job) int { return cmp.Compare(a.home.Began, b.home.Began) }) {
		switch {
		case j.home.Outcome == cancelled:
		case asker.Role == identity.Broker || asker.ID == j.start.Owner:
			s.Jobs = append(s.Jobs, b.jobStatus(j))
		case !j.ended:
			job := b.jobStatus(j)
			job.ID, job.Name, job.Number, job.Reason, job.Errors = "", "", 0, "", nil
			s.Jobs = append(s.Jobs, job)
		}
	}
	for i := len(b.recent) - 1; i >= 0 && recent && asker.Role == identity.Broker; i-- {
		s.Recent = append(s.Recent, b.recent[i].status)
	}
	for _, h := range b.hosts {
		self.Slots += h.slots
		host := wire.HostStatus{Name: h.name, ID: h.id, Broker: self.Name, Platform: h.class.Platform(), Slots: h.slots, Browser: h.browser}
		for _, j := range b.running {
			if held, hunger := j.load(h.id); j.posts[h.id] != nil {
				host.Busy += min(held, 1) * max(j.posts[h.id].slots-hunger, 0)
				host.Benched = host.Benched || j.posts[h.id].unfit != nil
			}
		}
		s.Hosts = append(s.Hosts, host)
	}
	slices.SortFunc(s.Hosts, func(a, b wire.HostStatus) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	s.Brokers = []wire.BrokerStatus{self}
	return s
}
