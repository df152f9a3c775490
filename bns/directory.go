package bns

import (
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
)

const (
	// A listing survives two lost renewals.
	listingLasts = 3*wire.RenewEvery + time.Second
	choices      = 3
	// maxBrokers keeps the whole list, which every renewal returns, small.
	maxBrokers = 1000
)

// directory holds the listings, by broker ID. Times are since any fixed instant.
type directory map[string]listing

type listing struct {
	wire.Listing
	gossip  string
	renewed time.Duration
	// doubted says that gossip has given the broker up since it last renewed.
	doubted bool
}

func (l listing) live(now time.Duration) bool {
	if l.doubted {
		// A broker that is cut off only from gossip renews within this time, and so stays listed.
		return now < l.renewed+wire.RenewEvery*3/2
	}
	return now < l.renewed+listingLasts
}

func (d directory) has(id, address string, now time.Duration) bool {
	l, known := d[id]
	return known && l.Address == address && l.live(now)
}

// list adds or renews a broker, if there is room. It replaces any other at the same address.
func (d directory) list(id string, l listing) bool {
	if !d.has(id, l.Address, l.renewed) {
		maps.DeleteFunc(d, func(other string, old listing) bool {
			return other == id || !old.live(l.renewed) || old.Address == l.Address
		})
		if len(d) >= maxBrokers {
			return false
		}
	}
	d[id] = l
	return true
}

func (d directory) doubt(address string) {
	for id, l := range d {
		if l.Address == address {
			l.doubted = true
			d[id] = l
		}
	}
}

func (d directory) all(now time.Duration) (found []wire.Listing) {
	for _, l := range d {
		if l.live(now) {
			found = append(found, l.Listing)
		}
	}
	return found
}

// seeds draws some brokers' gossip addresses.
func (d directory) seeds(now time.Duration) (found []string) {
	for _, l := range d {
		if l.live(now) && l.gossip != "" {
			found = append(found, l.gossip)
		}
	}
	return few(found)
}

// suited keeps the primaries if primary is set, and otherwise the brokers with room for a host.
func suited(brokers []wire.Listing, primary bool) []wire.Listing {
	return slices.DeleteFunc(slices.Clone(brokers), func(l wire.Listing) bool {
		if primary {
			return l.Secondary
		}
		return l.Room <= 0
	})
}

// offer draws some suited brokers. If none had room when it was last heard,
// a host is offered full ones, which may have room by now, and otherwise say why not.
func offer(brokers []wire.Listing, primary bool) []wire.Listing {
	found := suited(brokers, primary)
	if len(found) == 0 && !primary {
		found = slices.Clone(brokers)
	}
	return few(found)
}

func few[T any](all []T) []T {
	rand.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all[:min(len(all), choices)]
}

func addresses(brokers []wire.Listing) (found []string) {
	for _, l := range brokers {
		found = append(found, l.Address)
	}
	return found
}
