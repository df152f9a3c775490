package bns

import (
	"errors"
	"fmt"
	"slices"

	"github.com/javelin/javelin/internal/protocol/wire"
)

// maxTried bounds the brokers that one Join dials.
const maxTried = 64

// search decides which brokers a Join dials, and why it failed. It is passive.
//
// The broker last joined has the member's work, so it is tried alone until it
// fails or is slow. Then come the name service's offers, and those to which a
// refusal points. Remembered brokers stand in for offers that don't come.
type search struct {
	primary    bool // only a primary will do
	last       string
	remembered []wire.Listing

	slow       bool
	lookedUp   bool
	lookupErr  error
	candidates []string
	tried      []string
	failures   map[string]error
}

// next returns the brokers to dial now.
func (s *search) next() (fresh []string) {
	var wanted []string
	if s.last != "" {
		wanted = []string{s.last}
	}
	if s.last == "" || s.failures[s.last] != nil || s.slow {
		wanted = append(wanted, s.candidates...)
		if s.lookupErr != nil || s.slow {
			wanted = append(wanted, addresses(suited(s.remembered, s.primary))...)
		}
	}
	for _, address := range wanted {
		if len(s.tried) < maxTried && !slices.Contains(s.tried, address) {
			s.tried = append(s.tried, address)
			fresh = append(fresh, address)
		}
	}
	return fresh
}

func (s *search) offered(brokers []wire.Listing, err error) {
	if err == nil && len(brokers) == 0 {
		err = ErrNoBroker
	}
	s.lookedUp = true
	s.lookupErr = err
	s.candidates = append(s.candidates, addresses(offer(brokers, s.primary))...)
}

func (s *search) failed(address string, err error, others []wire.Listing) {
	s.failures[address] = err
	untried := slices.DeleteFunc(suited(others, s.primary), func(l wire.Listing) bool { return slices.Contains(s.tried, l.Address) })
	s.candidates = append(s.candidates, addresses(few(untried))...)
}

// exhausted reports, after a call of next, whether nothing is left to wait for.
func (s *search) exhausted() bool { return s.lookedUp && len(s.failures) == len(s.tried) }

// failure is the same for the same outcomes in any order, so that a member which waits says why once.
func (s *search) failure() error {
	var full, refused, other error
	which := "all brokers"
	for _, address := range slices.Sorted(slices.Values(s.tried)) {
		err := fmt.Errorf("the broker at %w", s.failures[address])
		refusal, _ := errors.AsType[*wire.Refusal](err)
		switch {
		case refusal != nil && refusal.Reason == "full" && !s.primary:
			full = milder(full, refusal)
		case refusal != nil:
			refused = milder(refused, err)
			which = "all brokers that would take it"
			other = milder(other, err)
		default:
			other = milder(other, err)
			which = "all brokers that answer"
		}
	}
	switch {
	case full != nil:
		return fmt.Errorf("%s are full, so this host waits for room; one says: %w", which, full)
	case refused != nil && !IsFinal(refused):
		return refused
	case s.lookupErr != nil:
		return s.lookupErr
	case other != nil:
		return other
	}
	return ErrNoBroker
}
