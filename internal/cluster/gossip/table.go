package gossip

import (
	"maps"
	"slices"
	"strings"

	"github.com/javelin/javelin/internal/protocol/wire"
)

// maxSeeds bounds the addresses that a node keeps calling on.
const maxSeeds = 64

// Member is a server as it describes itself: a broker, a name server, or both.
type Member struct {
	Listing    wire.Listing `cbor:"1,keyasint"`
	Broker     bool         `cbor:"2,keyasint,omitempty"`
	NameServer bool         `cbor:"3,keyasint,omitempty"`
}

// Merge lists brokers once each, by address. What gossip says wins, since it is the fresher.
func Merge(listed []wire.Listing, members []Member) []wire.Listing {
	all := map[string]wire.Listing{}
	for _, l := range listed {
		all[l.Address] = l
	}
	for _, m := range members {
		if m.Broker {
			all[m.Listing.Address] = m.Listing
		}
	}
	return slices.SortedFunc(maps.Values(all), func(a, b wire.Listing) int { return strings.Compare(a.Address, b.Address) })
}

// peer is one run of another server.
type peer struct {
	name   string
	gossip string // IP:PORT
	Member
}

// table is what a node knows of the others. It is passive.
type table struct {
	// peers are oldest first, so that a server's new run overrides its last.
	peers []peer
	// seeds are gossip addresses, most recently useful first. memberlist
	// forgets the dead, so only these can heal a long partition.
	seeds []string
}

func (t *table) alive(p peer) {
	if i := slices.IndexFunc(t.peers, func(old peer) bool { return old.name == p.name }); i >= 0 {
		t.peers[i] = p
		return
	}
	t.peers = append(t.peers, p)
	t.promote(p.gossip)
}

// dead removes a peer. It returns the peer's address, unless another run of that server is alive there.
func (t *table) dead(name string) (address string) {
	i := slices.IndexFunc(t.peers, func(p peer) bool { return p.name == name })
	if i < 0 {
		return ""
	}
	gone := t.peers[i]
	t.peers = slices.Delete(t.peers, i, i+1)
	t.promote(gone.gossip)
	if slices.ContainsFunc(t.peers, func(p peer) bool { return p.Listing.Address == gone.Listing.Address }) {
		return ""
	}
	return gone.Listing.Address
}

// suggest adds a seed, and reports whether it was news.
func (t *table) suggest(seed string) bool {
	if seed == "" || len(seed) > wire.MaxAddress || slices.Contains(t.seeds, seed) || t.present(seed) {
		return false
	}
	t.promote(seed)
	return true
}

func (t *table) promote(seed string) {
	t.seeds = slices.Insert(slices.DeleteFunc(t.seeds, func(s string) bool { return s == seed }), 0, seed)
	t.seeds = t.seeds[:min(len(t.seeds), maxSeeds)]
}

func (t *table) present(seed string) bool {
	return slices.ContainsFunc(t.peers, func(p peer) bool { return p.gossip == seed })
}

func (t *table) absent() []string { return slices.DeleteFunc(slices.Clone(t.seeds), t.present) }
