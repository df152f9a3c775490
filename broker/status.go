package broker

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/javelin/javelin/internal/wire"
)

func (j *job) slots() (hosts, slots int) {
	for _, p := range j.posts {
		if p.slots > 0 {
			hosts, slots = hosts+1, slots+p.slots
		}
	}
	return hosts, slots
}

func (b *Broker) progressOf(j *job) wire.Progress {
	p := j.progress
	p.Hosts, _ = j.slots()
	p.HostsUsed = len(j.used)
	if j.ended {
		return p
	}
	p.Lacking = slices.DeleteFunc(b.platforms(), func(platform string) bool { return j.guests[platform] != nil })
	if p.Hosts == 0 {
		p.Waiting = b.whyWaiting(j, p.Lacking)
	}
	return p
}

func (b *Broker) whyWaiting(j *job, lacking []string) string {
	var benched *post
	for _, p := range j.posts {
		if p.unfit != nil && (benched == nil || p.host.id < benched.host.id) {
			benched = p
		}
	}
	switch {
	case len(b.hosts) == 0:
		return "no hosts have joined yet; a volunteer starts one with `javelin host` and a host's invite"
	case j.paused():
		return "results are piling up until the program takes them"
	case benched != nil:
		return fmt.Sprintf("host %s can't run the job: %s", benched.host.name, benched.unfit.Cause)
	case len(lacking) == len(b.platforms()):
		return "the hosts need the program built for " + strings.Join(lacking, " or ")
	}
	return "other jobs have all the slots"
}

func (j *job) state() string {
	switch hosts, _ := j.slots(); {
	case j.ended:
		return "ended"
	case j.out == nil:
		return "detached"
	case hosts == 0:
		return "waiting"
	}
	return "running"
}

func (b *Broker) status() *wire.Status {
	b.mu.Lock()
	defer b.mu.Unlock()
	self := wire.BrokerStatus{Name: b.roster.Address(), Hosts: len(b.hosts), MaxHosts: b.config.MaxHosts}
	s := &wire.Status{}
	busy := map[string]int{}
	for _, j := range b.jobs {
		for id, p := range j.posts {
			if held, hunger := j.level.Load(id); held > 0 {
				busy[id] += max(p.slots-hunger, 0)
			}
		}
		p := b.progressOf(j)
		_, slots := j.slots()
		s.Jobs = append(s.Jobs, wire.JobStatus{
			ID: string(j.id), Program: j.program, Client: j.client, Broker: b.roster.Address(), State: j.state(), Reason: p.Waiting,
			Steal: j.spec.Policy.String(), Seconds: (b.now() - j.began).Seconds(),
			Leaves: p.Leaves, Hosts: p.Hosts, Slots: slots, Steals: p.Steals, Requeued: p.Requeued,
		})
	}
	for _, h := range b.hosts {
		self.Slots += h.slots
		s.Hosts = append(s.Hosts, wire.HostStatus{Name: h.name, ID: h.id, Broker: b.roster.Address(), Platform: h.platform, Slots: h.slots, Busy: busy[h.id]})
	}
	slices.SortFunc(s.Hosts, func(a, b wire.HostStatus) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID)) })
	s.Brokers = []wire.BrokerStatus{self}
	return s
}
