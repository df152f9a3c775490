package web

import (
	"cmp"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/credit"
	"github.com/javelin/javelin/internal/storage/history"
)

// shownCredit is how many accounts come with the network.
const shownCredit = 20

// network is /api/v1/network.
type network struct {
	NameServers []nameServer        `json:"name_servers"`
	Brokers     []wire.BrokerStatus `json:"brokers"`
	Hosts       int                 `json:"hosts"`
	PausedHosts int                 `json:"paused_hosts"`
	Slots       int                 `json:"slots"`
	Busy        int                 `json:"busy"`
	Jobs        []wire.JobStatus    `json:"jobs"`
	Credits     []account           `json:"credits"`
	Volunteers  string              `json:"volunteer_page"`
	Error       string              `json:"error,omitempty"`
}

type nameServer struct {
	Address string `json:"address"`
	Error   string `json:"error,omitempty"`
}

// account is a host's credit at all brokers, with its place among all hosts.
type account struct {
	credit.Account
	Rank int `json:"rank"`
}

// snapshot is the network's state at one time. It never changes.
type snapshot struct {
	network network
	// hosts has the paused ones too, and jobs those of every broker's history.
	hosts   []wire.HostStatus
	jobs    []wire.JobStatus
	credits []account
	// isCreditCut says that some broker has more accounts than it was asked for.
	isCreditCut bool
	taken       time.Time
}

func (t *tracker) snapshot(now time.Time) *snapshot {
	s := &snapshot{credits: t.rankedCredits(), taken: now}
	s.network = network{Brokers: []wire.BrokerStatus{}, Jobs: []wire.JobStatus{}, Credits: s.credits[:min(len(s.credits), shownCredit)]}
	var listed, past, recent []wire.JobStatus
	for _, address := range t.addresses() {
		b := t.byAddress[address]
		s.isCreditCut = s.isCreditCut || len(b.credits) >= askedCredit
		for _, record := range b.past.Since(0) {
			past = append(past, record.Status)
		}
		if b.trouble != "" {
			s.network.Brokers = append(s.network.Brokers, b.asSilent(address))
			listed = append(listed, asStale(b.status.Jobs)...)
			continue
		}
		s.addAnswer(&b.status)
		listed = append(listed, b.status.Jobs...)
		recent = append(recent, b.status.Recent...)
	}
	s.network.Jobs = append(s.network.Jobs, recent...)
	s.jobs = history.Merge(listed, past)
	slices.SortFunc(s.hosts, func(a, b wire.HostStatus) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
	return s
}

func (s *snapshot) addAnswer(status *wire.Status) {
	n := &s.network
	n.Brokers = append(n.Brokers, status.Brokers...)
	n.Hosts += len(status.Hosts)
	n.PausedHosts += len(status.Paused)
	for _, h := range status.Hosts {
		n.Slots += h.Slots
		n.Busy += h.Busy
	}
	for _, job := range status.Jobs {
		if !job.Ended() {
			n.Jobs = append(n.Jobs, job)
		}
	}
	s.hosts = append(s.hosts, status.Hosts...)
	s.hosts = append(s.hosts, status.Paused...)
}

// asSilent keeps the broker's place in the network, and none of its load.
func (b *trackedBroker) asSilent(address string) wire.BrokerStatus {
	silent := wire.BrokerStatus{Name: address, LendsTo: []string{}, Error: b.trouble}
	if !b.seenAt.IsZero() {
		last := b.status.Brokers[0]
		silent.ID = last.ID
		silent.Secondary = last.Secondary
		silent.LendsTo = last.LendsTo
		silent.SeenAt = b.seenAt.UnixMilli()
	}
	return silent
}

// asStale marks the jobs that may have changed since their broker last answered.
func asStale(jobs []wire.JobStatus) []wire.JobStatus {
	jobs = slices.Clone(jobs)
	for i := range jobs {
		jobs[i].Stale = !jobs[i].Ended()
		jobs[i].Rate = 0
		jobs[i].SecondsLeft = 0
	}
	return jobs
}

func (t *tracker) rankedCredits() []account {
	if t.credits != nil {
		return t.credits
	}
	var all []credit.Account
	for _, address := range t.addresses() {
		all = append(all, t.byAddress[address].credits...)
	}
	t.credits = []account{}
	for i, sum := range credit.Ranked(all) {
		t.credits = append(t.credits, account{sum, i + 1})
	}
	return t.credits
}
