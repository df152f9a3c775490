package bns

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/statedir"
	"github.com/javelin/javelin/internal/transport/identity"
)

const maxRemembered = 16

// book is the servers that a member knows. It is safe for concurrent use.
type book struct {
	file string // empty if nothing is stored

	mu     sync.Mutex
	stored identity.Stored
}

func (b *book) nameServers() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return distinct(b.stored.Addresses, b.stored.NameServers)
}

// brokers lists the remembered brokers. Each is said to have room, since any may have some by now.
func (b *book) brokers() (known []wire.Listing) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, k := range b.stored.Brokers {
		known = append(known, wire.Listing{Address: k.Address, Secondary: k.Secondary, Room: 1})
	}
	return known
}

func (b *book) bars(broker string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Contains(b.stored.Barred, broker)
}

func (b *book) isSecondary(address string) bool {
	return slices.ContainsFunc(b.brokers(), func(l wire.Listing) bool { return l.Address == address && l.Secondary })
}

// learn takes in news of brokers. nameServers, unless empty, replaces the list of name servers.
func (b *book) learn(brokers []wire.Listing, nameServers []string) {
	b.update(func(s *identity.Stored) {
		if len(nameServers) > 0 {
			s.NameServers = nameServers
		}
		s.Brokers = remember(s.Brokers, brokers)
	})
}

// remember puts the brokers just heard of before those that were known, unless all
// were known already. Primaries come first, since they serve every member.
func remember(known []identity.KnownBroker, heard []wire.Listing) []identity.KnownBroker {
	var primaries, secondaries []identity.KnownBroker
	for _, l := range heard {
		k := identity.KnownBroker{Address: l.Address, Secondary: l.Secondary}
		switch {
		case l.Address == "" || len(l.Address) > wire.MaxAddress:
		case l.Secondary:
			secondaries = append(secondaries, k)
		default:
			primaries = append(primaries, k)
		}
	}
	news := slices.Concat(primaries, secondaries)
	news = news[:min(len(news), maxRemembered)]
	if !slices.ContainsFunc(news, func(k identity.KnownBroker) bool { return !slices.Contains(known, k) }) {
		return known
	}
	var merged []identity.KnownBroker
	for _, k := range slices.Concat(news, known) {
		isRepeat := slices.ContainsFunc(merged, func(m identity.KnownBroker) bool { return m.Address == k.Address })
		if len(merged) < maxRemembered && !isRepeat {
			merged = append(merged, k)
		}
	}
	return merged
}

// update applies change in memory and in the file. change must replace slices, and not alter them.
func (b *book) update(change func(*identity.Stored)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	old := b.stored
	change(&b.stored)
	same := slices.Equal(old.Addresses, b.stored.Addresses) &&
		slices.Equal(old.NameServers, b.stored.NameServers) &&
		slices.Equal(old.Brokers, b.stored.Brokers) &&
		slices.Equal(old.Barred, b.stored.Barred) &&
		bytes.Equal(old.Certificate, b.stored.Certificate)
	if same || b.file == "" {
		return
	}
	// A member that can't store what it learns works all the same while a name server does.
	_ = statedir.WithLock(context.Background(), b.file, func() error {
		// Client programs share a file, so the change applies to what is there now.
		current, _, err := identity.Load(b.file)
		if err != nil || !bytes.Equal(current.Seed, old.Seed) {
			return err
		}
		change(&current)
		return statedir.Write(b.file, current)
	})
}

// nameServersIn is sorted, so that every name server's answer gives the same list.
func nameServersIn(answer wire.Answer) []string {
	found := identity.Addresses(answer.NameServers[:min(len(answer.NameServers), identity.MaxNameServers)])
	slices.SortFunc(found, strings.Compare)
	return found
}

// distinct joins short lists in order, without repeats.
func distinct(lists ...[]string) (all []string) {
	for _, s := range slices.Concat(lists...) {
		if !slices.Contains(all, s) {
			all = append(all, s)
		}
	}
	return all
}
