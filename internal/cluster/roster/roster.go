// Package roster keeps a broker known to its network, and knows the other brokers.
package roster

import (
	"errors"
	"io/fs"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/cluster/gossip"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/statedir"
	"github.com/javelin/javelin/internal/transport/identity"
)

// Config is how a broker presents itself.
type Config struct {
	// Advertise is HOST:PORT, or :PORT for the address that the BNS sees.
	Advertise string
	Secondary bool
	// Gossip is nil if the broker doesn't gossip. Whoever made it runs it.
	Gossip *gossip.Node
	// Beside is the BNS in the same process, if there is one.
	Beside *bns.Server
}

// Broker is what a roster needs of its broker.
type Broker struct {
	Dir   string
	Names *bns.Client
	// Room is how many more hosts the broker takes. It is called with no lock of the roster held.
	Room func() int
	Log  *slog.Logger
}

const storedVersion = 1

// stored is the latest registration, with which a broker can start while no BNS answers.
type stored struct {
	Version int `json:"version"`
	// Advertise is what the broker asked for, and Address what was listed.
	Advertise string             `json:"advertise"`
	Address   string             `json:"address"`
	GossipKey identity.GossipKey `json:"gossip_key"`
}

// Roster is safe for concurrent use, and its methods don't wait for the network.
type Roster struct {
	config Config
	broker Broker
	listed chan struct{}
	// beside is the advertised address of Config.Beside, which the broker reaches at another address.
	beside string
	// stored belongs to Run. It is zero until the first registration ever.
	stored stored

	mu      sync.Mutex
	address string
	// heard is the name servers' list, less those that gossip has since given up.
	// It stands through their outage, in case gossip is blocked.
	heard    []wire.Listing
	verdicts verdicts
	unsaved  bool // whether verdicts has changed since it was stored
}

// New returns a roster that does nothing until Run.
func New(config Config, broker Broker) (r *Roster, err error) {
	r = &Roster{config: config, broker: broker, listed: make(chan struct{}), address: config.Advertise}
	r.stored, err = statedir.Read[stored](r.file(), storedVersion)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if err := r.loadVerdicts(); err != nil {
		return nil, err
	}
	if config.Beside != nil {
		r.beside = config.Beside.Vouch(broker.Names.Member.ID)
	}
	config.Gossip.OnGone(r.forget)
	return r, nil
}

func (r *Roster) file() string { return filepath.Join(r.broker.Dir, "roster.json") }

// Listed is closed once members can find the broker: through a BNS or, if none
// answers a broker that has registered before, through the other brokers.
func (r *Roster) Listed() <-chan struct{} { return r.listed }

// Address is the broker's own, as members know it.
func (r *Roster) Address() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.address
}

// Brokers lists the other brokers that are thought to be alive, by address.
func (r *Roster) Brokers() []wire.Listing {
	members := r.config.Gossip.Members()
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(gossip.Merge(r.heard, members), func(l wire.Listing) bool { return l.Address == r.address })
}

func (r *Roster) forget(address string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.heard = slices.DeleteFunc(r.heard, func(l wire.Listing) bool { return l.Address == address })
}
