package web

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/credit"
)

const (
	// freshFor bounds how often the brokers are asked, however many are looking.
	freshFor = 800 * time.Millisecond
	// answerWithin keeps a dead server from stalling the page.
	answerWithin = 2 * time.Second
	shownCredit  = 20
	// askedCredit is more than shownCredit, since a volunteer may be near the top only in the sum over brokers.
	askedCredit = 200
)

// network is /api/v1/network.
type network struct {
	NameServers []nameServer        `json:"name_servers"`
	Brokers     []wire.BrokerStatus `json:"brokers"`
	Hosts       int                 `json:"hosts"`
	Slots       int                 `json:"slots"`
	Busy        int                 `json:"busy"`
	Jobs        []wire.JobStatus    `json:"jobs"`
	Credits     []credit.Account    `json:"credits"`
	Volunteers  string              `json:"volunteer_page"`
	Error       string              `json:"error,omitempty"`
}

type nameServer struct {
	Address string `json:"address"`
	Error   string `json:"error,omitempty"`
}

// snapshot is the network's state at one time. It never changes.
type snapshot struct {
	network network
	hosts   []wire.HostStatus
	taken   time.Time
}

// survey asks the network for its state, only while someone is looking.
type survey struct {
	life       context.Context
	names      *bns.Client
	volunteers string

	mu          sync.Mutex
	last        *snapshot
	nameServers []string // as they list themselves
}

func (s *survey) latest() *snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last == nil || time.Since(s.last.taken) > freshFor {
		s.last = s.take()
	}
	return s.last
}

func (s *survey) take() *snapshot {
	ctx, cancel := context.WithTimeout(s.life, answerWithin)
	defer cancel()
	n := network{Volunteers: s.volunteers}
	var callers sync.WaitGroup
	callers.Go(func() { n.NameServers = s.callNameServers(ctx) })
	status, err := s.names.StatusWith(ctx, wire.Hello{Credits: askedCredit, Recent: true})
	callers.Wait()
	if err != nil && len(status.Brokers) == 0 {
		n.Error = err.Error()
	}
	n.Brokers = status.Brokers
	n.Hosts = len(status.Hosts)
	n.Jobs = append(slices.DeleteFunc(status.Jobs, wire.JobStatus.Ended), status.Recent...)
	n.Credits = append([]credit.Account{}, status.Credits[:min(len(status.Credits), shownCredit)]...)
	for _, h := range status.Hosts {
		n.Slots += h.Slots
		n.Busy += h.Busy
	}
	slices.SortFunc(status.Hosts, func(a, b wire.HostStatus) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
	return &snapshot{n, status.Hosts, time.Now()}
}

func (s *survey) callNameServers(ctx context.Context) []nameServer {
	lookup := &wire.Query{Lookup: &wire.Lookup{All: true}}
	if answer, err := s.names.Ask(ctx, lookup); err == nil {
		s.nameServers = nil
		for _, server := range answer.NameServers {
			s.nameServers = append(s.nameServers, server.Address)
		}
		slices.Sort(s.nameServers)
	} else if s.nameServers == nil {
		s.nameServers = s.names.NameServers()
	}
	all := make([]nameServer, len(s.nameServers))
	var callers sync.WaitGroup
	for i, address := range s.nameServers {
		callers.Go(func() {
			all[i].Address = address
			if _, err := s.names.AskAt(ctx, lookup, address); err != nil {
				all[i].Error = err.Error()
			}
		})
	}
	callers.Wait()
	return all
}
