package gossip

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/javelin/javelin/internal/storage/statedir"
	"github.com/javelin/javelin/internal/transport/backoff"
	"github.com/javelin/javelin/internal/transport/identity"
)

const leaveWithin = 500 * time.Millisecond

// Run gossips from the first Announce until ctx ends.
func (n *Node) Run(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-n.announced:
	}
	n.mu.Lock()
	key := n.key
	self := n.self
	n.mu.Unlock()
	host, _, _ := net.SplitHostPort(self.Listing.Address)
	address, ok := n.awaitAddress(ctx, cmp.Or(n.config.Host, host))
	if !ok {
		return nil
	}
	n.mu.Lock()
	n.address = address.String()
	n.mu.Unlock()
	list, err := memberlist.Create(n.settings(key, address))
	if err != nil {
		return fmt.Errorf("starting gossip: %w", err)
	}
	n.sockets.start()
	n.config.Log.Info("gossiping", "at", address)

	var joiners sync.WaitGroup
	joiners.Go(func() { n.keepJoining(ctx, list, &joiners) })
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-n.announced:
			_ = list.UpdateNode(n.probe) // a timeout only ends the wait
		}
	}
	_ = list.Leave(leaveWithin) // a courtesy: the others would notice anyway
	err = list.Shutdown()
	joiners.Wait()
	return err
}

func (n *Node) settings(key identity.GossipKey, address netip.AddrPort) *memberlist.Config {
	c := memberlist.DefaultLANConfig()
	// Each run has a new name, since memberlist ignores a known name at a new address.
	c.Name = rand.Text()
	c.Label = "javelin"
	c.SecretKey = key[:]
	c.LogOutput = io.Discard
	c.Delegate = delegate{n, c.Name}
	c.Events = delegate{n, c.Name}

	c.Transport = n.transport
	c.BindAddr = n.config.Bind.Addr().String()
	c.BindPort = int(n.sockets.port())
	c.AdvertiseAddr = address.Addr().String()
	c.AdvertisePort = int(address.Port())
	c.TCPTimeout = streamWithin

	// A death shows within five probes. A mistaken death costs little, and calling on the seeds undoes it.
	c.ProbeInterval = n.probe
	c.ProbeTimeout = n.probe / 2
	c.GossipInterval = n.probe / 5
	c.SuspicionMult = 2
	c.AwarenessMaxMultiplier = 2
	c.PushPullInterval = 10 * n.probe
	c.GossipToTheDeadTime = 5 * n.probe
	return c
}

// awaitAddress resolves the node's own host, since memberlist advertises only IP addresses.
func (n *Node) awaitAddress(ctx context.Context, host string) (netip.AddrPort, bool) {
	var retry backoff.Backoff
	for told := false; ; told = true {
		address, err := n.resolve(ctx, host)
		if err == nil {
			return address, true
		}
		if !told && ctx.Err() == nil {
			n.config.Log.Warn("can't gossip until this server's name resolves; --gossip-advertise can give an IP address", "cause", err)
		}
		if !retry.Wait(ctx) {
			return netip.AddrPort{}, false
		}
	}
}

func (n *Node) resolve(ctx context.Context, host string) (netip.AddrPort, error) {
	ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return netip.AddrPort{}, err
	}
	ip := choose(ips, n.config.Bind.Addr())
	return netip.ParseAddrPort(net.JoinHostPort(ip.String(), n.config.Port))
}

// choose prefers the bound address, then one that other machines can use, then IPv4.
func choose(ips []netip.Addr, bound netip.Addr) netip.Addr {
	rank := func(ip netip.Addr) (rank int) {
		ip = ip.Unmap()
		if ip == bound {
			return -1
		}
		if ip.IsLoopback() {
			rank += 2
		}
		if ip.Is6() {
			rank++
		}
		return rank
	}
	return slices.MinFunc(ips, func(a, b netip.Addr) int { return rank(a) - rank(b) }).Unmap()
}

// keepJoining calls on absent seeds for ever, soon after any change and then less often.
func (n *Node) keepJoining(ctx context.Context, list *memberlist.Memberlist, joiners *sync.WaitGroup) {
	var retry backoff.Backoff
	var stored []string
	var calling sync.Map // the seeds with a call under way
	for {
		n.mu.Lock()
		seeds := slices.Clone(n.table.seeds)
		absent := n.table.absent()
		own := n.address
		n.mu.Unlock()
		if !slices.Equal(seeds, stored) {
			stored = seeds
			if err := statedir.Write(n.config.File, seedsFile{seedsVersion, seeds}); err != nil {
				n.config.Log.Warn("can't store the other servers' addresses; a restart will need the name service", "cause", err)
			}
		}
		for _, seed := range absent {
			// Nodes advertise IP addresses. memberlist would look up anything else, with no way to cancel.
			if _, err := netip.ParseAddrPort(seed); err != nil || seed == own {
				continue
			}
			_, busy := calling.LoadOrStore(seed, true)
			if !busy {
				joiners.Go(func() {
					defer calling.Delete(seed)
					_, _ = list.Join([]string{seed}) // the delegate hears of success
				})
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-n.reseeded:
			retry = backoff.Backoff{}
		case <-time.After(retry.Next()):
		}
	}
}
