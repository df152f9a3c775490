// Package gossip shares membership and load among brokers and name servers,
// encrypted, over memberlist.
package gossip

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/javelin/javelin/internal/storage/statedir"
	"github.com/javelin/javelin/internal/transport/identity"
)

// Config says where a node is.
type Config struct {
	// Bind with a port of zero takes any free port.
	Bind netip.AddrPort
	// Host and Port are where others reach the node. They default to the host
	// of the member's address, and to the bound port.
	Host, Port string
	// File keeps the seeds between runs.
	File string
	Log  *slog.Logger
}

const seedsVersion = 1

type seedsFile struct {
	Version int      `json:"version"`
	Seeds   []string `json:"seeds"`
}

// Node is one process's part in gossip, which its roles share. Only Run waits
// for the network. A nil Node, that of a server which doesn't gossip, has no
// Address or Members, and ignores what it is told.
type Node struct {
	config    Config
	sockets   *transport
	transport memberlist.Transport // sockets, unless a test stands between
	probe     time.Duration
	// announced and reseeded wake Run's two loops.
	announced, reseeded chan struct{}

	mu      sync.Mutex
	key     identity.GossipKey
	self    Member
	address string
	table   table
	onGone  []func(address string)
}

// Listen binds the node's port, for TCP and UDP. The caller must Close it.
func Listen(ctx context.Context, config Config) (*Node, error) {
	stored, err := statedir.Read[seedsFile](config.File, seedsVersion)
	// A folder that can't be used is reported by the role that locks it.
	if _, unopened := errors.AsType[*fs.PathError](err); err != nil && !unopened {
		return nil, err
	}
	n := &Node{config: config, probe: time.Second, announced: make(chan struct{}, 1), reseeded: make(chan struct{}, 1)}
	n.sockets, err = bind(ctx, config.Bind)
	if err != nil {
		return nil, fmt.Errorf("gossip: %w; give --gossip-port a port that is free for TCP and UDP", err)
	}
	n.transport = n.sockets
	if config.Port == "" {
		n.config.Port = strconv.Itoa(int(n.sockets.port()))
	}
	slices.Reverse(stored.Seeds)
	n.Suggest(stored.Seeds)
	return n, nil
}

// Close releases the port.
func (n *Node) Close() error { return n.sockets.Shutdown() }

// Announce changes what the node says of itself. The first call starts the
// gossip, with its key and at the host of the member's address.
func (n *Node) Announce(key identity.GossipKey, change func(*Member)) {
	if n == nil {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	old := n.self
	n.key = key
	change(&n.self)
	if n.self != old {
		wake(n.announced)
	}
}

// Suggest adds gossip addresses to call on.
func (n *Node) Suggest(seeds []string) {
	if n == nil {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, seed := range seeds {
		if seed == n.address {
			continue
		}
		isNews := n.table.suggest(seed)
		if isNews {
			wake(n.reseeded)
		}
	}
}

// OnGone has hear called with the address of each server that leaves or dies. It must not block.
func (n *Node) OnGone(hear func(address string)) {
	if n == nil {
		return
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.onGone = append(n.onGone, hear)
}

// Address is where others reach the node. It is empty until the gossip starts.
func (n *Node) Address() string {
	if n == nil {
		return ""
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.address
}

// Members lists the other live servers. One that has just restarted may appear twice, its new run last.
func (n *Node) Members() (members []Member) {
	if n == nil {
		return nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, p := range n.table.peers {
		if p.Listing.Address != n.self.Listing.Address {
			members = append(members, p.Member)
		}
	}
	return members
}

func wake(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
