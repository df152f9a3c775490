package bns

import (
	"maps"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	renewEvery = 3 * time.Second
	// A listing survives a few lost renewals.
	listingLasts = 5 * renewEvery
	choices      = 3
	maxBrokers   = 10_000
	maxAddress   = 300
)

// directory holds the listings, by broker ID. Times are since any fixed instant.
type directory map[string]listing

type listing struct {
	address string
	room    int
	expires time.Duration
}

// list adds or renews a broker. It replaces any other at the same address.
func (d directory) list(id, address string, room int, now time.Duration) (isNew, ok bool) {
	old, known := d[id]
	if isNew = !known || old.address != address || old.expires <= now; isNew {
		maps.DeleteFunc(d, func(_ string, l listing) bool { return l.expires <= now || l.address == address })
		if len(d) >= maxBrokers {
			return true, false
		}
	}
	d[id] = listing{address, room, now + listingLasts}
	return isNew, true
}

func (d directory) addresses(now time.Duration, needRoom bool) []string {
	var found []string
	for _, l := range d {
		if l.expires > now && (l.room > 0 || !needRoom) {
			found = append(found, l.address)
		}
	}
	return found
}

func (d directory) all(now time.Duration) []string {
	return slices.Sorted(slices.Values(d.addresses(now, false)))
}

// few draws some brokers at random. If none had room when it last renewed, full
// ones are offered: they know better, and can say so.
func (d directory) few(needRoom bool, now time.Duration) []string {
	found := d.addresses(now, needRoom)
	if len(found) == 0 {
		found = d.addresses(now, false)
	}
	rand.Shuffle(len(found), func(i, j int) { found[i], found[j] = found[j], found[i] })
	return found[:min(len(found), choices)]
}
