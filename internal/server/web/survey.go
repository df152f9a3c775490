package web

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/protocol/wire"
)

const (
	// freshFor bounds how often the brokers are asked, however many are looking.
	freshFor = 800 * time.Millisecond
	// answerWithin keeps a dead server from stalling the page.
	answerWithin = 2 * time.Second
	// unwatchedEvery is how often the brokers are asked while nobody is looking, so that one that dies is missed.
	unwatchedEvery = time.Minute
)

// survey asks the network for its state.
type survey struct {
	life  context.Context
	names *bns.Client

	mu          sync.Mutex
	brokers     tracker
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

// keepWatch returns when the survey's life ends.
func (s *survey) keepWatch() {
	for {
		select {
		case <-s.life.Done():
			return
		case <-time.After(unwatchedEvery):
			s.latest()
		}
	}
}

// take asks the brokers that it knows without waiting for the list, so that a frozen name server silences none of them.
func (s *survey) take() *snapshot {
	ctx, cancel := context.WithTimeout(s.life, answerWithin)
	defer cancel()
	var (
		nameServers []nameServer
		listed      []string
		listErr     error
		callers     sync.WaitGroup
	)
	callers.Go(func() { nameServers = s.callNameServers(ctx) })
	callers.Go(func() { listed, listErr = s.names.Brokers(ctx) })
	known := s.brokers.addresses()
	s.callBrokers(known)
	callers.Wait()
	s.callBrokers(slices.DeleteFunc(slices.Clone(listed), func(address string) bool { return slices.Contains(known, address) }))
	s.brokers.forget(listed, time.Now())

	taken := s.brokers.snapshot(time.Now())
	taken.network.NameServers = nameServers
	if listErr != nil && !slices.ContainsFunc(taken.network.Brokers, func(b wire.BrokerStatus) bool { return b.Error == "" }) {
		taken.network.Error = listErr.Error()
	}
	return taken
}

func (s *survey) callBrokers(addresses []string) {
	ctx, cancel := context.WithTimeout(s.life, answerWithin)
	defer cancel()
	asked := time.Now()
	question := func(address string) wire.Hello { return s.brokers.question(address, asked) }
	for i, status := range s.names.StatusOfEach(ctx, addresses, question) {
		s.brokers.hear(addresses[i], status, asked)
	}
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
